"""Attempts in real worker processes: what passes, how failures rank, and what they leave."""

import re
from pathlib import Path

import pytest
from staging import attempt
from studies import game_test, git, nightloop, nightloop_json, page_study, write

from loop.records import PlantedFault, Request

PASSWORD = "op3n s&same"
LOGIN = {"url": "http://127.0.0.1:{port}/login.html", "secrets": {"word": "${WORD}"}}
STEPS = [
    'page.get_by_label("Passphrase").fill(secrets["word"]); page.get_by_text("Go").click()',
    'page.get_by_text("Arcade").click()',
    "game.press(0.85, 0.5); game.wait(500)",
]
CHECK = 'assert page.locator("#done").is_visible()'


@pytest.fixture
def start(tmp_path, monkeypatch, ready_task_of):
    monkeypatch.setenv("WORD", PASSWORD)
    return lambda **browser: ready_task_of(page_study(tmp_path, game_test("pass"), browser=browser))


@pytest.mark.slow
def test_a_press_that_stops_working_is_a_suspected_game_bug(start):
    ready = start(url="http://127.0.0.1:{port}/traps/covered.html", judge={"js": "hits"})
    rounds = ["game.press(0.9, 0.1); game.look(); game.wait(1200); game.look()"] * 2
    elsewhere = rounds[0].replace("0.9, 0.1", "0.5, 0.5")
    assert attempt(ready, elsewhere, rounds[0], elsewhere).suspicions == ()
    outcome = attempt(ready, *rounds)
    assert outcome.status == "pass"
    assert outcome.suspicions == (
        "press(0.9, 0.1, hold_ms=100) did nothing in a screen that looks alike, "
        "where it worked earlier",
    )


@pytest.mark.slow
def test_a_lost_context_and_a_frames_error_are_reported_in_the_morning(tmp_path):
    test = game_test(
        "game.press(0.5, 0.5)",
        "game.wait(300)",
        'page.goto(page.url.replace("context-lost", "no-storage"))',
    )
    page_study(tmp_path, test, browser={"url": "http://127.0.0.1:{port}/traps/context-lost.html"})
    brief = nightloop(tmp_path, "brief").stdout.partition("Suspected game bugs")[2]
    lost, storage = nightloop_json(tmp_path, "log")[0]["suspicions"]
    assert lost.startswith("the canvas lost its WebGL context (1 of 1 attempts")
    assert storage.startswith("page error:") and "localStorage" in storage
    for text in (brief, nightloop(tmp_path, "log").stdout, git(tmp_path, "log", "nightloop/s")):
        assert "lost its WebGL context" in text


def test_a_key_that_the_control_swallows_does_not_scroll_the_page(start):
    ready = start(url="http://127.0.0.1:{port}/traps/tall.html", judge={"js": "scrollY > 0"})
    test = game_test('game.key("Space")', "game.wait(300)")
    assert (
        ready.task.attempt(Request({"test_game.py": test.encode()}, 1, PlantedFault(1))).ending
        == "returned"
    )


def test_each_step_of_the_way_climbs_the_ladder(start):
    ready = start(**LOGIN)
    wrong = STEPS[0].replace('secrets["word"]', '"guess"')
    versions = [[wrong], STEPS[:1], STEPS[:2], [*STEPS, "assert 1 == 2"], STEPS]
    outcomes = [attempt(ready, *lines) for lines in versions]
    stages = ["first page", "signed in", "canvas visible", "judge met", "pass"]
    assert [outcome.stage for outcome in outcomes] == stages
    assert [o.rung for o in outcomes] == sorted({o.rung for o in outcomes})
    assert [o.status for o in outcomes] == ["fail"] * 4 + ["pass"]
    assert outcomes[3].line == "test_game.py:5: assert 1 == 2"
    assert 'textbox "Passphrase"' in str(outcomes[0].evidence.notes)
    assert "input 1: press(0.85, 0.5" in outcomes[3].evidence.shots[0].caption


@pytest.mark.slow
def test_milestones_take_the_place_of_derived_rungs(start):
    ready = start(**LOGIN, milestones={"in the hall": {"visible": "text=Arcade"}})
    stages = [attempt(ready, *STEPS[:count], "pass").stage for count in range(3)]
    assert stages == ["first page", "in the hall", "canvas visible, in the hall"]


def test_only_a_played_round_within_the_rules_passes(start):
    ready = start(keep_out=[0, 0.8, 0.2, 1], max_inputs=2)
    caught = "with suppress(AssertionError): game.press(0.1, 0.9)"
    failures = {
        "without sending any input": ["page.evaluate(\"fetch('round.json')\")"],
        "before the judge was met": ["game.press(0.5, 0.5)"],
        "Skipped": [STEPS[2], "pytest.skip('later')"],
        "keep_out": [caught, "with suppress(AssertionError): game.press(0.85, 0.5)"],
        "max_inputs": ["for _ in range(3): page.locator('#game').click()", "game.wait(200)"],
    }
    for error, lines in failures.items():
        outcome = attempt(ready, *lines, top="import pytest\nfrom contextlib import suppress\n")
        assert (outcome.status, error in outcome.error) == ("fail", True), outcome.error
    raw = "page.locator('#game').click(position={'x': 510, 'y': 150}, delay=400); game.wait(500)"
    assert attempt(ready, raw).status == "pass"
    assert "did not load" in attempt(ready, STEPS[2], top="import no_such_module\n").error


@pytest.mark.slow
def test_a_hang_fails_and_the_next_attempt_runs(start):
    ready = start(timeout=6)
    hung = attempt(ready, "while True: pass")
    assert (hung.status, hung.error) == ("fail", "the attempt did not end within 6 s")
    assert attempt(ready, STEPS[2]).status == "pass"
    slow = attempt(ready, STEPS[2], "game.wait(60_000)")
    assert (slow.error, slow.stage, slow.line[:15]) == (hung.error, "judge met", "test_game.py:3:")


def test_a_warm_worker_never_runs_an_earlier_versions_helper(start):
    ready, test = (
        start(),
        ("import aim\n" + game_test("game.press(aim.X, 0.5); game.wait(500)")).encode(),
    )
    versions = [{"test_game.py": test, "aim.py": b"X = " + x} for x in (b"0.85", b"0.15")]
    assert [ready.task.attempt(Request(files, 1)).status for files in versions] == ["pass", "fail"]


@pytest.mark.slow
def test_a_frame_that_an_edit_cites_comes_along(tmp_path):
    page_study(tmp_path, game_test("game.look()", "assert 1 == 2"))
    given = nightloop_json(tmp_path, "brief")
    assert '"WAITING FOR YOU" (0.3' in given["brief"]
    frame = re.search(r"Frame (\w+):", given["brief"])[1]
    test = game_test('vision.wait_for("start")', STEPS[2], CHECK)
    prompt = f"## start\n![](frames/{frame}.jpg)\n"
    write(Path(given["folder"]), {"test_game.py": test, "vision-prompt.md": prompt})
    assert nightloop_json(tmp_path, "try", "-m", "Play")["passes"] == 1
    history = git(tmp_path, "log", "-p", "nightloop/s")
    assert f"b/frames/{frame}.jpg" in history


@pytest.mark.slow
def test_a_server_or_browser_that_cannot_start_is_named(tmp_path, monkeypatch):
    page_study(tmp_path / "a", game_test("pass"), browser={"serve": "echo no database; exit 7"})
    assert "no database" in nightloop(tmp_path / "a", "run", status=3).stderr
    monkeypatch.setenv("NIGHTLOOP_BROWSER", "/no/such/browser")
    page_study(tmp_path / "b", game_test("pass"))
    assert "the browser did not start" in nightloop(tmp_path / "b", "check", status=3).stderr


@pytest.mark.slow
def test_a_login_outage_is_not_recorded_as_a_failing_baseline(tmp_path):
    serve = "nightloop sandbox --port {port} --fault login-outage"
    page_study(
        tmp_path, game_test("pass"), browser={"serve": serve, "url": "http://127.0.0.1:{port}"}
    )
    assert "answered 503" in nightloop(tmp_path, "run", status=3).stderr
    assert git(tmp_path, "branch", "--list", "nightloop/*") == ""
