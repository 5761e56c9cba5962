"""The loop, through the command line, on studies that are quick to measure."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from studies import (
    NIGHTLOOP,
    git,
    make_study,
    nightloop,
    nightloop_json,
    number_study,
    scripted_coder,
    verdicts,
    write,
)


@pytest.fixture
def study(tmp_path):
    return number_study(tmp_path / "study")


def put(number, summary="Try a number"):
    return f"echo {number} >n.txt; echo '{summary}'"


def test_a_night_keeps_gains_reverts_losses_and_tells_it_in_git(study, tmp_path):
    turns = put(5, "Go up") + "; echo Bigger is better", put(2, "Go down"), put(7), "echo Idle"
    coder = scripted_coder(tmp_path / "coder", *turns)
    summary = nightloop_json(study, "run", "--coder", coder, "--experiments", 4)
    assert summary == {
        "branch": "nightloop/s",
        "stop_reason": "experiments",
        "certified": False,
        "experiments": 4,
        "kept": 2,
        "attempts": 2 + 3 + 2 + 3,
        "usd": 0,
    }
    log = nightloop_json(study, "log")
    assert [(r["verdict"], r["value"]) for r in log] == [
        *[("baseline", 1), ("keep", 5), ("revert", 2), ("keep", 7), ("invalid", None)]
    ]
    commits = git(study, "rev-list", "--reverse", "main..nightloop/s").split()
    assert [row["commit"] for row in log] == commits
    assert git(study, "rev-list", "main..nightloop/s", "--", "n.txt").split() == commits[3:0:-2]
    assert git(study, "show", "nightloop/s:n.txt") == "7"
    message = git(study, "show", "-s", "--format=%B", commits[1])
    assert message.startswith("keep 001: Go up\n\nWhy: Bigger is better\n")
    assert "Nightloop-Experiment: 1\nNightloop-Verdict: keep\n" in message
    assert "-5\n+2\n" in nightloop(study, "show", 2).stdout
    assert "no experiment 9" in nightloop(study, "show", 9, status=2).stderr
    git(tmp_path, "clone", "-q", study, "clone")
    assert nightloop_json(tmp_path / "clone", "log") == log


def test_an_edit_outside_edit_is_invalid_and_none_of_it_lands(study, tmp_path):
    coder = scripted_coder(
        tmp_path / "coder", f"echo 'echo METRIC n=99' >measure.sh; {put(5)}", ":"
    )
    nightloop(study, "run", "--coder", coder, "--experiments", 2)
    assert verdicts(study) == ["baseline", "invalid", "invalid"]
    assert git(study, "diff", "main", "nightloop/s", "--", "n.txt", "measure.sh") == ""
    assert "It changed measure.sh" in (tmp_path / "coder/brief-2").read_text()


def test_a_lucky_score_does_not_end_the_search(tmp_path):
    # The first 14 attempts of the night pass whatever the version; later ones need the fix.
    run = f"echo >>{tmp_path}/count; [ $(wc -l <{tmp_path}/count) -le 14 ] || cat fix"
    settings = {"edit": ["fix"], "command": {"run": run}, "goal": {"pass_rate": 0.95}}
    study = make_study(tmp_path / "study", settings | {"referee": "simple"}, {})
    coder = scripted_coder(tmp_path / "coder", "touch fix; echo Add the fix")
    summary = nightloop_json(study, "run", "--coder", coder, "--experiments", 1)
    assert (summary["stop_reason"], summary["certified"]) == ("goal", True)
    brief = (tmp_path / "coder/brief-1").read_text()
    assert "scores 14/15" in brief
    assert "cat: fix: No such file" in brief
    numbers = git(
        study, "log", "--format=%(trailers:key=Nightloop-Experiment,valueonly)%s", "nightloop/s"
    )
    assert numbers.splitlines()[:5] == [
        *("certificate granted for 001", "1", "keep 001: Add the fix"),
        *("certificate refused for 000", "0"),
    ]


def test_a_sleep_is_dropped_at_equal_results(tmp_path):
    settings = {"edit": "run.sh", "command": {"run": "sh run.sh"}}
    study = make_study(tmp_path / "study", settings, {"run.sh": "true\nsleep 0\n"})
    coder = scripted_coder(tmp_path / "coder", "echo '# A note' >>run.sh", "echo true >run.sh")
    nightloop(study, "run", "--coder", coder, "--experiments", 2)
    assert verdicts(study) == ["baseline", "revert", "keep"]


def test_a_resumed_run_takes_in_prose_and_measures_a_changed_task_again(study, tmp_path):
    coder = scripted_coder(tmp_path / "coder", put(5), put(6), put(7))
    nightloop(study, "run", "--coder", coder, "--experiments", 1)
    with (study / "program.md").open("a") as program:
        program.write("Think of primes.\n")
    nightloop(study, "run", "--coder", coder, "--experiments", 2)
    assert "Think of primes." in (tmp_path / "coder/brief-2").read_text()
    write(study, {"measure.sh": 'echo "METRIC n=-$(cat n.txt)"'})
    summary = nightloop_json(study, "run", "--coder", coder, "--experiments", 3)
    assert summary["experiments"] == 3
    assert [(row["verdict"], row["value"]) for row in nightloop_json(study, "log")] == [
        *[("baseline", 1), ("keep", 5), ("keep", 6), ("baseline", -6), ("revert", -7)]
    ]
    assert git(study, "log", "--format=%s", "nightloop/s").count("study: ") == 2


@pytest.mark.parametrize(
    ("limits", "experiments"), [({"plateau": 2}, 2), ({"attempts": 6}, 1), ({"hours": 1e-9}, 0)]
)
def test_a_limit_that_comes_before_the_goal_is_named(tmp_path, limits, experiments):
    study = number_study(tmp_path / "study", limits=limits, goal={"value": 9})
    summary = nightloop_json(study, "run", "--coder", f"command:{put(0)}", status=1)
    assert (summary["stop_reason"], summary["experiments"]) == (*limits, experiments)


def test_a_gain_that_fails_the_guard_is_reverted(tmp_path):
    command = {"run": "sh measure.sh", "metric": "n", "direction": "higher"}
    study = number_study(tmp_path / "study", command=command | {"guard": "grep -v 13 n.txt"})
    coder = scripted_coder(tmp_path / "coder", put(13), put(12))
    nightloop(study, "run", "--coder", coder, "--experiments", 2)
    assert verdicts(study) == ["baseline", "revert", "keep"]


def test_a_coder_that_cannot_run_is_an_environment_failure(study):
    summary = nightloop_json(study, "run", "--coder", "command:no-such-agent", status=3)
    assert (summary["stop_reason"], summary["experiments"]) == ("environment", 0)


@pytest.mark.slow
def test_check_measures_the_checkout_or_the_champion_and_changes_nothing(study):
    nightloop(study, "run", "--coder", f"command:{put(5)}", "--experiments", 1)
    before = git(study, "for-each-ref"), git(study, "status", "--porcelain")
    result = nightloop_json(study, "check", "--attempts", 3)
    assert result == {"attempts": 3, "passes": 3, "voids": 0, "value": 1}
    assert nightloop_json(study, "check", "--champion")["value"] == 5
    assert (git(study, "for-each-ref"), git(study, "status", "--porcelain")) == before
    write(study, {"n.txt": "nan"})
    assert "not a finite number" in nightloop(study, "check", status=1).stdout


def test_a_terminal_gets_live_progress_and_a_log_gets_plain_lines(study, monkeypatch):
    arguments = ["run", "--coder", f"command:sleep 1; {put(5)}", "--experiments"]
    assert "\x1b" not in nightloop(study, *arguments, 1).stdout
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    with subprocess.Popen([*NIGHTLOOP, *arguments, "2"], cwd=study, stdout=theirs):
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"champion 001: 5" in screen
    assert b"spent $0.00" in screen


def test_init_writes_a_study_that_loads_and_overwrites_nothing(tmp_path):
    nightloop(tmp_path, "init", "build", "--command", 'test "a: b" = "a: b"')
    assert nightloop_json(tmp_path / "build", "check")["passes"] == 10
    assert "exists" in nightloop(tmp_path, "init", "build", "--command", "x", status=2).stderr
    assert "no run named" in nightloop(tmp_path / "build", "log", status=2).stderr
