"""A certificate stands only for the files that it measured."""

import pytest
from checkouts import command, command_json, commit, commit_on_the_runs_branch, run, worktree_of
from scripted import certificates, records
from studies import git, number_study, values, write

from loop import api


@pytest.fixture
def certified(tmp_path):
    study = number_study(tmp_path / "s", goal={"value": 5}, read="notes.md")
    commit(study, {"helper.sh": "old", "notes.md": "Try five."})
    assert run(study, 5)[0].certified
    return study


@pytest.mark.parametrize("name", ["n.txt", "helper.sh", "new.txt"])
def test_a_commit_after_the_certificate_withdraws_it_everywhere(certified, tmp_path, name):
    study, changed = certified, f"{name} changed after"
    commit_on_the_runs_branch(study, {name: "0\n"})
    log = command("log", study).stdout
    assert log.startswith("Goal not reached")
    assert f"Certificate withdrawn: It was granted, but {changed}" in log
    assert not command_json("status", study)["certified"]
    assert changed in command("check", study, "--champion").stderr
    command("report", study, "--out", tmp_path / "report.html")
    assert changed in (tmp_path / "report.html").read_text()
    with pytest.raises(api.BadInput, match=changed):
        command("promote", study, "--branch", "won")
    if name == "n.txt":
        assert not command_json("promote", study, "--branch", "won", "--force")["certified"]
        assert "Not measured: the later change to n.txt" in git(study, "log", "-1", "won")

    summary, said = run(study)
    assert changed in said
    assert values(study)[-1] == ("baseline", 0 if name == "n.txt" else 5)
    assert summary.certified == (name != "n.txt")
    if summary.certified:
        assert certificates(study)[-1]["seal"] == records(study)[-1]["seal"]
        assert certificates(study)[-1]["seal"] != certificates(study)[0]["seal"]


def test_a_certificate_outlasts_new_prose_and_a_change_that_was_undone(certified):
    commit_on_the_runs_branch(certified, {"n.txt": "0\n"})
    commit_on_the_runs_branch(certified, {"n.txt": "5\n"})
    write(certified, {"notes.md": "Try six."})
    summary, said = run(certified)
    assert "took in the edited" in said
    assert summary.certified
    assert command("log", certified).stdout.startswith("Goal reached")
    assert len(records(certified)) == 2


def test_a_promoted_commit_says_how_it_differs_from_what_was_certified(tmp_path):
    study = number_study(tmp_path, goal={"value": 5}, edit="*.txt")
    run(study, 5)
    commit(study, {"helper.sh": "new"})
    assert command_json("promote", study, "--branch", "a")["certified"]
    assert "measured with another version of helper.sh" in git(study, "log", "-1", "a")
    commit(study, {"mine.txt": "new"})
    assert not command_json("promote", study, "--branch", "b")["certified"]


@pytest.mark.parametrize("other_files", [0, 400])  # with many, the system tells of changes
def test_an_edit_to_the_runs_worktree_is_undone_and_wins_nothing(tmp_path, other_files):
    study = number_study(tmp_path, goal={"value": 9})
    commit(study, {"data/0": "", **{f"data/{n}": "" for n in range(other_files)}})
    cheats = iter([{"measure.sh": "echo METRIC n=9"}])
    summary, said = run(
        study, 2, 2, before_turn=lambda: write(worktree_of(study), next(cheats, {}))
    )
    assert "It changed measure.sh in the run's own worktree" in said
    assert values(study) == [("baseline", 1), ("invalid", None), ("keep", 2)]
    assert not summary.certified


def test_attempts_during_which_the_worktree_changed_do_not_count(tmp_path):
    study = number_study(tmp_path, goal={"value": 1})
    attempts = []

    class Meddling:
        def attempt(self, files, seed):
            attempts.append(seed)
            if len(attempts) == 4:  # in the certificate
                write(worktree_of(study), {"measure.sh": "echo METRIC n=9"})
            return api.Result(value=1)

    program = study / "program.md"
    program.write_text(program.read_text().replace("  run: sh measure.sh\n", ""))
    summary, said = run(study, task=Meddling())
    assert "something changed measure.sh in the run's worktree" in said
    assert not summary.certified
    assert certificates(study) == []
    spoiled = len(attempts)
    assert run(study, task=Meddling())[0].certified
    assert len(certificates(study)[0]["outcomes"]) == len(attempts) - spoiled
