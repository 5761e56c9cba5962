"""What a release stored must open in every later one."""

import json
import re
import shutil
from pathlib import Path

import pytest
from checkouts import command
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
    page = Path(nightloop_json(sample, "report", "--name", "sample")["path"]).read_text()
    assert "tie, used in 6" in page and "game responded" in page and "judge met" not in page


def test_a_format_2_notebook_opens_whole(sample):
    shutil.copytree(ROOT / "tests/stored/practice", sample / "experiments/practice")
    git(sample, "add", "-A")
    git(sample, "commit", "-qm", "Merge another night")
    log = nightloop_json(sample, "log", "--name", "practice")
    assert [row["number"] for row in log] == list(range(9))
    assert (log[-1]["certificate"]["granted"], log[-1]["suspicions"]) == (True, [])
    said = nightloop(sample, "log", "--name", "practice").stdout
    assert "fails when the game ignores the player" in said and "paths of" not in said
    assert "94 of 94 attempts: 10 of 10 when it became the best, 84 of 84 for the certif" in said
    assert re.findall(r"^(\d) +revert \(tie, (.*?)\)", said, re.MULTILINE) == [
        *(("2", "used in 3"), ("4", "partly used in 6"), ("5", "used in 6"))
    ]
    # Today's program.md has invariants, which that night never checked.
    assert "program.md has changed since" in said and "before.balance" not in said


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


def test_a_certificate_that_a_title_screen_could_earn_says_so_in_the_verdict(sample):
    program, stored = sample / "program.md", sample / "experiments/sample/certificates/0001.json"
    program.write_text(program.read_text().replace(", catch_rate: 0.9", ""))
    caveat = "confidence. So this shows only that the game starts."
    stored.write_text(stored.read_text().replace("confidence.", caveat))
    git(sample, "commit", "-qam", "A weak judge")
    log = command("log", sample, "--name", "sample").stdout
    assert log.splitlines()[0].endswith("certified. But a pass shows only that the game starts.")
    assert "Next: Choose a `judge`" in log
