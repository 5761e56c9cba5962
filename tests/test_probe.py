"""`nightloop probe`, and `init` looking at a site."""

import re

import pytest
from PIL import Image
from studies import (
    PAGES,
    PYTHON,
    game_test,
    nightloop,
    nightloop_json,
    page_study,
    scripted_coder,
    write,
)

from loop.study.program import load_study

SERVE = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d {PAGES}"
BET = [0, 0.6, 0.22, 1]


def panel_study(folder, **browser):
    browser = {
        "url": "http://127.0.0.1:{port}/panel.html",
        "serve": f"{SERVE} 2>>{folder}/.git/server.log",
        "keep_out": [BET],
        **browser,
    }
    return page_study(folder, game_test("game.wait_for_canvas()"), browser=browser)


def presses(folder):
    log = (folder / ".git/server.log").read_text()
    return [(float(x), float(y)) for x, y in re.findall(r"press\?x=([\d.]+)&y=([\d.]+)", log)]


@pytest.mark.slow
def test_the_probe_finds_each_control_with_its_kind_of_input_and_keeps_out(tmp_path):
    study = panel_study(tmp_path)
    report = nightloop_json(study, "probe", "--out", "map.png")
    found = {spot["input"]: (spot["x"], spot["y"]) for spot in report["spots"]}
    places = {"press": 0.85, "long press": 0.6, "touch": 0.35}
    assert found == {kind: pytest.approx((x, 0.8), abs=0.04) for kind, x in places.items()}
    assert [spot["judge_met"] for spot in report["spots"]] == [True, False, False]
    assert re.search(
        r"keeps moving.*reply arrives from \*\*/round.json", report["spots"][0]["effect"]
    )
    assert presses(study)
    assert not [(x, y) for x, y in presses(study) if x <= BET[2] and y >= BET[1]]
    assert Image.open(study / "map.png").width > 640
    brief = nightloop_json(study, "brief")
    assert report["spots"][1]["code"] in brief["brief"].partition("What a probe")[2]


@pytest.mark.slow
def test_a_max_inputs_that_is_set_holds_for_the_whole_probe_even_past_an_exit(tmp_path):
    url = "http://127.0.0.1:{port}/panel.html?exit"
    study = panel_study(tmp_path, url=url, max_inputs=3, keep_out=[[0, 0.6, 1, 1]])
    said = nightloop(study, "probe", status=1).stdout
    assert "game.press(0.5, 0.5) leaves the game" in said
    assert "sent the 3 inputs that it may" in said
    assert 0 < len(presses(study)) <= 3


@pytest.mark.slow
def test_a_coder_that_is_stuck_at_the_canvas_is_given_a_map(tmp_path):
    study = panel_study(tmp_path / "study", max_inputs=2)
    coder = scripted_coder(tmp_path / "coder", *["echo Nothing"] * 3)
    nightloop(study, "run", "--coder", coder, "--experiments", 3)
    briefs = [(tmp_path / f"coder/brief-{n}").read_text() for n in (2, 3)]
    assert ["What a probe of the canvas found" in brief for brief in briefs] == [False, True]


def test_a_site_elsewhere_is_not_probed_unasked(tmp_path):
    page_study(tmp_path, game_test("pass"), browser={"url": "https://game.invalid/", "serve": None})
    assert "probe: true" in nightloop(tmp_path, "probe", status=2).stderr


@pytest.mark.slow
def test_init_signs_in_finds_the_game_and_suggests_its_servers_reply(tmp_path):
    write(tmp_path, {".env": 'GAME_USER=Arcade\nGAME_PASSWORD="op3n s&same"\n'})
    ran = nightloop(
        tmp_path, "init", "--url", "http://127.0.0.1:{port}/login.html", "--serve", SERVE
    )
    browser = load_study(tmp_path).settings.browser
    assert [condition.response for condition in browser.judge] == ["**/round.json"]
    assert browser.secrets["password"] == "${GAME_PASSWORD}"
    written = [path.read_text() for path in tmp_path.glob("[!.]*.*")]
    assert not re.search("op3n|Arcade", " ".join([*written, ran.stdout, ran.stderr]))
    assert ".env" in (tmp_path / ".gitignore").read_text()
    assert "Tried the draft: it passed" in ran.stdout


@pytest.mark.slow
def test_init_drafts_a_login_that_it_cannot_pass_and_a_wrong_password_is_sent_once(tmp_path):
    form = '<form><label>Word <input name="word" type="password"></label><button>Go</button></form>'
    write(
        tmp_path, {"site/index.html": f'{form}<a href="?about">About</a><a href="?more">More</a>'}
    )
    serve = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d site 2>>server.log"
    ran = nightloop(tmp_path, "init", "--url", "http://127.0.0.1:{port}/", "--serve", serve)
    assert "asks for a password" in ran.stdout
    write(tmp_path, {".env": "GAME_USER=nobody\nGAME_PASSWORD=mistaken\n"})
    assert "refused the sign-in" in nightloop(tmp_path, "doctor", status=2).stdout
    assert (tmp_path / "server.log").read_text().count("word=mistaken") == 1


def test_init_still_drafts_when_the_site_is_down(tmp_path):
    ran = nightloop(tmp_path, "init", "--url", "http://127.0.0.1:{port}/", "--serve", "exit 7")
    assert "The site was not seen" in ran.stdout
    assert load_study(tmp_path).settings.browser.judge[0].changes == (0, 0, 1, 1)
    refused = nightloop(tmp_path, "init", "other", "--url", "http://127.0.0.1:{port}/", status=2)
    assert "--serve" in refused.stderr
