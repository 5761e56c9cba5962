"""Tells what has changed in a folder, at a cost that follows the change where the system allows."""

import os
import posixpath
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from loop.system.files import parents_of

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _EVENTS = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    _EVENTS |= flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB

_FEW = 300  # files, which are quicker to look at than to watch
_SCANNING_SHARE = 0.02  # of the time. Only a scan sees a write that came through a hard link
_CLOCK_TICK = 20_000_000  # nanoseconds, within which two writes can get the same time


def a_moment_ago() -> int:
    """A time that no later write can give a file."""
    return time.time_ns() - _CLOCK_TICK


class FolderWatch:
    """Paths are relative to the folder, and "" is the folder itself."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder  # it may be renamed, if this is kept up to date
        self._files: dict[str, int] = {}
        self._folders: dict[str, int] = {}
        self._suspects: set[str] = set()
        self._watched: dict[int, str] = {}
        self._inotify: INotify | None = None
        began = time.monotonic()
        self.accept([""])
        self._plan_next_scan(began)
        if sys.platform == "linux" and len(self._files) > _FEW:
            with suppress(OSError):  # the user has too many already
                self._inotify = INotify()
            for path in self._folders:
                self._watch(path)

    def changed(self, scan: bool = False) -> set[str]:
        """What is not as it was accepted. A folder that is new or gone stands for all in it."""
        self._read_events()
        began = time.monotonic()
        scan = scan or not self._inotify or began > self._next_scan or self._differs("")
        found = {path for top in ([""] if scan else self._suspects) for path in self._compare(top)}
        if scan:
            self._plan_next_scan(began)
        self._suspects = found
        return {""} & found or {path for path in found if found.isdisjoint(parents_of(path))}

    def accept(self, paths: Iterable[str]) -> None:
        """Takes these files and folders as they are now."""
        latest, accepted = a_moment_ago(), set()
        for top in paths:
            for path in self._known_under(top):
                self._files.pop(path, None)
                self._folders.pop(path, None)
            for path in (*(p for p in parents_of(top) if p not in self._folders), *self._walk(top)):
                accepted.add(path)
                if (status := self._status(path)) and stat.S_ISDIR(status.st_mode):
                    self._folders[path] = _signature(status)
                    self._watch(path)
                elif status:
                    if status.st_mtime_ns > latest:
                        os.utime(self.folder / path, ns=(latest, latest), follow_symlinks=False)
                        status = os.lstat(self.folder / path)
                    self._files[path] = _signature(status)
        self._read_events()
        self._suspects -= accepted

    def knows(self, path: str) -> bool:
        return path in self._files or path in self._folders

    def files_under(self, top: str, accepted: bool = True) -> list[str]:
        """Those that are there now, and unless told otherwise those that were accepted."""
        known = (path for path in self._known_under(top) if accepted and path in self._files)
        present = (path for path in self._walk(top) if self._status(path))
        return sorted({*known, *(path for path in present if not self._is_folder(path))})

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None

    def _compare(self, top: str) -> Iterator[str]:
        if self._differs(top):
            yield top
        elif top in self._folders:
            seen = set(self._walk(top, known_only=True))
            yield from filter(self._differs, seen.union(self._known_under(top)))

    def _differs(self, path: str) -> bool:
        status = self._status(path)
        return (status and _signature(status)) != self._files.get(path, self._folders.get(path))

    def _known_under(self, top: str) -> list[str]:
        start = posixpath.join(top, "")
        known = (*self._folders, *self._files) if top in self._folders else ()
        return [top, *(path for path in known if path.startswith(start))]

    def _walk(self, top: str, known_only: bool = False) -> Iterator[str]:
        yield top
        if not self._is_folder(top) or (known_only and self._differs(top)):
            return
        self._watch(top)  # a folder that was made again can look like the one that was watched
        with suppress(OSError), os.scandir(self.folder / top) as entries:
            for entry in entries:
                path = f"{top}/{entry.name}" if top else entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                yield from self._walk(path, known_only) if is_folder else (path,)

    def _is_folder(self, path: str) -> bool:
        return bool((status := self._status(path)) and stat.S_ISDIR(status.st_mode))

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self.folder}/{path}")
        except OSError:
            return None

    def _watch(self, folder: str) -> None:
        if self._inotify:
            try:
                self._watched[self._inotify.add_watch(self.folder / folder, _EVENTS)] = folder
            except OSError:  # the system's limit, so every look is a scan from here on
                self.close()

    def _read_events(self) -> None:
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            if event.mask & flags.Q_OVERFLOW:
                self._next_scan = 0.0
            elif event.name and event.wd in self._watched:
                self._suspects.add(posixpath.join(self._watched[event.wd], event.name))

    def _plan_next_scan(self, began: float) -> None:
        self._next_scan = began + (time.monotonic() - began) / _SCANNING_SHARE


def _signature(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):
        return hash((status.st_mode, status.st_ino))
    return hash(
        (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    )
