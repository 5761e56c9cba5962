"""A command's setup, links, metrics and gain."""

import pytest
from studies import git, make_study, nightloop, nightloop_json, number_study, scripted_coder, write

from loop.records import Outcome
from loop.referee.metric import gain_of
from loop.study.settings import Command

METRIC = {"metric": "n", "direction": "higher"}


def test_setup_runs_once_a_version_and_no_attempt_sees_anothers_files(tmp_path):
    setup = f"cat n.txt >>{tmp_path}/setups; grep -qv x n.txt && mkdir built && cp n.txt built/n"
    run = "mkdir mark built/mark && echo METRIC n=$(cat built/n)"
    command = {"setup": setup, "run": run, "guard": "test -e built/n", "control": False, **METRIC}
    study = number_study(tmp_path / "s", command=command, attempts=4)
    coder = scripted_coder(tmp_path / "c", *(f"echo {n} >n.txt" for n in (3, "x", 2, 0, 1, 4)))
    nightloop(study, "run", "--coder", coder, "--experiments", 6, "--workers", 2)
    assert [row["value"] for row in nightloop_json(study, "log")] == [1, 3, None, 2, 0, 1, 4]
    assert "".join((tmp_path / "setups").read_text().split()) == "13x2014"
    assert "setup failed: exit status 1" in nightloop(study, "show", 2).stdout


def test_a_large_folder_is_prepared_again_after_an_attempt_wrote_in_it(tmp_path):
    setup = f"echo >>{tmp_path}/setups; mkdir big node_modules; cd big; touch $(seq 400)"
    run = "test -L big -a -L node_modules && touch node_modules/.cache && mkdir big/mark"
    study = make_study(
        tmp_path / "s", {"edit": "a", "command": {"setup": setup, "run": run}}, {"a": ""}
    )
    assert nightloop_json(study, "check", "--attempts", 3)["passes"] == 3
    write(
        study, {"program.md": (study / "program.md").read_text().replace("mkdir big/mark", "true")}
    )
    nightloop(study, "check", "--attempts", 3)
    assert len((tmp_path / "setups").read_text()) == 3 + 1


def test_a_champions_setup_that_fails_once_is_tried_again(tmp_path):
    command = {"setup": f"! mkdir {tmp_path}/blip", "run": "true"}
    study = make_study(tmp_path / "s", {"edit": "a", "command": command}, {"a": ""})
    assert nightloop_json(study, "check", status=1)["passes"] == 9


@pytest.mark.slow
def test_an_ignored_folder_is_lent_when_the_study_asks(tmp_path):
    files = {"a": "", ".gitignore": "node_modules\n", "node_modules/tool": "true"}
    run = "test -L node_modules && . node_modules/tool || { echo tool not found; exit 1; }"
    make_study(tmp_path, {"edit": "a", "command": {"run": run}}, files)
    assert "`link: node_modules`" in nightloop(tmp_path, "check", status=1).stdout
    program = (tmp_path / "program.md").read_text()
    write(tmp_path, {"program.md": program.replace("command:", "command:\n  link: modules")})
    assert "modules to link" in nightloop(tmp_path, "check", status=2).stderr
    write(tmp_path, {"program.md": program.replace("command:", "command:\n  link: node_modules/")})
    assert nightloop_json(tmp_path, "check")["passes"] == 10
    assert (tmp_path / "node_modules/tool").exists()
    (tmp_path / "node_modules/mine").symlink_to("..")
    assert "in place of the edit" in nightloop(tmp_path, "check", status=2).stderr


def test_a_certificate_gives_the_gain_and_other_metrics_are_shown(tmp_path):
    run = "echo METRIC n=$(($(cat n.txt) * 100 + NIGHTLOOP_SEED % 5)); echo METRIC kb=$(cat n.txt)"
    study = number_study(tmp_path, command={"run": run, **METRIC}, goal={"value": 300}, attempts=9)
    summary = nightloop_json(study, "run", "--coder", "command:echo 3 >n.txt", "--seed", 1)
    row = nightloop_json(study, "log")[1]
    gain = row["certificate"]["gain"]
    assert 200 / 104 <= gain["interval"][0] < gain["interval"][1] <= 2
    assert {new - old for new, old in gain["pairs"]} == {200} and len(gain["pairs"]) == 12
    assert (row["metrics"], summary["attempts"]) == ({"kb": 3}, 9 + 12 + 9 + 7 + 24)
    said = " ".join(git(study, "log", "nightloop/s").split())
    assert "The gain over the baseline is 19" in said and "Also: kb 3" in said


def test_the_interval_is_the_widest_that_a_sign_test_allows():
    command = Command(run="x", metric="n", direction="lower")
    pairs = [(Outcome(0, "pass", value=-n), Outcome(0, "pass", value=0)) for n in range(1, 13)]
    assert gain_of(pairs, command, False).interval == (3, 10)
    assert gain_of(pairs[:6], command, False).interval == (1, 6)
    assert gain_of(pairs[:5], command, False) is None


def test_init_writes_instructions_for_an_agent_and_keeps_the_users(tmp_path):
    nightloop(tmp_path, "init", "--command", "true", "--agents")
    assert "nightloop try -m" in (tmp_path / "AGENTS.md").read_text()
    write(tmp_path, {"AGENTS.md": "Mine"})
    assert nightloop_json(tmp_path, "init", "--agents") == {"files": ["NIGHTLOOP.md"]}
    assert (tmp_path / "AGENTS.md").read_text() == "Mine"


def test_a_failure_is_named_by_its_cause_and_not_by_the_totals(tmp_path):
    run = "echo FAILED test_one; echo 1 failed in 0.1s; exit 1"
    make_study(tmp_path, {"edit": "a", "command": {"run": run}}, {"a": ""})
    assert "10 failed: exit status 1: FAILED test_" in nightloop(tmp_path, "check", status=1).stdout
