"""`nightloop doctor` on games that are well and games that are not."""

import pytest
from studies import game_test, nightloop, nightloop_json, number_study, page_study


def doctor(folder, page, status, *flags, **browser):
    browser = {"url": f"http://127.0.0.1:{{port}}/{page}", **browser}
    page_study(folder, game_test("game.look()"), browser=browser)
    findings = nightloop_json(folder, "doctor", "--seed", 5, *flags, status=status)
    assert all(finding["fix"] for finding in findings if finding["status"] in ("warn", "fail"))
    return {finding["check"]: finding for finding in findings}


def troubles(findings):
    return {check: f["status"] for check, f in findings.items() if f["status"] != "ok"}


@pytest.mark.slow
def test_a_sound_study_has_nothing_to_mend(tmp_path):
    found = doctor(tmp_path, "seeded.html?seed={seed}", 0, judge={"changes": [0, 0, 1, 1]})
    assert not troubles(found).keys() - {"frame rate", "screenshot"}  # those follow the load
    assert {"browser", "webgl", "frame rate", "screenshot", "coder key", "seeds"} <= found.keys()


@pytest.mark.slow
def test_a_judge_met_with_no_input_and_a_seed_that_fixes_nothing_are_found(tmp_path):
    page = "seeded.html?seed={seed}&luck"
    found = doctor(tmp_path, page, 1, judge={"js": "performance.now() > 5000"})
    assert "no input at all" in found["judge"]["detail"]
    assert "the same seed ended on another picture" in found["seeds"]["detail"]


@pytest.mark.slow
def test_a_frame_that_never_starts_is_explained(tmp_path):
    found = doctor(tmp_path, "traps/no-storage.html", 1, judge={"js": "hist > 0"})
    assert found["errors"]["status"] == "fail"
    assert "allow-same-origin" in found["errors"]["fix"]
    assert "hist is not defined" in found["judge"]["detail"]


@pytest.mark.slow
def test_a_game_on_a_slow_timer_has_its_own_frame_rate(tmp_path):
    found = doctor(tmp_path, "traps/slow-timer.html", 0)
    assert found["frame rate"]["status"] == "warn"
    assert int(found["frame rate"]["detail"].split()[0]) <= 4


def test_a_missing_key_and_a_missing_browser_are_both_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_BROWSER", str(tmp_path / "none"))
    found = doctor(tmp_path, "game.html", 3, "--coder", "anthropic")
    assert troubles(found) == {"coder key": "fail", "browser": "fail"}
    assert "ANTHROPIC_API_KEY" in found["coder key"]["fix"]


def test_a_command_study_is_run_once(tmp_path):
    number_study(tmp_path)
    assert "and gave 1" in nightloop(tmp_path, "doctor").stdout
    assert "with `browser`" in nightloop(tmp_path, "probe", status=2).stderr
