"""The folders that a command runs in: one a version for `setup`, and a fresh one an attempt."""

import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from loop.records import Files, digest
from loop.system.copies import Copies
from loop.system.files import is_under, parents_of, read_files, remove
from loop.system.processes import Finished
from loop.system.watch import FolderWatch

_IDLE_VERSIONS = 3  # the champion, a candidate, and the baseline for a certificate
_MOST_FILES, _MOST_BYTES = 300, 20_000_000  # of a thing that is copied for each attempt
_CACHES = ("__pycache__", ".git")


class SetupFailed(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


class _Prepared:
    """A copy in which `setup` has just run."""

    def __init__(self, copy: FolderWatch) -> None:
        self._copy, self._made, self._lock = copy, copy.changed(), threading.Lock()
        self.folder, self._at_first = copy.folder, self._fingerprint()

    def is_spoiled(self) -> bool:
        """An attempt has written there, other than to installed libraries and caches."""
        return self._fingerprint() != self._at_first

    def share_with(self, folder: Path, edited: Collection[str]) -> None:
        """Gives a copy of the same version what `setup` made, and the `edited` files' times."""
        whole = os.listdir(self._copy.folder) if "" in self._made else ()  # noqa: PTH208
        for path in sorted({*whole, *self._made, *edited} - {""}):
            if path in edited and not self._made.isdisjoint(parents_of(path)):
                continue  # it came with its folder
            remove(folder, path)
            if os.path.lexists(source := self._copy.folder / path):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                is_own = self._copy.knows(path) or any(is_under(name, path) for name in edited)
                _share(source, folder / path, may_link=not is_own)

    def _fingerprint(self) -> set[tuple[Path, int, int]]:
        with self._lock:
            tops = [self._copy.folder / path for path in self._copy.changed()]
        found = set()
        for top in filter(_is_watched, tops):
            for path in (top, *(() if top.is_symlink() else _entries(top))):
                with suppress(FileNotFoundError):
                    status = path.lstat()
                    size, time = (0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns)
                    found.add((path, size, time))
        return found


@dataclass
class _Version:
    prepared: _Prepared | None = None
    copies: list[FolderWatch] = field(default_factory=list)  # that `setup` has run in
    lock: threading.Lock = field(default_factory=threading.Lock)
    was_prepared: bool = False
    failure: Finished | None = None
    users: int = 0


class Workspaces:
    def __init__(
        self,
        source: Path,
        fixed: Sequence[str],
        links: Mapping[str, Path],
        setup: Callable[[Path], Finished] | None,
    ) -> None:
        """`fixed` are the files of `source` that every version has beside the editable ones."""
        self._source, self._links, self._setup = source, links, setup
        self._copies = Copies(source, [p for p in fixed if not any(is_under(p, n) for n in links)])
        self._lock = threading.Lock()
        self._versions: dict[str, _Version] = {}  # the latest used last

    @contextmanager
    def folders(self, files: Files) -> Iterator[list[Path]]:
        """The attempt's own, and then any that it shares. Raises SetupFailed."""
        if self._setup is None:
            with self._copies.of(files) as copy:
                yield [self._with_links(copy.folder)]
            return
        with self._version(files) as version:
            with version.lock:
                prepared = version.prepared or self._prepare(version, files, self._setup)
            with self._copies.of(files) as copy:
                prepared.share_with(copy.folder, self._copies.edited)
                yield [copy.folder, prepared.folder]
            # What one attempt left there would make the next another experiment.
            if prepared.is_spoiled() and version.prepared is prepared:
                version.prepared = None

    def close(self) -> None:
        for version in self._versions.values():
            self._give_back(version)
        self._copies.close()

    def _prepare(
        self, version: _Version, files: Files, setup: Callable[[Path], Finished]
    ) -> _Prepared:
        if version.failure:
            raise SetupFailed(version.failure)
        if version.users == 1:
            self._give_back(version)
        version.copies.append(copy := self._copies.take(files))
        if (finished := setup(self._with_links(copy.folder))).status != 0:
            # A champion's may be the network's fault, and must not lose it every later race.
            is_sound = version.was_prepared or files == read_files(self._source, files)
            version.failure = None if is_sound else finished
            raise SetupFailed(finished)
        version.prepared, version.was_prepared = _Prepared(copy), True
        return version.prepared

    @contextmanager
    def _version(self, files: Files) -> Iterator[_Version]:
        key = digest(files)
        with self._lock:
            version = self._versions.pop(key, None) or _Version()
            self._versions[key] = version
            version.users += 1
        try:
            yield version
        finally:
            with self._lock:
                version.users -= 1
                idle = [key for key, version in self._versions.items() if not version.users]
                for key in idle[:-_IDLE_VERSIONS]:
                    self._give_back(self._versions.pop(key))

    def _give_back(self, version: _Version) -> None:
        while version.copies:
            self._copies.give_back(version.copies.pop())

    def _with_links(self, folder: Path) -> Path:
        for name, target in self._links.items():
            if not (folder / name).exists():  # an edit has made its own
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)
        return folder


def _share(source: Path, target: Path, may_link: bool = True) -> None:
    """Copies, but for the bulk of what `setup` made."""
    if may_link and _is_bulk(source):
        target.symlink_to(source)
    elif source.is_dir() and not source.is_symlink():
        target.mkdir()
        for inner in source.iterdir():
            _share(inner, target / inner.name)
    else:  # with its time, or `make` would build again what is up to date
        shutil.copy2(source, target, follow_symlinks=False)


def _is_bulk(source: Path) -> bool:
    if source.is_symlink():
        return False
    if not source.is_dir():
        return not source.is_file() or source.stat().st_size > _MOST_BYTES
    inside = [] if _holds_libraries(source) else list(islice(_entries(source), _MOST_FILES + 1))
    is_large = len(inside) > _MOST_FILES or sum(p.lstat().st_size for p in inside) > _MOST_BYTES
    return is_large or _holds_libraries(source)


def _holds_libraries(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def _is_watched(path: Path) -> bool:
    return path.name not in _CACHES and not _holds_libraries(path)


def _entries(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if _is_watched(Path(parent, name))]
        yield from (Path(parent, name) for name in (*folders, *names))
