"""What a draft looks at, and in how large a window."""

from itertools import pairwise
from types import SimpleNamespace

import pytest
import yaml
from PIL import Image, ImageDraw
from studies import PAGES, PYTHON

from loop.coders.explorer.areas import area_of
from loop.coders.explorer.checks import stay_on_screen
from loop.coders.explorer.scripts import Script
from loop.kit import pixels
from loop.kit.vision.ocr import Line
from loop.preflight import drafting, scaffold
from loop.records import Outcome, SeenRound
from loop.system.listener import Listener
from loop.tasks.browser.probe.rounds import Round
from loop.tasks.browser.probe.scout import Scouted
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


def steering():
    """Right and left, twice, with a shield that flashes in either pose."""
    keys = Action(key="ArrowRight"), Action(key="ArrowLeft")
    poses = [ship(False), ship(True), ship(False, True), ship(True), ship(False)]
    played = []
    for n, (a, b) in enumerate(pairwise(poses)):
        rest, cells = (ship(n % 2 == 0, True), b), pixels.differing(a, b).tobytes()
        played.append(Response(keys[n % 2], n, a, (b,), (0,), rest, 0.5, cells, False, (), ()))
    return Round((), Screen(poses[0], ()), keys, tuple(played))


def test_a_move_is_looked_for_where_nothing_else_changes():
    area = area_of(steering())
    assert pixels.difference(ship(False), ship(True), area) > 0.8
    assert pixels.difference(ship(False), ship(False, True), area) < 0.1


def test_a_draft_checks_that_the_second_key_undoes_the_first():
    found = steering()
    script = Script(Scouted(found.screen, found))
    two, three = (script.files("t.py", "test_it", rounds)["t.py"].decode() for rounds in (2, 3))
    assert two.splitlines()[-1].startswith("    assert not game.changed(start, AREA")
    assert "start" not in three


def test_numbers_that_are_no_meter_must_stay_on_screen():
    def hud(text):
        image = Image.new("RGB", (640, 360), "black")
        ImageDraw.Draw(image).text((10, 10), text, "white", font_size=24)
        return pixels.jpeg(image)

    def checks(*texts):
        frames = {hud(text): [Line(text, (0.01, 0.03, 0.33, 0.11))] for text in texts}
        rounds = [SeenRound(1, hud(a), (), hud(b), ()) for a, b in pairwise(texts)]
        return [*stay_on_screen(rounds, frames.get, None, ())]

    [check] = checks("score:0 health:9", "score:0 health:8", "score:5 health:8")
    [(name, box)] = check.regions
    assert check.after == (f"assert not game.emptied(before, {name})",)
    assert pixels.emptied(hud("score:0 health:9"), hud(""), box)
    assert checks("score:0 health:9", "score:0 health:9") == []
    assert checks("score:0 health:9", "score:0 health:8", "1") == []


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


@pytest.mark.parametrize(("seconds", "clock"), [(4, "virtual"), (21, "virtual"), (50, "real")])
def test_a_draft_leaves_off_a_virtual_clock_that_is_slower(tmp_path, seconds, clock):
    task = SimpleNamespace(attempt=lambda r: Outcome(1, "pass", seconds=seconds if r.fast else 20))
    draft = drafting.first_draft(tmp_path, [], url="http://127.0.0.1:1/", clock="virtual")
    draft, verdict = drafting._passed(task, draft, {}, Outcome(1, "pass", seconds=20))
    assert draft.browser.clock == clock
    assert ("The virtual clock took 50 s" in verdict) == (clock == "real")
