"""What a release stored must open in every later one."""

import json
import shutil

import pytest
from studies import ROOT, game_test, git, nightloop, nightloop_json, page_study, write

from loop.run.wiring import task_digest
from loop.study.program import load_study


@pytest.fixture
def sample(tmp_path):
    shutil.copytree(ROOT / "experiments/sample", tmp_path / "experiments/sample")
    shutil.copy(ROOT / "program.md", tmp_path)
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-qm", "Merge the night")
    return tmp_path


def test_a_format_1_notebook_opens_whole(sample):
    log = nightloop_json(sample, "log", "--name", "sample")
    verdicts = "baseline keep keep keep revert revert keep keep keep"
    assert [row["verdict"] for row in log] == verdicts.split()
    assert [(row["passes"], row["attempts"]) for row in (log[0], log[-1])] == [(0, 10), (10, 10)]
    shown = nightloop(sample, "show", 8, "--name", "sample").stdout
    assert "Certificate granted: 59/59" in shown
    assert "+++ b/sandbox/test_spin.py" in shown


def test_a_format_2_notebook_opens_whole(sample):
    shutil.copytree(ROOT / "tests/stored/practice", sample / "experiments/practice")
    git(sample, "add", "-A")
    git(sample, "commit", "-qm", "Merge another night")
    log = nightloop_json(sample, "log", "--name", "practice")
    assert [row["number"] for row in log] == list(range(9))
    assert (log[-1]["certificate"]["granted"], log[-1]["suspicions"]) == (True, [])
    assert "fails when the game ignores" in nightloop(sample, "log", "--name", "practice").stdout


def test_a_run_goes_on_from_format_1_and_takes_no_pass_on_trust(tmp_path):
    hollow = game_test("game.press(0.85, 0.5)", "game.wait(500)")
    study = page_study(tmp_path, hollow, goal={"pass_rate": 0.5})
    old = json.loads((ROOT / "experiments/sample/0000/record.json").read_text())
    old["outcomes"] = json.loads((ROOT / "experiments/sample/0008/record.json").read_text())[
        "outcomes"
    ]
    old["task"] = task_digest(load_study(study), "local")
    git(study, "switch", "-qc", "nightloop/s")
    write(study, {"experiments/s/0000/record.json": json.dumps(old)})
    git(study, "add", "-A")
    git(study, "commit", "-qm", "baseline 000: The start")
    git(study, "switch", "-q", "main")
    assert not nightloop_json(study, "run", "--experiments", 0, status=1)["certified"]
    assert [(row["summary"], row["passes"]) for row in nightloop_json(study, "log")] == [
        ("The start", 10),
        ("Measure the champion with the dead-input control", 0),
    ]


def test_a_later_format_asks_for_an_upgrade(sample):
    record = sample / "experiments/sample/0003/record.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 99'))
    git(sample, "commit", "-qam", "Time passes")
    assert "Upgrade Nightloop" in nightloop(sample, "log", "--name", "sample", status=2).stderr
