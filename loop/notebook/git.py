"""Runs git so that the user's settings cannot interfere, and git cannot pick its repository."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from loop.errors import EnvironmentFailure
from loop.system import reaper
from loop.system.processes import GIT_REDIRECTS

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",  # it would write beside the user's index, and expire its parts
    "core.safecrlf": "false",
    "submodule.recurse": "false",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "log.follow": "false",
    "grep.patternType": "basic",
    # Large files are streamed, and only a part of a pack is in memory at once.
    "core.bigFileThreshold": "16m",
    "core.packedGitWindowSize": "8m",
    "core.packedGitLimit": "32m",
}
AUTHOR = "Nightloop", "nightloop@localhost"
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in zip(("NAME", "EMAIL"), AUTHOR, strict=True)
}
_SECONDS = 600  # a filter, such as Git LFS, can wait for ever

# What a tree holds at a path: its mode, a space, and the id of its object.
TreeEntry = str
FILE, SCRIPT, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class GitFailure(EnvironmentFailure):
    pass


@dataclass(frozen=True)
class Git:
    """One repository. Paths are from `top`, and there is no index unless one is given."""

    git_dir: Path
    top: Path
    index: Path | None = None

    @classmethod
    def holding(cls, folder: Path) -> "Git | None":
        """The only place where git searches for a repository."""
        try:
            top = _text(_run(folder, ("rev-parse", "--show-toplevel"), b"", {}))
            git_dir = _text(_run(folder, ("rev-parse", "--absolute-git-dir"), b"", {}))
        except GitFailure as failure:
            if "dubious ownership" in str(failure):
                raise
            return None
        return cls(Path(git_dir), Path(top))

    def prefix_of(self, folder: Path) -> str:
        places = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.top)}
        return _text(_run(folder, ("rev-parse", "--show-prefix"), b"", places))

    def with_users_index(self) -> "Git":
        """For commands that only read it."""
        return replace(self, index=self.git_dir / "index")

    def output(self, *args: str, stdin: str | bytes = b"") -> bytes:
        places = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.top),
            "GIT_INDEX_FILE": str(self.index or self.git_dir / "nightloop-has-no-index"),
        }
        return _run(self.top, args, os.fsencode(stdin), places)

    def __call__(self, *args: str, stdin: str | bytes = b"") -> str:
        return _text(self.output(*args, stdin=stdin))

    def items(self, *args: str, stdin: str | bytes = b"") -> list[str]:
        """For a command given `-z`."""
        return [item for item in self(*args, stdin=stdin).split("\0") if item]

    def commit_of(self, ref: str) -> str | None:
        try:
            return self("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        except GitFailure:
            return None

    def entries(self, commit: str, *under: str) -> dict[str, TreeEntry]:
        listing = self.items("ls-tree", "-r", "-z", commit, "--", *(path or "." for path in under))
        rows = (row.partition("\t") for row in listing)
        return {path: f"{head[:6]} {head.rpartition(' ')[2]}" for head, _, path in rows}


def mode_of(entry: TreeEntry | None) -> str:
    return (entry or "")[:6]


def id_of(entry: TreeEntry) -> str:
    return entry[7:]


def top_of(path: Path) -> Path | None:
    """The root of the checkout that holds this path, which need not exist yet."""
    git = Git.holding(next(place for place in (path, *path.parents) if place.is_dir()))
    return git.top if git else None


def is_repository(folder: Path) -> bool:
    return Git.holding(folder) is not None


def create_repository(folder: Path, first_commit: str | None = None) -> None:
    _run(folder, ("init", "--quiet", "--initial-branch=main"), b"", {})
    if first_commit:
        git_dir = folder.resolve() / ".git"
        git = Git(git_dir, git_dir.parent, git_dir / "index")
        git("add", "--all")
        git("commit", "--quiet", "--no-gpg-sign", "-m", first_commit)


def _text(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def _run(folder: Path, args: tuple[str, ...], stdin: bytes, env: dict[str, str]) -> bytes:
    try:
        import git
    except ImportError:
        raise EnvironmentFailure("git was not found on PATH. Install it") from None
    for name in GIT_REDIRECTS:
        os.environ.pop(name, None)
    settings = (word for name, value in _SETTINGS.items() for word in ("-c", f"{name}={value}"))
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        started = git.Git("/").execute(
            # With -C, since GitPython takes this process's folder in place of one that is gone.
            ["git", "-C", str(folder.absolute()), *settings, "--literal-pathspecs", *args],
            istream=given,
            env=_IDENTITY | reaper.MARK | env,
            as_process=True,
            start_new_session=True,  # so that Ctrl-C does not end it between a lock and its release
        )
    assert started.proc
    verb = next(arg for arg in args if not (arg.startswith("-") or "=" in arg))
    try:
        output, said = started.proc.communicate(timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise GitFailure(f"git {verb} did not finish in {_SECONDS} s in {folder}") from None
    if started.proc.returncode:
        raise GitFailure(f"git {verb} failed in {folder}: {os.fsdecode(said).strip()}")
    return bytes(output)
