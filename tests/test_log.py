"""Reading a night: log, show, status and notify."""

import csv
import json
import re
import shlex
import signal
import subprocess

import pytest
from checkouts import command
from scripted import Attempts, Edits, answer_study, night
from studies import (
    NIGHTLOOP,
    git,
    nightloop,
    nightloop_json,
    number_study,
    scripted_coder,
    start_nightloop,
    wait_until,
    write,
)

from loop import api

TURNS = "echo 4 >n.txt; echo '=SUM(1)'", "echo 2 >n.txt; echo 7/10", "exit 75", "exit 1"


def test_the_log_opens_with_the_answer_and_a_clone_tells_the_same(tmp_path):
    study = number_study(tmp_path / "s", goal={"value": 9}, notify="cat >../told")
    coder = scripted_coder(tmp_path / "c", *TURNS)
    ran = nightloop(study, "run", "--coder", coder, "--experiments", 3, status=1).stdout
    told = (tmp_path / "told").read_text()
    nightloop(study, "run", "--coder", coder, "--experiments", 3, status=1)
    log = nightloop(study, "log").stdout
    goal, ending, change, cost = log.splitlines()[:4]
    assert goal == "Goal not reached: a median of 9 or higher is not certified."
    assert ending == "Stopped: limits.experiments (3) is reached."
    assert change == "The median of `n` went from 1 to 4 (+300.0%), with 1 of 3 edits kept."
    assert "s of it in outages" in cost and "What the coder itself cost is not known" in cost
    opening = log.partition("\n\n#")[0]
    assert told.startswith(opening) and opening in ran
    assert "Its median is 4, and the goal is a median of 9" in opening and "No `guard`" in opening
    assert opening.endswith("give it again.\n  nightloop run --experiments 13")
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
    log = command("log", study).stdout
    assert log.startswith("Goal reached: a median of 3 or higher")
    (typed,) = (line for line in log.splitlines() if line.startswith("  cd "))
    subprocess.run(
        typed.replace("&& nightloop", f"&& {shlex.join(NIGHTLOOP)}"), shell=True, check=True
    )
    assert git(study, "show", "s-winner:n.txt") == "4"


def test_a_metrics_night_is_told_in_values_and_a_guards_refusal_comes_first(tmp_path):
    run = "echo METRIC n=$(($(cat n.txt) * 100 + NIGHTLOOP_SEED % 5))"
    task = {"run": run, "metric": "n", "direction": "higher", "guard": "! grep -q 9 n.txt"}
    study = number_study(tmp_path / "s", command=task, goal={"value": 300}, attempts=5)
    coder = scripted_coder(tmp_path / "c", "echo 9 >n.txt", "echo 3 >n.txt")
    nightloop(study, "run", "--coder", coder, "--seed", 1)
    log = command("log", study).stdout
    assert "7/7 fresh attempts gave 300 or higher. So" in log and "(median of 5)" in log
    assert "passed" not in log
    assert len(set(re.findall(r"went from \S+ to \S+", log))) == 1
    assert "Result: It would have been kept, but the guard" in command("show", 1, study).stdout
    assert "The edit won 6 of 6 runs" in command("show", 2, study).stdout


def test_a_tie_gets_credit_only_for_lines_that_a_keep_took_in(tmp_path):
    study = answer_study(tmp_path, attempts=1, referee="simple")
    edits = "a\nb\n", "a\nb\nwrong\n", "x\ny\nc\n", "a\nb  # why\nc\nwin\n"
    night(study, Edits("answer", *edits), Attempts(lambda text, _: "win" in text))
    verdicts = re.findall(r"^\d +(.+?)  ", command("log", study).stdout, re.MULTILINE)
    assert verdicts == ["baseline", "revert (tie, used in 4)", *["revert (tie)"] * 2, "keep"]


def test_an_interrupted_certificate_is_unfinished_and_the_log_says_what_is_left(tmp_path):
    def play(text, count):
        if count == 7:
            raise KeyboardInterrupt
        return True

    study = answer_study(tmp_path, attempts=2, goal={"pass_rate": 0.9})
    night(study, Edits("answer"), Attempts(play))
    log = command("log", study).stdout
    assert "Certificate unfinished: 4/4" in log and "refused" not in log
    assert "it needs 37 more attempts in a row to pass" in log
    assert "certificate unfinished" in git(study, "log", "--format=%s", "nightloop/s")


def test_several_studies_are_read_together_with_the_weakest_first(tmp_path):
    won, lost, idle = (answer_study(tmp_path / n, goal={"pass_rate": 0.3}) for n in ("a", "b", "c"))
    night(won, Edits("answer"), Attempts(lambda *_: True))
    night(lost, Edits("answer"), Attempts(lambda *_: False))
    log = command("log", won, lost, idle, won).stdout
    assert log.startswith("Goal reached in 1 of 3 studies.")
    assert re.findall(r"^(\w) +(\D+?)(?:  |$)", log, re.MULTILINE)[:3] == [
        *(("b", "not reached"), ("c", "not run yet"), ("a", "reached"))
    ]
    assert "nightloop peek" not in log  # it is only for games
    assert all(command("log", study).stdout in log for study in (won, lost))
    rows = json.loads(command("log", won, lost, "--json").stdout)
    assert [(row["study"], row["passes"]) for row in rows] == [("b", 0), ("a", 10)]
    assert command("log", won, lost, "--tsv").stdout.startswith("study\tnumber")
    with pytest.raises(api.BadInput, match="--name is for one study"):
        command("log", won, lost, "--name", "x")

    write(out := tmp_path / "out", {"night-b.html": "mine"})
    with pytest.raises(api.BadInput, match="is not a report"):
        command("report", won, lost, idle, "--out", out / "night.html")
    command("report", won, lost, idle, "--out", out / "all.html")
    links = re.findall(r'<a href="(.+?)"', (out / "all.html").read_text())
    assert ["Goal reached" in (out / link).read_text() for link in links] == [False, True]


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
