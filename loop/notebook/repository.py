"""The git repository around a study, driven so that the user's own settings cannot interfere."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import BinaryIO

from loop.errors import BadInput, EnvironmentFailure
from loop.study.program import Study
from loop.system import reaper
from loop.system.files import write_files

_SETTINGS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.quotePath=false"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.safecrlf=false"),
    *("-c", "submodule.recurse=false"),
    *("-c", "i18n.commitEncoding=UTF-8"),
    *("-c", "log.showSignature=false"),
    "--literal-pathspecs",
)
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Nightloop"), ("EMAIL", "nightloop@localhost"))
}
# A hook or an alias sets these, and they would send the run's writes to the user's own index.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SECONDS = 600  # a filter, such as Git LFS, can wait for ever


class GitFailure(EnvironmentFailure):
    pass


def git_bytes(folder: Path, *args: str, stdin: BinaryIO | None = None, **env: str) -> bytes:
    try:
        from git import Git
    except ImportError:
        raise EnvironmentFailure("git was not found on PATH. Install it") from None
    for name in _REDIRECTS:
        os.environ.pop(name, None)
    # In a session of its own, so that Ctrl-C does not end it between a lock and its release.
    started = Git(folder).execute(
        ["git", *_SETTINGS, *args],
        istream=stdin,
        env=_IDENTITY | reaper.MARK | env,
        as_process=True,
        start_new_session=True,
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


def git(folder: Path, *args: str, stdin: BinaryIO | None = None, **env: str) -> str:
    return os.fsdecode(git_bytes(folder, *args, stdin=stdin, **env)).removesuffix("\n")


def git_list(folder: Path, *args: str) -> list[str]:
    """For a command given `-z`."""
    return [item for item in git(folder, *args).split("\0") if item]


def is_repository(folder: Path) -> bool:
    try:
        return git(folder, "rev-parse", "--is-inside-work-tree") == "true"
    except GitFailure as failure:
        if "dubious ownership" in str(failure):
            raise
        return False


def top_of(path: Path) -> Path | None:
    """The root of the checkout that holds this path, which need not exist yet."""
    folder = next(place for place in (path, *path.parents) if place.is_dir())
    return Path(git(folder, "rev-parse", "--show-toplevel")) if is_repository(folder) else None


def create_repository(folder: Path, first_commit: str | None = None) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    if first_commit:
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--no-gpg-sign", "-m", first_commit)


class Repository:
    """Paths given to it and returned by it are relative to the study."""

    def __init__(self, study: Study) -> None:
        folder, self.is_private = study.folder, study.is_private
        if not is_repository(folder):
            raise BadInput(f"{folder} is not in a git repository. Run `git init` there first")
        self.folder = folder
        self.prefix = git(folder, "rev-parse", "--show-prefix")
        self.git_dir = (folder / git(folder, "rev-parse", "--git-common-dir")).resolve()

    def commit_of(self, ref: str) -> str | None:
        try:
            return git(self.folder, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        except GitFailure:
            return None

    def working_paths(self) -> list[str]:
        """The study's files as they stand, committed or not; never .env or an ignored file."""
        paths = git_list(
            self.folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
        )
        return [
            path
            for path in sorted(set(paths))
            if not self.is_private(path)
            and ((self.folder / path).is_file() or (self.folder / path).is_symlink())
        ]

    def uncommitted(self) -> set[str]:
        """The study's files that differ from HEAD's. It reads the index, and never refreshes it."""
        if not self.commit_of("HEAD"):
            return set(self.working_paths())
        changed = "diff-index", "-z", "--name-only", "--relative", "HEAD"
        new = "ls-files", "-z", "--others", "--exclude-standard"
        return {*git_list(self.folder, *changed), *git_list(self.folder, *new)}

    def paths_at(self, commit: str, under: str = ".") -> list[str]:
        return git_list(self.folder, "ls-tree", "-r", "-z", "--name-only", commit, "--", under)

    def read_at(self, commit: str, paths: list[str]) -> dict[str, bytes]:
        """Reads any number of files with one process."""
        with as_input("".join(f"{commit}:./{path}\n" for path in paths)) as names:
            output = git_bytes(self.folder, "cat-file", "--batch", stdin=names)
        files, start = {}, 0
        for path in paths:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1].isdigit():
                size = int(header[-1])
                files[path], start = output[start : start + size], start + size + 1
        return files

    def export(self, commit: str, target: Path) -> list[str]:
        """Writes the study as a commit has it, and returns its paths."""
        modes = modes_at(self.folder, commit)
        files = self.read_at(
            commit, [p for p, m in modes.items() if m != "160000" and not self.is_private(p)]
        )
        write_files(target, files)
        for path, data in files.items():
            if modes[path] == "100755":
                (target / path).chmod(0o755)
            elif modes[path] == "120000":
                (target / path).unlink()
                (target / path).symlink_to(os.fsdecode(data))
        return list(files)

    def last_commits(self, commit: str, under: str) -> dict[str, str]:
        """The commit that last wrote each file under a folder."""
        log = ("log", "--format=%x00%H", "--name-only", "--relative", "--no-renames", commit)
        commits: dict[str, str] = {}
        for entry in git_list(self.folder, *log, "--", under):
            written_by, *paths = entry.splitlines()
            for path in paths:
                commits.setdefault(path, written_by)
        return commits


def modes_at(folder: Path, commit: str) -> dict[str, str]:
    """Git's mode for each file under the folder."""
    listing = git_list(folder, "ls-tree", "-r", "-z", commit)
    return {entry.partition("\t")[2]: entry[:6] for entry in listing}


def as_input(text: str | bytes) -> BinaryIO:
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the caller closes it)
    file.write(os.fsencode(text))
    file.seek(0)
    return file
