"""The user's side of a repository, and nights that are quick enough to run by the dozen."""

import json
from pathlib import Path

from scripted import Edits
from studies import git, write
from typer.testing import CliRunner

from loop import api
from loop.cli import app


def users_bytes(top):
    """Every file and link but for git's objects, and the run's own branch and state."""
    ours = ("/objects/", "/nightloop/", "/lfs/")
    paths = (p for p in top.rglob("*") if not any(part in str(p) for part in ours))
    return {
        path: path.readlink() if path.is_symlink() else (path.read_bytes(), path.stat().st_mode)
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def commit(folder, files=None):
    write(folder, files or {})
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Go on working")


def commit_on_the_runs_branch(study, files):
    git(study, "switch", "-q", "nightloop/s")
    commit(study, files)
    git(study, "switch", "-q", "-")


def clone(source, target, *options):
    git(source, "clone", "-q", *options, source.as_uri(), str(target))
    return target


def add_submodule(repository, source, path):
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source), path)
    commit(repository)


def scramble(repository, pattern):
    """A filter that, like Git LFS, stores something other than the file."""
    git(repository, "config", "filter.scramble.clean", "tr 0-9 a-j")
    git(repository, "config", "filter.scramble.smudge", "tr a-j 0-9")
    write(repository, {".gitattributes": f"{pattern} filter=scramble\n"})


def run(study, *numbers, before_turn=lambda: None, **options):
    """Tries each number in n.txt. Gives the summary, and all that the run said."""
    coder, said = Edits("n.txt", *(f"{n}\n" for n in numbers), before_turn=before_turn), []
    summary = api.run(study, coder=coder, workers=1, seed=1, say=said.append, **options)
    return summary, "\n".join(said)


def command(verb, study, *args):
    """In this process, so a refusal is raised."""
    return CliRunner().invoke(app, [verb, *map(str, (study, *args))], catch_exceptions=False)


def command_json(verb, study, *args):
    return json.loads(command(verb, study, *args, "--json").stdout)


def champions_value(study):
    return command_json("check", study, "--champion", "--attempts", 1)["value"]


def worktree_of(study):
    listing = git(study, "worktree", "list", "--porcelain").split("\n\n")
    (entry,) = (entry for entry in listing if "branch refs/heads/nightloop/" in entry)
    return Path(entry.splitlines()[0].removeprefix("worktree "))
