"""From an address, past a game's opening screens, to a round."""

import re
from itertools import product

import numpy as np
import pytest
from studies import PAGES, PYTHON, game_test, git, nightloop, nightloop_json, page_study

from loop.coders.explorer.extending import with_check
from loop.coders.explorer.plan import RoundCheck
from loop.records import PlantedFault, Request
from loop.study.program import load_study
from loop.system.confinement import why_unavailable
from loop.tasks.browser.survey import largest_part

SERVE = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d {PAGES}"
URL = "http://127.0.0.1:{port}/opening.html?"
ANY_CHANGE = {"changes": [0, 0, 1, 1]}


def drafted(folder, query):
    said = nightloop(folder, "init", "--url", URL + query, "--serve", SERVE).stdout
    assert "Tried the draft: it passed" in said, said
    return load_study(folder).settings.browser, (folder / "test_game.py").read_text()


def attempt(folder, ready_task_of, fault=None):
    paths = ["test_game.py", "vision-prompt.md", *map(str, folder.glob("frames/*"))]
    files = {p.removeprefix(f"{folder}/"): (folder / p).read_bytes() for p in paths}
    return ready_task_of(folder).task.attempt(Request(files, 5, fault, fast=True))


def ending_when_deaf(folder, ready_task_of, from_input):
    """Both the test and the judge must notice that the game ignores the round's input."""
    return attempt(folder, ready_task_of, PlantedFault(from_input)).ending


def error_with(switch, folder, ready_task_of):
    program = folder / "program.md"
    program.write_text(re.sub(r"game=reels[&\w]*", f"game=reels&{switch}", program.read_text()))
    return attempt(folder, ready_task_of).error


def test_init_goes_past_a_title_and_the_rules_to_reels_that_stop(tmp_path, ready_task_of):
    browser, test = drafted(tmp_path, "game=reels")
    assert (browser.opening_inputs, browser.rounds) == (2, 2)
    assert browser.judge[0].changes[2] < 0.75  # the reels, and not the button
    assert re.search(r"range\(2\):.*press\(0\.[89].*wait_for_stillness", test, re.DOTALL)
    assert ending_when_deaf(tmp_path, ready_task_of, 3) == "failed"
    assert error_with("flash", tmp_path, ready_task_of) == ""
    assert "still moved" in error_with("endless", tmp_path, ready_task_of)


def test_a_game_that_plays_otherwise_in_real_time_is_drafted_in_real_time(tmp_path):
    browser, test = drafted(tmp_path, "game=reels&menu&button&coarse")
    assert browser.clock == "real"
    assert "wait_for_stillness" in test and "changed(before" not in test


@pytest.mark.slow
def test_init_finds_the_keys_of_a_game_that_moves_by_itself(tmp_path, ready_task_of):
    browser, test = drafted(tmp_path, "game=rocket")
    left, top, right, bottom = browser.judge[0].changes
    assert 0.3 < left < right < 0.7 and 0.2 < top < bottom < 0.8
    assert '["ArrowLeft", "ArrowRight"]' in test
    assert ending_when_deaf(tmp_path, ready_task_of, 2) == "failed"


def test_the_explorer_passes_a_menu_of_plain_divs_and_plays_an_html_button(tmp_path):
    browser = {"url": URL + "game=reels&menu&button", "judge": ANY_CHANGE, "clock": "virtual"}
    confine = not why_unavailable(network=False)  # as `init` drafts it
    page_study(tmp_path, game_test("assert False"), browser=browser, confine=confine)
    nightloop(tmp_path, "run", "--experiments", 1, "--workers", 1)
    assert nightloop_json(tmp_path, "log")[-1]["passes"] == 1
    test = git(tmp_path, "show", "nightloop/s:test_game.py")
    assert re.search(r'"Race".*"Steer with care".*game\.click.*Pull', test, re.DOTALL)


def test_the_doctor_warns_of_a_judge_that_the_title_meets_and_offers_another(tmp_path):
    browser = {"url": URL + "game=rocket", "judge": ANY_CHANGE}
    page_study(tmp_path, game_test("game.look()"), browser=browser)
    [judge] = (f for f in nightloop_json(tmp_path, "doctor") if f["check"] == "judge")
    assert judge["status"] == "warn" and "only that the game starts" in judge["detail"]
    assert re.search(r"changes: \[0\.[34].*opening_inputs: 1", judge["fix"])


def test_a_check_goes_into_the_loop_of_a_test_that_has_one():
    test = b"import re\n\n\ndef test_it(game):\n    for _ in range(2):\n        game.key('a')\n"
    check = RoundCheck("", "", (("SUM", (0, 0, 1, 1)),), ("a()",), ("b()",), ("vision.c(SUM)",))
    once = with_check(test, check)
    assert once.decode().split("\n\n\n") == [
        "import re\nSUM = (0, 0, 1, 1)",
        "def test_it(vision, game):\n    for _ in range(2):\n"
        "        a()\n        game.key('a')\n        b()\n        vision.c(SUM)\n",
    ]
    assert with_check(once, check) == once


def test_symbols_that_stand_far_apart_are_one_board_and_a_button_is_no_part_of_it():
    cells = np.zeros((90, 160), bool)
    for top, left in product((5, 35, 65), (16, 56, 96)):
        cells[top : top + 16, left : left + 16] = True
    cells[40:48, 146:154] = True
    assert largest_part(cells) == pytest.approx((0.1, 0.06, 0.7, 0.9), abs=0.02)
