"""What a run does when the study changes under it."""

from pathlib import Path

import pytest
from studies import git, make_study, nightloop, nightloop_json, number_study, values, write

FEWEST_FILES = {"run": "sh count.sh", "metric": "n", "direction": "lower"}


def test_a_new_baseline_that_was_cut_short_leaves_no_trace(tmp_path):
    study = number_study(tmp_path)
    nightloop(study, "run", "--coder", "command:true", "--experiments", 0)
    write(study, {"measure.sh": "kill $(cat $RUN_STATE/pid); sleep 5; echo METRIC n=100"})
    write(study, {".env": f"RUN_STATE={study}/.git/nightloop/s"})
    assert nightloop_json(study, "run", "--coder", "command:true")["stop_reason"] == "interrupted"
    git(study, "restore", "measure.sh")
    nightloop(study, "run", "--coder", "command:echo 1.0 >n.txt", "--experiments", 1)
    assert values(study) == [("baseline", 1), ("revert", 1)]


def test_a_new_baseline_keeps_what_was_won(tmp_path):
    files = {"src/a": "", "src/b": "", "count.sh": "echo METRIC n=$(ls src | wc -l)"}
    study = make_study(tmp_path, {"edit": "src/**", "attempts": 1, "command": FEWEST_FILES}, files)
    run = "run", "--coder", "command:rm src/b; echo won >src/a", "--experiments", 1
    nightloop(study, *run)
    program = study / "program.md"
    program.write_text(program.read_text().replace("src/**", "other"))
    nightloop(study, *run)
    assert values(study) == [("baseline", 2), ("keep", 1), ("baseline", 1)]
    assert git(study, "show", "nightloop/s:src/a") == "won"


def test_new_reading_is_taken_in_and_a_changed_helper_is_pointed_out(tmp_path):
    study = number_study(tmp_path, read="notes/*")
    write(study, {"helper.sh": "old"})
    nightloop(study, "brief")
    write(study, {"helper.sh": "new", "notes/a": "Try eleven."})
    ran = nightloop(study, "brief")
    assert "Try eleven." in ran.stdout
    assert "keeps its own copy of helper.sh, which" in ran.stderr


@pytest.mark.slow
def test_an_edit_to_an_earlier_champion_cannot_undo_a_win(tmp_path):
    study = number_study(tmp_path)
    old = Path(nightloop_json(study, "brief")["folder"])
    write(old, {"n.txt": "7\n"})
    nightloop(study, "run", "--coder", "command:echo 5 >n.txt", "--experiments", 1)
    assert "champion has changed" in nightloop(study, "try", "-m", "Late", status=2).stderr
    new = Path(nightloop_json(study, "brief")["folder"])
    assert [(folder / "n.txt").read_text() for folder in (old, new)] == ["7\n", "5\n"]


def test_an_agents_leftovers_are_no_part_of_its_edit_and_a_merge_loses_nothing(tmp_path):
    study = number_study(tmp_path, commit=False)
    write(study, {".gitignore": "*.log\n", "web/.env": "PUBLIC=1"})
    git(study, "add", "-A")
    git(study, "commit", "-qm", "Start")
    litter = "mkdir .claude; touch out.log .claude/x; rm -r .nightloop"
    agent = f"test ! -e web/.env && echo 5 >n.txt; {litter}"
    nightloop(study, "run", "--coder", f"command:{agent}", "--experiments", 1)
    assert (
        git(study, "diff", "--name-only", "main", "nightloop/s", "--", ":!experiments") == "n.txt"
    )
