"""What a release stored must open in every later one."""

import shutil

import pytest
from studies import ROOT, git, nightloop, nightloop_json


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


def test_a_later_format_asks_for_an_upgrade(sample):
    record = sample / "experiments/sample/0003/record.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 99'))
    git(sample, "commit", "-qam", "Time passes")
    assert "Upgrade Nightloop" in nightloop(sample, "log", "--name", "sample", status=2).stderr
