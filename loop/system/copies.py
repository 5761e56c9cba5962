"""Scratch copies of a study. A used one is put right, which is quicker than making a new one."""

import os
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loop.records import Files
from loop.system import reaper
from loop.system.files import changes_between, copy_files, parents_of, remove, write_files
from loop.system.watch import FolderWatch, a_moment_ago


class Copies:
    def __init__(self, source: Path, fixed: Collection[str]) -> None:
        """`fixed` are the files of `source` that every version has beside the editable ones."""
        self._source, self._fixed = source, frozenset(fixed)
        self._scratch, self._lock = reaper.scratch(), threading.Lock()
        self._idle: list[FolderWatch] = []
        self._first: Files | None = None  # the version that every copy starts from
        # A build tool must see these as new each time, and all others as older than what it built.
        self.edited: frozenset[str] = frozenset()
        self._start_time = a_moment_ago()

    @contextmanager
    def of(self, files: Files) -> Iterator[FolderWatch]:
        copy = self.take(files)
        try:
            yield copy
        finally:
            self.give_back(copy)

    def take(self, files: Files) -> FolderWatch:
        """A folder that holds this version and nothing else, under a name that is new."""
        with self._lock:
            first = self._first = files if self._first is None else self._first
            edited = self.edited = self.edited.union(changes_between(first, files))
            used = self._idle.pop() if self._idle else None
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._scratch.name))
        copy = used and self._reuse(used, folder, first)
        if not copy:
            self._restore(folder, [*self._fixed, *first], first)
            copy = FolderWatch(folder)
        for path in edited - files.keys():
            remove(folder, path)
            with suppress(OSError):
                for parent in reversed(parents_of(path)):
                    (folder / parent).rmdir()
        self._write(folder, {path: files[path] for path in edited if path in files})
        return copy

    def give_back(self, copy: FolderWatch) -> None:
        with self._lock:
            self._idle.append(copy)

    def close(self) -> None:
        for copy in self._idle:
            copy.close()
        self._scratch.cleanup()

    def _reuse(self, copy: FolderWatch, folder: Path, first: Files) -> FolderWatch | None:
        # What cannot be removed, such as the files of a container's root user, spoils the copy.
        with suppress(OSError):
            if "" not in (changed := copy.changed()):
                for path in changed:
                    remove(copy.folder, path)
                paths = (path for top in changed for path in copy.files_under(top))
                self._restore(copy.folder, list(paths), first)
                copy.folder = copy.folder.replace(folder)
                copy.accept(changed)
                return copy
        copy.close()
        shutil.rmtree(copy.folder, ignore_errors=True)
        return None

    def _restore(self, folder: Path, paths: Collection[str], first: Files) -> None:
        copy_files(self._source, (path for path in paths if path in self._fixed), folder)
        self._write(folder, {path: first[path] for path in paths if path in first})
        self._backdate(folder, paths)

    def _backdate(self, folder: Path, paths: Iterable[str]) -> None:
        for path in paths:
            os.utime(f"{folder}/{path}", ns=(self._start_time,) * 2, follow_symlinks=False)

    def _write(self, folder: Path, files: Files) -> None:
        write_files(folder, files)
        for path in files:
            if (self._source / path).is_file():  # a script stays executable
                (folder / path).chmod((self._source / path).stat().st_mode | 0o200)
