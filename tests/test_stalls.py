"""A night that is getting nowhere stops early, and says why."""

import pytest
from checkouts import command, commit, run
from scripted import Attempts, Edits, answer_study, night
from studies import nightloop, number_study

from loop import api

METRIC = {"metric": "n", "direction": "higher"}


def test_a_coder_that_edits_nothing_is_stopped_and_quoted(tmp_path):
    number_study(tmp_path)
    said = nightloop(tmp_path, "run", "--coder", "command:echo May I edit it", status=3).stdout
    assert "0 of 5 edits kept" in said
    assert 'nothing 5 times in a row. It said "May I edit it"' in nightloop(tmp_path, "log").stdout


@pytest.mark.parametrize(
    ("path", "reason"),
    [("answer", "plateau"), ("program.md", "environment")],
    ids=["tie", "invalid"],
)
def test_a_coder_that_repeats_itself_is_stopped(tmp_path, path, reason):
    study = answer_study(tmp_path, attempts=1, referee="simple")
    summary = night(study, Edits(path, *["same"] * 20), Attempts(lambda *_: False))
    assert (summary.stop_reason, summary.experiments) == (reason, 10)


@pytest.mark.parametrize(("errors", "experiments"), [("aaaaaaa", 5), ("abababa", 7)])
def test_edits_that_all_fail_alike_end_a_night_with_no_value(tmp_path, errors, experiments):
    study = answer_study(tmp_path, command=METRIC, attempts=1, referee="simple")
    edits = Edits("answer", *(f"{error}{n}" for n, error in enumerate(errors)))
    task = Attempts(lambda text, _: api.Result(passed=False, error=text[0]))
    assert night(study, edits, task).experiments == experiments


def test_run_and_log_say_at_once_why_a_baseline_has_no_value(tmp_path):
    commit(study := number_study(tmp_path), {"measure.sh": "echo n: $(cat n.txt)"})
    for said in run(study)[1], command("log", study).stdout:
        assert "expected one line `METRIC n=NUMBER`" in said
