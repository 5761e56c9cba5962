"""The folders that a command runs in: one a version for `setup`, and a fresh one an attempt."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from loop.records import Files, digest
from loop.system import reaper
from loop.system.files import copy_files, read_files, write_files
from loop.system.processes import Finished

_MOST_FILES, _MOST_BYTES = 300, 20_000_000  # of a thing that is copied for each attempt
_CACHES = ("__pycache__", ".git")


def _holds_libraries(folder: Path) -> bool:
    return folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()


def _entries(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            n for n in folders if n not in _CACHES and not _holds_libraries(Path(parent, n))
        ]
        yield from (Path(parent, name) for name in (*folders, *names))


def fingerprint(folder: Path) -> set[tuple[Path, int, int]]:
    """It changes when an attempt writes there, other than to installed libraries and caches."""
    found = set()
    for path in _entries(folder):
        try:
            status = path.lstat()
        except FileNotFoundError:  # an attempt is at work
            return set()
        found.add((path, *((0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns))))
    return found


def share(prepared: Path, target: Path, own: set[Path], place: Path = Path()) -> None:
    """Copies, but for the bulk of what `setup` made. `own` are the study's files and folders."""
    for source in (prepared / place).iterdir():
        path, is_folder = place / source.name, source.is_dir() and not source.is_symlink()
        if path not in own and _is_bulk(source):
            (target / path).symlink_to(source)
        elif is_folder:
            (target / path).mkdir()
            share(prepared, target, own, path)
        else:  # with its time, or `make` would build again what is up to date
            shutil.copy2(source, target / path, follow_symlinks=False)


def _is_bulk(source: Path) -> bool:
    if source.is_symlink():
        return False
    if not source.is_dir():
        return not source.is_file() or source.stat().st_size > _MOST_BYTES
    inside = [] if _holds_libraries(source) else list(islice(_entries(source), _MOST_FILES + 1))
    is_large = len(inside) > _MOST_FILES or sum(p.lstat().st_size for p in inside) > _MOST_BYTES
    return is_large or _holds_libraries(source)


_IDLE_VERSIONS = 3  # the champion, a candidate, and the baseline for a certificate


class SetupFailed(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


@dataclass
class _Version:
    home: Path
    folder: Path | None = None  # under `home`, when it is prepared
    fingerprint: set[tuple[Path, int, int]] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)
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
        self._fixed = [p for p in fixed if not any(f"{p}/".startswith(f"{n}/") for n in links)]
        self._lock, self._root = threading.Lock(), reaper.scratch() if setup else None
        self._versions: dict[str, _Version] = {}  # the latest used last

    @contextmanager
    def folder(self, files: Files) -> Iterator[Path]:
        """Raises SetupFailed."""
        with reaper.scratch() as name:
            if self._setup is None:
                self._lay_out(files, Path(name))
                yield Path(name)
                return
            with self._version(files) as version:
                with version.lock:
                    prepared = version.folder or self._prepare(version, files, self._setup)
                    before = version.fingerprint
                own = {Path(path) for path in (*self._fixed, *files)}
                share(prepared, Path(name), own | {p for path in own for p in path.parents})
                yield Path(name)
                # What one attempt left there would make the next another experiment.
                if fingerprint(prepared) != before and version.folder == prepared:
                    version.folder = None

    def _prepare(self, version: _Version, files: Files, setup: Callable[[Path], Finished]) -> Path:
        if version.failure:
            raise SetupFailed(version.failure)
        if version.users == 1:
            shutil.rmtree(version.home, ignore_errors=True)
        version.home.mkdir(exist_ok=True)
        self._lay_out(files, folder := Path(tempfile.mkdtemp(dir=version.home)))
        if (finished := setup(folder)).status != 0:
            # A champion's may be the network's fault, and must not lose it every later race.
            is_sound = version.fingerprint or files == read_files(self._source, files)
            version.failure = None if is_sound else finished
            raise SetupFailed(finished)
        version.folder, version.fingerprint = folder, fingerprint(folder)
        return folder

    def close(self) -> None:
        if self._root:
            self._root.cleanup()

    @contextmanager
    def _version(self, files: Files) -> Iterator[_Version]:
        assert self._root
        key = digest(files)
        with self._lock:
            version = self._versions.pop(key, None) or _Version(Path(self._root.name, key))
            self._versions[key] = version
            version.users += 1
        try:
            yield version
        finally:
            with self._lock:
                version.users -= 1
                idle = [key for key, version in self._versions.items() if not version.users]
                for key in idle[:-_IDLE_VERSIONS]:
                    shutil.rmtree(self._versions.pop(key).home, ignore_errors=True)

    def _lay_out(self, files: Files, folder: Path) -> None:
        # Copied before they are overwritten, so that a script stays executable.
        existing = [path for path in files if (self._source / path).is_file()]
        copy_files(self._source, [*self._fixed, *existing], folder)
        write_files(folder, files)
        for name, target in self._links.items():
            if not (folder / name).exists():  # an edit has made its own
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)
