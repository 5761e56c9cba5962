"""The turns that a night can take, on a scripted task, seen through `loop.api` and the notebook."""

import subprocess
import sys

import pytest
from scripted import Attempts, Edits, answer_study, certificates, night, records, statuses
from studies import ROOT, git, verdicts

from loop import api

GOAL = {"pass_rate": 0.9}
METRIC = {"metric": "n", "direction": "higher"}


def champion(study):
    return git(study, "show", "nightloop/s:answer")


@pytest.mark.parametrize("command", [{}, METRIC], ids=["pass rate", "metric"])
def test_a_champion_that_collapses_is_measured_again_before_the_edit_is_judged(tmp_path, command):
    study, coder = answer_study(tmp_path, command=command), Edits("answer", "new", "wrong")

    def play(answer, number):
        is_right = answer == ("new" if coder.briefs else "old")  # the site changes overnight
        return api.Result(value=5 if is_right else 1) if command else is_right

    task = Attempts(play)
    summary = night(study, coder, task, experiments=2)
    assert verdicts(study) == ["baseline", "baseline", "keep", "revert"]
    assert (summary.experiments, summary.attempts, champion(study)) == (2, task.count, "new")
    first, again, *_ = records(study)
    assert "so something else has changed" in again["why"]
    assert again["version"] == first["version"] and statuses(again, "rivals")


@pytest.mark.parametrize(
    "limits", [{"experiments": 0}, {}], ids=["a limit is reached", "the coder has nothing left"]
)
def test_a_refused_certificate_gets_a_last_chance_when_the_search_ends(tmp_path, limits):
    study, task = answer_study(tmp_path, goal=GOAL), Attempts(lambda _, n: n not in (12, 20))
    summary = night(study, Edits("answer"), task, **limits)
    assert (summary.stop_reason, summary.certified, summary.attempts) == ("goal", True, task.count)
    refused, granted = certificates(study)
    assert (refused["granted"], statuses(refused)) == (False, ["pass", "fail"])
    # A setback ended the first try, and does not end the last.
    assert (granted["granted"], statuses(granted).count("fail")) == (True, 1)


def test_a_last_chance_ends_once_the_goal_is_ruled_out(tmp_path):
    study, task = answer_study(tmp_path, goal=GOAL), Attempts(lambda _, n: n <= 11)
    summary = night(study, Edits("answer"), task, experiments=0)
    assert (summary.stop_reason, summary.certified) == ("experiments", False)
    assert [certificate["granted"] for certificate in certificates(study)] == [False, False]
    assert task.count < 20


def test_an_interrupted_certificate_forgets_no_failure(tmp_path):
    def play(answer, number):
        if number == 45:
            raise KeyboardInterrupt
        return number != 42

    study, task = answer_study(tmp_path, goal=GOAL), Attempts(play)
    assert night(study, Edits("answer"), task).stop_reason == "interrupted"
    assert night(study, Edits("answer"), task, seed=2).certified
    cut_short, granted = certificates(study)
    assert (cut_short["granted"], "Cut short: interrupted" in cut_short["reason"]) == (False, True)
    both = statuses(cut_short) + statuses(granted)
    assert granted["reason"].startswith(f"{len(both) - 1}/{len(both)} fresh attempts")


def test_an_experiment_that_runs_out_of_attempts_is_void_and_is_not_taken_up_again(tmp_path):
    def play(answer, number):
        if number > 11:  # voids use up the attempts that the experiment was begun with
            raise api.Outage("the site is down")
        return answer == "new"

    study = answer_study(tmp_path, referee="simple", attempts=6, limits={"attempts": 12})
    task = Attempts(play)
    summary = night(study, Edits("answer", "new"), task)
    assert (summary.stop_reason, summary.attempts, task.count) == ("attempts", 12, 12)
    assert (verdicts(study), champion(study)) == (["baseline", "void"], "old")
    void = records(study)[1]
    assert "limits.attempts" in void["reason"] and statuses(void) == ["pass"] * 5 + ["void"]

    program = study / "program.md"
    program.write_text(program.read_text().replace("attempts: 12", "attempts: 99"))
    night(study, Edits("answer", "newer"), Attempts(lambda answer, _: answer != "old"))
    assert (verdicts(study), champion(study)) == (["baseline", "void", "keep"], "newer")


@pytest.mark.parametrize(
    ("error", "stop_reason", "recorded"),
    [
        (KeyboardInterrupt(), "interrupted", []),
        (api.Outage("the site is down"), "environment", ["void"]),
        (api.EnvironmentFailure("the rig is broken"), "environment", ["void"]),
    ],
    ids=["interrupt", "outage", "failure"],
)
def test_an_edit_that_is_stopped_halfway_gets_its_verdict_on_the_next_run(
    tmp_path, error, stop_reason, recorded
):
    def play(answer, number):
        if number == 7:
            raise error
        return answer == "new"

    study = answer_study(tmp_path, referee="simple", attempts=4, limits={"outage": 0})
    task = Attempts(play)
    summary = night(study, Edits("answer", "new"), task)
    assert (summary.stop_reason, summary.attempts) == (stop_reason, 7)
    assert (verdicts(study), champion(study)) == (["baseline", *recorded], "old")

    summary = night(study, Edits("answer"), task)
    assert (verdicts(study), champion(study)) == (["baseline", *recorded, "keep"], "new")
    assert summary.attempts == task.count == 11


def test_a_short_outage_costs_the_edit_nothing(tmp_path):
    def play(answer, number):
        if number == 4:
            raise api.Outage("the site is down")
        return answer == "new"

    study, said = answer_study(tmp_path, referee="simple", attempts=2), []
    night(study, Edits("answer", "new"), Attempts(play), experiments=1, say=said.append)
    kept = records(study)[1]
    assert (kept["verdict"], statuses(kept)) == ("keep", ["pass", "void", "pass"])
    assert kept["outcomes"][1]["seed"] == kept["outcomes"][2]["seed"]
    assert [wait["why"] for wait in kept["waits"]] == ["the site is down"]
    assert any("after an outage" in line for line in said)


def test_a_champion_loses_its_certificate_and_its_score_when_the_task_changes(tmp_path):
    study = answer_study(tmp_path, command=METRIC, goal={"value": 5}, attempts=2)
    coder, task = (
        Edits("answer", "new"),
        Attempts(lambda a, _: api.Result(value=1 + 8 * (a == "new"))),
    )
    assert night(study, coder, task).certified

    program = study / "program.md"
    program.write_text(program.read_text().replace("metric: n", "metric: m"))
    summary = night(study, coder, Attempts(lambda answer, _: api.Result(value=2)))
    assert (summary.certified, verdicts(study)) == (False, ["baseline", "keep", "baseline"])
    _, kept, again = records(study)
    assert again["version"] == kept["version"] and again["task"] != kept["task"]
    assert [outcome["value"] for outcome in again["outcomes"]] == [2, 2]


def test_the_referee_benchmark_gives_the_saved_output():
    """After a change that is meant to alter verdicts, save this command's output again.

    Two nights are too few to meet the benchmark's targets, so its exit status says nothing.
    """
    command = [sys.executable, "benchmarks/referee.py", "--nights", "2"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.stdout == (ROOT / "tests/stored/referee-benchmark.txt").read_text(), ran.stderr
