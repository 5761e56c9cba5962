"""A run works in any repository, and changes nothing of the user's."""

import pytest
from studies import git, nightloop, nightloop_json, number_study, slow_after, write

CODER = "command:test ! -e .env -a ! -e ignored && echo 4 >n.txt"


def snapshot(top):
    """Every byte but for objects, and the run's own branch and state."""
    ours = ("/objects/", "/nightloop/")
    files = (p for p in top.rglob("*") if p.is_file() and not any(o in str(p) for o in ours))
    return {path: path.read_bytes() for path in files}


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
    before = snapshot(tmp_path)
    with monkeypatch.context() as patch:
        if kind == "in a hook":
            patch.setenv("GIT_DIR", str(repository / ".git"))
            patch.setenv("GIT_INDEX_FILE", str(repository / ".git/index"))
        nightloop(study, "run", "--coder", CODER, "--experiments", 1)
        nightloop(study, "run", "--coder", CODER.replace("4", "5"), "--experiments", 2)
    assert snapshot(tmp_path) == before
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
