"""Promoting a command study."""

import pytest
from studies import git, nightloop, nightloop_json, number_study, write

CODER = "command:echo 5 >n.txt; rm old.txt; printf '#!/bin/sh\\n' >new.txt"


@pytest.mark.slow
def test_just_the_winning_files_are_carried_over(tmp_path):
    study = number_study(tmp_path / "s", edit="*.txt", goal={"value": 5})
    write(study, {"old.txt": "old\n", "same.txt": "same\n"})
    git(study, "add", "-A")
    git(study, "commit", "-qm", "Add more")
    nightloop(study, "run", "--coder", CODER)
    nightloop(study, "promote", "--to", tmp_path / "out")
    assert sorted(f.name for f in (tmp_path / "out").iterdir()) == ["n.txt", "new.txt", "same.txt"]
    assert "n.txt would be overwritten" in nightloop(study, "promote", "--to", ".", status=2).stderr

    write(study, {"same.txt": "mine\n"})
    git(study, "commit", "-qam", "Go on working")
    assert not nightloop_json(study, "promote", "--branch", "pr")["certified"]  # with same.txt
    changed = git(study, "diff", "--name-status", "--no-renames", "main", "pr").split()
    assert changed == ["M", "n.txt", "A", "new.txt", "D", "old.txt"]
    assert git(study, "ls-tree", "pr", "new.txt").startswith("100755")
    assert "show a median of 5" in git(study, "log", "-1", "pr")
    assert git(study, "status", "--porcelain") == ""

    write(study, {"n.txt": "2\n"})
    git(study, "commit", "-qam", "Change the same file")
    assert "since the night began" in nightloop(study, "promote", "--branch", "b", status=2).stderr
    write(study, {"measure.sh": "echo METRIC n=0"})
    assert "since changed" in nightloop(study, "promote", "--to", "x", status=2).stderr


def test_a_certificate_covers_neither_later_edits_nor_a_higher_goal(tmp_path):
    study = number_study(tmp_path / "s", goal={"value": 5})
    nightloop(study, "run", "--coder", "command:echo 5 >n.txt")
    git(study, "merge", "-q", "nightloop/s")
    git(study, "branch", "-qd", "nightloop/s")
    write(study, {"n.txt": "0\n"})
    git(study, "commit", "-qam", "Spoil it")
    nightloop(study, "promote", "--to", tmp_path / "out")
    assert (tmp_path / "out/n.txt").read_text() == "5\n"
    write(study, {"program.md": (study / "program.md").read_text().replace("5", "9")})
    assert "only for less" in nightloop(study, "promote", "--to", "x", status=2).stderr
