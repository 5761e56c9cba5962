"""What a draft looks at, and in how large a window."""

from itertools import pairwise

import pytest
import yaml
from PIL import Image, ImageDraw
from studies import PAGES, PYTHON

from loop.coders.explorer.areas import area_of
from loop.kit import pixels
from loop.preflight import drafting, scaffold
from loop.system.listener import Listener
from loop.tasks.browser.probe.rounds import Round
from loop.tasks.browser.probe.screens import Action, Screen
from loop.tasks.browser.probe.watching import Response

SERVE = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d {PAGES}"


def ship(is_turned, has_a_shield=False):
    image = Image.new("RGB", (640, 360), "black")
    nose = (380, 120) if is_turned else (320, 90)
    ImageDraw.Draw(image).line([(320, 180), nose], "cyan" if has_a_shield else "white", 36)
    if has_a_shield:
        ImageDraw.Draw(image).rectangle([296, 84, 344, 186], "cyan")
    return pixels.jpeg(image)


def test_a_move_is_looked_for_where_nothing_else_changes():
    keys = Action(key="ArrowRight"), Action(key="ArrowLeft")
    poses = [ship(False), ship(True), ship(False, True), ship(True), ship(False)]
    played = tuple(
        Response(keys[n % 2], n, a, (b,), (0,), (b,), 0.5, pixels.differing(a, b), False, (), ())
        for n, (a, b) in enumerate(pairwise(poses))
    )
    area = area_of(Round((), Screen(poses[0], ()), keys, played))
    assert pixels.difference(ship(False), ship(True), area) > 0.8
    assert pixels.difference(ship(False), ship(False, True), area) < 0.1


@pytest.mark.parametrize(("query", "viewport"), [("", [960, 540]), ("?fixed", None)])
def test_webgl_that_draws_less_in_a_small_window_is_drafted_in_one(
    tmp_path, monkeypatch, query, viewport
):
    monkeypatch.setattr(drafting, "_INPUTS", 0)
    url = "http://127.0.0.1:{port}/sized.html" + query
    draft = drafting.first_draft(tmp_path, [], url=url, serve=SERVE)
    draft = drafting.look_at_site(tmp_path, draft, Listener())
    settings = next(yaml.safe_load_all(scaffold.browser_files(draft)["program.md"]))
    assert settings["browser"].get("viewport") == viewport
    assert "Found the game's canvas, {}x{}.".format(*viewport or (1280, 720)) in draft.notes
