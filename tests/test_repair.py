"""`nightloop repair`, on a real game whose releases change it or break it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
import yaml
from exports import run_pytest
from scripted import certificates, records
from staging import Staging
from studies import git, nightloop, nightloop_json, number_study, page_study, scripted_coder

from loop.records import Mutant, MutantResult

TEST = """
    def test_game(page, game, vision):
        page.get_by_role("button", name="Enter the game").click()
        vision.wait_for("ready", timeout_ms=1500)
        game.press(0.83, 0.55)
        vision.wait_for("done", timeout_ms=1500)
"""
PROMPT = """
    ## ready
    It says "PRESS TO PLAY".
    ## done
    It says "ROUND DONE".
"""
THROWS = Mutant("page/exception", "page", "the page throws an exception in a round", "throw")
CAUGHT = asdict(MutantResult(THROWS, "caught"))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A certified run with a committed export, and its site."""
    with Staging() as site:
        site.pages["/release.txt"] = ""
        url = f"{site.url}/release.html?seed={{seed}}"
        study = page_study(
            tmp_path_factory.mktemp("night"),
            TEST,
            PROMPT,
            {"url": url, "serve": None, "errors": "fail"},
            goal={"pass_rate": 0.05},
            limits={"experiments": 0},
            coder="explorer",
            vision="local",
        )
        nightloop(study, "run", "--seed", 1, "--workers", 2)
        nightloop(study, "promote", "--to", "export", "--no-certify")
        git(study, "add", "-A")
        git(study, "commit", "-qm", "Add the test")
        # As a night with a catch rate would leave it, but with one mutant in place of a dozen.
        git(study, "switch", "-q", "nightloop/s")
        file = study / "experiments/s/certificates/0001.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"mutants": [CAUGHT]}))
        git(study, "commit", "-qam", "Catch an exception")
        git(study, "switch", "-q", "main")
        yield study, site


@pytest.fixture
def study(night, tmp_path):
    return shutil.copytree(night[0], tmp_path / "study")


@pytest.fixture
def repair(night):
    """For one that must leave all as it was."""

    def run(study, release, *flags, status):
        site = night[1]
        site.pages["/release.txt"], before = release, git(study, "for-each-ref")
        flags = "--experiments", 8, "--workers", 2, "--seed", 1, *flags
        found = nightloop_json(study, "repair", *flags, status=status)
        assert (found["repaired"], found["branch"]) == (False, None)
        assert git(study, "for-each-ref") == before
        assert git(study, "status", "--porcelain") == ""
        return found

    yield run
    night[1].faults.clear()


def test_a_champion_that_still_passes_is_healthy(study, repair):
    assert repair(study, "", status=0)["diagnosis"] == "healthy"


def test_a_site_that_is_down_is_an_outage(study, repair, night):
    night[1].faults["*"] = 503
    found = repair(study, "", status=3)
    assert found["diagnosis"] == "outage" and "503" in found["evidence"][0]


def test_the_workflow_follows_five_changes_in_a_clone_and_pushes_a_branch(study, night, tmp_path):
    night[1].pages["/release.txt"] = "banner renamed notice reworded moved"
    program = study / "program.md"
    program.write_text(program.read_text().replace("experiments: 0", "experiments: 5"))
    git(study, "commit", "-qam", "Allow for a repair")
    git(tmp_path, "clone", "-q", study, clone := tmp_path / "clone")
    run_pytest(clone, "export", "--junitxml", tmp_path / "junit.xml", status=1)
    (workflow,) = clone.glob(".github/workflows/*.yml")
    steps = yaml.safe_load(workflow.read_text())["jobs"]["repair"]["steps"]
    *_, mend, push = (step["run"] for step in steps if "run" in step)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"RUNNER_TEMP": str(tmp_path), "PATH": path}
    subprocess.run([sys.executable, "-c", mend], cwd=clone, env=env, check=True)
    subprocess.run(push.removeprefix("gh auth setup-git"), shell=True, cwd=clone, check=True)

    kept, (_, certificate) = records(study)[-1], certificates(study)
    assert certificate["granted"] and certificate["champion"] == kept["number"]
    assert [mutant["status"] for mutant in kept["mutants"]] == ["caught"]
    test, prompt = (
        git(study, "show", f"nightloop-repair/s-{kept['number']}:export/{name}")
        for name in ("test_game.py", "vision-prompt.md")
    )
    assert '"Accept"' in test and '"Enter the hall"' in test and "0.83" not in test
    assert 'vision.wait_for("done", timeout_ms=1500)' in test
    assert "YOUR TURN NOW" in prompt and "SUMMER PRIZES" in prompt and "PRESS" not in prompt


def test_a_bug_behind_a_moved_button_is_reported_whatever_a_coder_tries(study, repair, tmp_path):
    twice = "sed -i 's/game.press.*/game.press(0.146, 0.7); game.press(0.146, 0.7)/' test_game.py"
    coder = scripted_coder(tmp_path / "coder", twice, "true")
    folder = tmp_path / "report"
    found = repair(study, "moved sticky", "--coder", coder, "--report", folder, status=1)
    assert found["diagnosis"] == "broken" and found["report"] == str(folder / "bug-report.md")
    assert "This is a repair" in (tmp_path / "coder/brief-1").read_text()
    assert not (tmp_path / "coder/brief-3").exists()
    report = Path(found["report"]).read_text()
    assert '**Expected:** `within 1500 ms, the screen done ("ROUND DONE")`' in report
    assert '**Got:** `the screen ready ("PRESS TO PLAY")`' in report
    assert "Where the certified test has" in report and "/release.html?seed=" in report
    assert "1. On the screen `ready`: `press(0.1" in report
    for name in ("before.jpg", "after.jpg", "healthy.jpg"):
        assert f"({name})" in report and (folder / name).read_bytes().startswith(b"\xff\xd8")


@pytest.mark.slow
def test_an_error_dialog_is_no_notice(study, repair):
    found = repair(study, "error", status=1)
    assert found["evidence"][0] == 'The game shows an error: "SERVER ERROR"'


def test_an_edit_that_catches_less_is_no_repair(study, repair):
    program = study / "program.md"
    program.write_text(program.read_text().replace("errors: fail", "errors: report"))
    git(study, "commit", "-qam", "Let exceptions pass")
    found = repair(study, "moved", status=1)
    assert "You changed `errors`" in json.dumps(found["evidence"])
    assert "no longer catches: the page throws" in Path(found["report"]).read_text()


def test_only_a_games_test_with_a_certificate_can_be_repaired(study, tmp_path):
    git(study, "branch", "-f", "nightloop/s", "nightloop/s~2")
    assert "has no certificate" in nightloop(study, "repair", status=2).stderr
    git(study, "branch", "-D", "nightloop/s")
    assert "push that branch" in nightloop(study, "repair", status=2).stderr
    assert "needs `browser`" in nightloop(number_study(tmp_path / "n"), "repair", status=2).stderr
