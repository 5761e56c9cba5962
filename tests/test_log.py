"""Reading a night: log, show, status and notify."""

import csv
import json
import signal

import pytest
from studies import (
    git,
    nightloop,
    nightloop_json,
    number_study,
    scripted_coder,
    start_nightloop,
    wait_until,
    write,
)

TURNS = "echo 4 >n.txt; echo '=SUM(1)'", "echo 2 >n.txt; echo 7/10", "exit 75", "exit 1"


def test_the_log_opens_with_the_answer_and_a_clone_tells_the_same(tmp_path):
    study = number_study(tmp_path / "s", goal={"value": 9}, notify="cat >../told")
    coder = scripted_coder(tmp_path / "c", *TURNS)
    nightloop(study, "run", "--coder", coder, "--experiments", 3, status=1)
    told = (tmp_path / "told").read_text()
    nightloop(study, "run", "--coder", coder, "--experiments", 3, status=1)
    log = nightloop(study, "log").stdout
    goal, ending, change, cost = log.splitlines()[:4]
    assert goal == "Goal not reached: a median of 9 or higher is not certified."
    assert ending == "Stopped: limits.experiments (3) is reached."
    assert change.startswith("From 1 (2/2) to 4 (") and "+300.0%, with 1 of 3" in change
    assert "s of it in outages" in cost and "without the coder's own spend" in cost
    assert told.splitlines()[:4] == [goal, ending, change, cost]
    subjects = git(study, "log", "--format=%s", "main..nightloop/s").splitlines()
    assert [s.split()[0] for s in subjects] == ["invalid", "revert", "keep", "baseline"]
    assert ending in git(study, "log", "-1", "nightloop/s")
    assert "Outage: 0.5 s: The coder command exited" in git(study, "log", "nightloop/s")

    git(tmp_path, "clone", "-q", "s", "clone")
    write(study, {"program.md": (study / "program.md").read_text().replace("9", "3")})
    assert nightloop(tmp_path / "clone", "log").stdout == nightloop(study, "log").stdout == log

    assert [row["number"] for row in nightloop_json(study, "log", "--kept")] == [0, 1]
    rows = list(
        csv.DictReader(nightloop(study, "log", "--tsv").stdout.splitlines(), delimiter="\t")
    )
    cells = [(row["summary"], row["value"]) for row in rows[:3]]
    assert cells == [("The start", "1.0"), ("'=SUM(1)", "4.0"), ("'7/10", "2.0")]
    shown = nightloop(study, "show", 2).stdout
    seed = nightloop_json(study, "show", 2)["outcomes"][0]["seed"]
    assert f"seed {seed}" in shown and "\n+2\n" in shown

    nightloop(study, "run", "--coder", coder, "--experiments", 3)
    assert nightloop(study, "log").stdout.startswith("Goal reached: a median of 3 or higher")


@pytest.mark.slow
def test_status_looks_at_a_run_and_then_at_how_it_stopped(tmp_path):
    notify = 'echo "$NIGHTLOOP_SUMMARY$ANTHROPIC_API_KEY" >../told; echo no mail >&2; exit 5'
    study = number_study(tmp_path / "s", notify=notify)
    write(study, {".env": "ANTHROPIC_API_KEY=dummy\n"})
    assert "no run named" in nightloop(study, "status", status=2).stderr
    coder = scripted_coder(tmp_path / "c", "echo 4 >n.txt; echo Four", "sleep 60")
    with start_nightloop(study, "run", "--coder", coder) as run:
        try:
            wait_until((tmp_path / "c/brief-2").exists)
            found, words = nightloop_json(study, "status"), nightloop(study, "status").stdout
        finally:
            run.send_signal(signal.SIGTERM)
        assert "notify exited with status 5. no mail" in run.communicate()[0]
    assert (found["pid"], found["champion"], run.returncode) == (run.pid, 1, 0)
    assert "experiment 2: asking" in words and "Last: keep 001: Four" in words
    after = nightloop_json(study, "status")
    assert (after["running"], after["stop_reason"]) == (False, "interrupted")
    assert json.loads((tmp_path / "told").read_text())["stop_reason"] == "interrupted"


def test_a_stop_commits_nothing_of_a_task_that_was_never_measured(tmp_path):
    study = number_study(tmp_path, coder="command:true")
    nightloop(study, "run", "--experiments", 0)
    wait = {"format": 1, "after": 1, "wait": {"why": "an outage before a kill", "seconds": 5}}
    write(study, {".git/nightloop/s/journal.jsonl": json.dumps(wait)})
    write(study, {"measure.sh": "kill -TERM $(cat %s); sleep 9" % (study / ".git/nightloop/s/pid")})
    assert nightloop_json(study, "run")["stop_reason"] == "interrupted"
    changed = git(study, "show", "--format=", "--name-only", "nightloop/s")
    assert changed == "experiments/s/stops/0002.json"
