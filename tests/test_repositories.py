"""A run works in any repository, and changes nothing of the user's."""

import shutil
import subprocess

import pytest
from checkouts import commit, run, users_bytes, worktree_of
from studies import (
    NIGHTLOOP,
    git,
    nightloop,
    nightloop_json,
    number_study,
    slow_after,
    values,
    write,
)

from loop import api

CODER = "command:test ! -e .env -a ! -e ignored && echo 4 >n.txt"


def awkward(repository):
    for hook in ("reference-transaction", "post-checkout", "pre-commit", "post-index-change"):
        write(repository, {f".git/hooks/{hook}": "#!/bin/sh\ntouch $0.ran; exit 1\n"})
        (repository / ".git/hooks" / hook).chmod(0o755)
    settings = {
        "commit.gpgsign": "true",
        "gpg.program": "false",
        "user.useConfigOnly": "true",
        "core.autocrlf": "true",
        "core.safecrlf": "true",
        "index.version": "4",
        "log.follow": "true",
        "grep.patternType": "fixed",
    }
    for name, value in settings.items():
        git(repository, "config", name, value)


@pytest.mark.parametrize("kind", slow_after(1, ["no commits", "linked worktree", "in a hook"]))
def test_the_users_files_index_and_branches_stay_byte_for_byte(tmp_path, monkeypatch, kind):
    repository = checkout = tmp_path / "my répo"
    study = number_study(repository / "sub dir é", commit=False)
    (study / ".git").rename(repository / ".git")
    if kind != "no commits":
        git(repository, "add", "-A")
        git(repository, "commit", "-qm", "Start")
    if kind == "linked worktree":
        git(repository, "worktree", "add", "-q", "-b", "side", checkout := tmp_path / "linked ü")
        study = checkout / study.name
    write(study, {".gitignore": "ignored\n", "ignored": "x", ".env": "A=1", "n.txt": "2\n"})
    git(study, "add", "n.txt")
    write(study, {"n.txt": "3\n", "untracked ñ": ""})
    awkward(repository)
    before = users_bytes(tmp_path)
    with monkeypatch.context() as patch:
        if kind == "in a hook":
            patch.setenv("GIT_DIR", str(repository / ".git"))
            patch.setenv("GIT_INDEX_FILE", str(repository / ".git/index"))
        nightloop(study, "run", "--coder", CODER, "--experiments", 1)
        nightloop(study, "run", "--coder", CODER.replace("4", "5"), "--experiments", 2)
    assert users_bytes(tmp_path) == before
    assert [row["value"] for row in nightloop_json(study, "log")] == [3, 4, 5]
    listed = set(
        git(study, "-c", "core.quotePath=0", "ls-tree", "--name-only", "nightloop/s").split("\n")
    )
    assert listed & {"untracked ñ", ".env", "ignored"} == {"untracked ñ"}


def test_a_branch_that_is_in_the_way_is_named_before_anything_is_measured(tmp_path):
    git(number_study(tmp_path), "branch", "nightloop")
    assert "git branch -m" in nightloop(tmp_path, "run", "--coder", CODER, status=2).stderr


def test_a_submodule_that_git_would_recurse_into_is_left_alone(tmp_path):
    study, part = number_study(tmp_path / "s"), number_study(tmp_path / "part")
    git(study, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(part), "part")
    git(study, "commit", "-qm", "Add a part")
    git(study, "config", "submodule.recurse", "true")
    assert nightloop_json(study, "run", "--coder", CODER, "--experiments", 1)["kept"] == 1


@pytest.mark.parametrize("loss", ["worktree", "state folder", "pointer to git"])
def test_a_run_that_loses_its_folders_stops_and_leaves_staged_work_alone(tmp_path, loss):
    study = number_study(tmp_path)
    write(study, {"app.py": "staged"})
    git(study, "add", "app.py")
    write(study, {"app.py": "not staged"})
    before, turns = users_bytes(study), iter([False, True])
    lose = {
        "worktree": lambda: git(study, "worktree", "remove", "--force", worktree_of(study)),
        "state folder": lambda: shutil.rmtree(study / ".git/nightloop"),
        "pointer to git": lambda: (worktree_of(study) / ".git").unlink(),
    }[loss]
    summary, said = run(study, 2, 3, before_turn=lambda: next(turns, False) and lose())
    assert summary.stop_reason == "environment"
    assert "the run's worktree was removed" in said
    assert users_bytes(study) == before
    run(study, 4)
    assert values(study)[-1] == ("keep", 4)


def test_a_coders_git_finds_no_repository_above_its_folder(tmp_path, monkeypatch):
    study = number_study(tmp_path)
    commit(study, {".gitignore": "tmp/\n"})
    (study / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(study / "tmp"))
    before = users_bytes(study)
    coder = "command:echo 2 >n.txt; git add --force n.txt; true"
    assert nightloop_json(study, "run", "--coder", coder, "--experiments", 1)["kept"] == 1
    assert users_bytes(study) == before


def test_a_commit_to_the_branch_during_the_run_is_never_overwritten(tmp_path):
    study, theirs = number_study(tmp_path), []

    def commit_there():
        made = git(study, "commit-tree", "-m", "Mine", "-p", "nightloop/s", "nightloop/s^{tree}")
        git(study, "update-ref", "refs/heads/nightloop/s", made)
        theirs.append(made)

    assert "was moved or deleted during the run" in run(study, 2, before_turn=commit_there)[1]
    assert [git(study, "rev-parse", "nightloop/s")] == theirs


def test_a_night_whose_reader_has_gone_records_its_stop_and_notifies(tmp_path):
    study = number_study(tmp_path / "s", notify=f"cat >{tmp_path}/told")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [*NIGHTLOOP, "run", "--coder", CODER, "--experiments", "1"]
    with subprocess.Popen(command, cwd=study, **pipes) as night:
        night.stdout.close()
    assert night.returncode == 0
    assert "limits.experiments (1) is reached" in (tmp_path / "told").read_text()
    assert git(study, "ls-tree", "nightloop/s", "experiments/s/stops/0001.json")


@pytest.mark.parametrize("folder", [".", "sub"])
def test_a_patch_adds_and_deletes_empty_files(tmp_path, folder):
    study = number_study(tmp_path / folder, commit=False, edit="*.txt")
    (study / ".git").rename(tmp_path / ".git")
    commit(study, {"old.txt": ""})
    api.run(study, coder="command:echo 2 >n.txt; mv old.txt new.txt", experiments=1)
    patch = git(study, "show", "nightloop/s:./experiments/s/0001/change.patch")
    subprocess.run(["git", "apply"], input=f"{patch}\n", text=True, cwd=study, check=True)
    assert {f.name: f.read_text() for f in study.glob("*.txt")} == {"n.txt": "2\n", "new.txt": ""}
