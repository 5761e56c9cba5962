import pytest
from studies import PAGES, game_test, git, nightloop, nightloop_json, page_study

from loop.preflight.scaffold import write_demo


@pytest.mark.slow
def test_the_explorer_finds_its_way_to_the_practice_sites_game(tmp_path):
    study = write_demo(tmp_path / "demo", layout=2)
    program = study / "program.md"
    # The whole night takes a quarter of an hour, and is behind --slow.
    program.write_text(program.read_text().replace("goal:", "attempts: 1\nreferee: simple\ngoal:"))
    summary = nightloop_json(study, "run", "--seed", 1, "--experiments", 3, status=1)
    assert summary["kept"] >= 2
    assert "0/1 (canvas visible)" in nightloop(study, "log").stdout.splitlines()[-1]


def test_the_explorer_plays_the_study_that_init_writes(tmp_path):
    nightloop(tmp_path, "init", "--url", (PAGES / "keys.html").as_uri(), "--no-look")
    program = tmp_path / "program.md"
    program.write_text(
        program.read_text()
        .replace(
            "pass_rate: 0.95, catch_rate: 0.9}", "pass_rate: 0.2}\nattempts: 1\nreferee: simple"
        )
        .replace("  errors: fail", "  max_inputs: 12\n  errors: fail")
    )
    summary = nightloop_json(tmp_path, "run", "--workers", 2, "--experiments", 3)
    test = git(tmp_path, "show", f"{summary['branch']}:test_game.py")
    assert 'game.key("Enter")' in test
    assert "assert game.changed(" in test
    assert "this shows only that the game starts" in nightloop(tmp_path, "log").stdout


@pytest.mark.slow
def test_the_explorer_gets_past_a_title_screen_on_a_phone(tmp_path):
    url = "http://127.0.0.1:{port}/rounds.html?wiring=touch"
    page_study(tmp_path, game_test("game.look()"), browser={"url": url, "device": "Pixel 7"})
    nightloop(tmp_path, "run", "--workers", 2, "--experiments", 2)
    assert nightloop_json(tmp_path, "log")[-1]["passes"] == 1
    assert git(tmp_path, "show", "nightloop/s:test_game.py").count("game.touch(") == 2


@pytest.mark.slow
def test_the_explorer_builds_on_the_steps_that_already_work(tmp_path):
    own = 'page.get_by_label("Passphrase").fill("op3n s&same")', 'page.keyboard.press("Enter")'
    browser = {"url": "http://127.0.0.1:{port}/login.html"}
    page_study(tmp_path, game_test(*own, "game.wait_for_canvas(500)"), browser=browser)
    nightloop(tmp_path, "run", "--workers", 2, "--experiments", 2)
    assert nightloop_json(tmp_path, "log")[-1]["passes"] == 1
    assert own[0] in git(tmp_path, "show", "nightloop/s:test_game.py")


@pytest.mark.slow
def test_the_demo_ends_certified(tmp_path):
    summary = nightloop_json(tmp_path, "demo", "study")
    assert (summary["stop_reason"], summary["kept"] >= 3) == ("goal", True)
    certificate = nightloop_json(tmp_path / "study", "log")[-1]["certificate"]
    assert certificate["interval"][0] >= 0.95
    study, program = tmp_path / "study", tmp_path / "study/program.md"
    assert "if state ==" in git(study, "show", "nightloop/practice:sandbox/test_spin.py")
    # The winner is a real test: it fails on a game that has stopped responding.
    program.write_text(
        program.read_text().replace("--port {port}", "--port {port} --fault frozen-game")
    )
    assert nightloop_json(study, "check", "--champion", "--attempts", 1, status=1)["passes"] == 0
