"""The Python API, through the examples of its page."""

import re
import subprocess
import sys

import pytest
from staging import PLAY
from studies import ROOT, game_test, git, make_study, nightloop, page_study, verdicts, write

from loop import api

PAGE = (ROOT / "docs/python.md").read_text()
(PROGRAM,), (METRIC, VISION) = (
    re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL) for kind in ("markdown", "python")
)


def ran(example, folder):
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_of_a_coder_and_a_task(tmp_path):
    write(tmp_path, {"program.md": PROGRAM, "limit.txt": "64"})
    git(tmp_path, "init", "-q")
    assert "keep 002: Try 16" in ran(METRIC, tmp_path)
    assert "69.2% (the same each time)" in nightloop(tmp_path, "log").stdout
    assert "came from Python" in nightloop(tmp_path, "run", status=2).stderr
    assert "needs `run`" in nightloop(tmp_path, "check", status=2).stderr


@pytest.mark.slow
def test_the_example_of_vision(tmp_path):
    test = game_test(PLAY, 'assert vision.state() == "over"')
    page_study(tmp_path, test, "## waiting\n## over\n", goal={"pass_rate": 0.1})
    ran(VISION, tmp_path)
    assert '"vision": "python:Colours"' in git(
        tmp_path, "show", "nightloop/s:experiments/s/0000/record.json"
    )


def test_a_tasks_troubles_are_verdicts_and_a_coders_bug_is_raised(tmp_path):
    study = make_study(tmp_path, {"edit": "a", "command": {}, "referee": "simple"}, {"a": "1"})
    outages, briefs = [api.Outage("down")], []

    class Parts:
        def attempt(self, files, seed):
            if outages:
                raise outages.pop()
            return api.Result(passed=bool(1 / int(files["a"])))

        def propose(self, turn):
            briefs.append(turn.brief)
            return [api.Edit("Zero", {"a": "0"}), api.Edit("Out", {"../b": ""})][turn.number - 1]

    with pytest.raises(IndexError):
        api.run(study, coder=Parts(), task=Parts())
    assert verdicts(study) == ["baseline", "revert", "invalid"]
    assert "ZeroDivisionError" in briefs[1]
    log = nightloop(study, "log").stdout
    assert "IndexError" in log and "in outages" in log
