"""Runs a command in a fresh copy of a version, and notes what it did there."""

import os
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from loop.records import Files, digest
from loop.study.settings import Command
from loop.system import reaper
from loop.system.files import changes_between, read_files
from loop.system.processes import Finished
from loop.tasks.command.confined import StudyShell
from loop.tasks.command.workspace import SetupFailed, Workspaces

_LONG_AGO = 10**9  # a time of last access, in nanoseconds, that any read replaces


@dataclass(frozen=True)
class StudyFiles:
    folder: Path
    start: Files  # the editable ones, as the task found them
    fixed: Sequence[str]
    watched: Files  # fixed ones that no run should change
    links: Mapping[str, Path]


@dataclass(frozen=True)
class CommandRun:
    finished: Finished
    seconds: float = 0
    setup_failed: bool = False
    rewritten: frozenset[str] = frozenset()  # of the watched files


class CommandRunner:
    def __init__(self, command: Command, shell: StudyShell, study: StudyFiles) -> None:
        self._command, self.shell, self._study = command, shell, study
        setup = self._setup if command.setup else None
        self._open_workspaces = partial(Workspaces, study.folder, study.fixed, study.links, setup)
        self._workspaces = self._open_workspaces()
        self._opened: dict[str, set[str]] = defaultdict(set)  # by version
        self._current, self._alone = threading.local(), threading.Lock()
        self._setups_daemons: dict[str, str] = {}  # the version behind each mark
        self._leaves_daemons = False

    def run(
        self, command: str, files: Files, seed: int, replaced: Files | None = None
    ) -> CommandRun:
        """`replaced` are fixed files as this one run is to see them."""
        self._current.files = files
        # A daemon would serve the attempts beside its own.
        with self._alone if self._leaves_daemons else nullcontext():
            self._end_other_versions_daemons(digest(files))
            try:
                with self._workspaces.folders(files) as folders:
                    for path, data in (replaced or {}).items():
                        _replace(folders[0] / path, data)
                    return self._run_in(folders, command, files, seed)
            except SetupFailed as failed:
                return CommandRun(failed.finished, setup_failed=True)

    def opened(self, files: Files) -> set[str]:
        """Of the files in which this version differs from the start, those that a run has read."""
        return self._opened[digest(files)]

    @property
    def sees_reads(self) -> bool:
        return any([*self._opened.values()])

    def close(self) -> None:
        self._workspaces.close()
        self.shell.close()

    def _run_in(self, folders: list[Path], command: str, files: Files, seed: int) -> CommandRun:
        folder, watched, mark = folders[0], self._study.watched, secrets.token_hex(4)
        before, env = _modified(folder, watched), {"NIGHTLOOP_SEED": str(seed), **reaper.mark(mark)}
        with self._noting_reads(folder, files):
            started = time.monotonic()
            finished = self.shell.run(command, folders, self._command.timeout, **env)
            seconds = round(time.monotonic() - started, 3)
        if reaper.has_survivors(mark):
            self._leaves_daemons = True
            reaper.end_marked(mark)
        after = _modified(folder, watched)
        kept = read_files(folder, (path for path in after if after[path] == before.get(path)))
        return CommandRun(finished, seconds, rewritten=frozenset(changes_between(watched, kept)))

    def _setup(self, folder: Path) -> Finished:
        files, mark, command = self._current.files, secrets.token_hex(4), self._command
        with self._noting_reads(folder, files):
            env = reaper.mark(mark)
            finished = self.shell.set_up(str(command.setup), folder, command.setup_timeout, **env)
        if reaper.has_survivors(mark):  # the attempts may need them, as they would a database
            self._leaves_daemons, self._setups_daemons[mark] = True, digest(files)
        return finished

    def _end_other_versions_daemons(self, version: str) -> None:
        if {*self._setups_daemons.values()} - {version}:
            while self._setups_daemons:
                reaper.end_marked(self._setups_daemons.popitem()[0])
            self._workspaces.close()  # each version's setup must start its own again
            self._workspaces = self._open_workspaces()

    @contextmanager
    def _noting_reads(self, folder: Path, files: Files) -> Iterator[None]:
        """By the time of last access. A disk that keeps none shows no reads."""
        edited = files.keys() & changes_between(self._study.start, files)
        for file in (folder / path for path in edited):
            with suppress(OSError):
                os.utime(file, ns=(_LONG_AGO, file.lstat().st_mtime_ns), follow_symlinks=False)
        yield
        for path in edited:
            with suppress(OSError):
                if (folder / path).lstat().st_atime_ns != _LONG_AGO:
                    self.opened(files).add(path)


def _modified(folder: Path, paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    """It shows a file that was changed and then put back."""
    found = {}
    for path in paths:
        with suppress(OSError):
            status = (folder / path).lstat()
            found[path] = status.st_mtime_ns, status.st_size
    return found


def _replace(file: Path, data: bytes) -> None:
    """With a new file, since the old one may be a link to one that others share."""
    with suppress(FileNotFoundError):
        mode = file.stat().st_mode
        file.unlink()
        file.write_bytes(data)
        file.chmod(mode)
