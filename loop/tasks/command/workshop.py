"""The folders that a command runs in: one a version for `setup`, and a fresh one an attempt."""

import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from loop import reaper
from loop.files import copy_files, write_files
from loop.processes import Finished
from loop.records import Files, digest

_IDLE_VERSIONS = 3  # the champion, a candidate, and the baseline for a certificate
_LARGEST_COPY = 1_000_000  # bytes, of a file that `setup` made


class SetupFailed(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


@dataclass
class _Version:
    folder: Path
    lock: threading.Lock = field(default_factory=threading.Lock)
    finished: Finished | None = None
    users: int = 0


class Workshop:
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
                    if version.finished is None:
                        self._lay_out(files, version.folder)
                        version.finished = self._setup(version.folder)
                if version.finished.status != 0:
                    raise SetupFailed(version.finished)
                own = {Path(path) for path in (*self._fixed, *files)}
                own |= {parent for path in own for parent in path.parents}
                _share(version.folder, Path(name), Path(), own)
                yield Path(name)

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
                    shutil.rmtree(self._versions.pop(key).folder, ignore_errors=True)

    def _lay_out(self, files: Files, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        # Copied before they are overwritten, so that a script stays executable.
        existing = [path for path in files if (self._source / path).is_file()]
        copy_files(self._source, [*self._fixed, *existing], folder)
        write_files(folder, files)
        for name, target in self._links.items():
            if not (folder / name).exists():  # an edit has made its own
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).symlink_to(target)


def _share(prepared: Path, target: Path, place: Path, own: set[Path]) -> None:
    """Copies the study's own files as `setup` left them, and links to the bulk of what it made."""
    for source in (prepared / place).iterdir():
        path = place / source.name
        is_small = source.is_file() and source.stat().st_size <= _LARGEST_COPY
        if source.is_dir() and not source.is_symlink() and path in own:
            (target / path).mkdir()
            _share(prepared, target, path, own)
        elif path in own or is_small:
            # With its time, or `make` would build again what is up to date.
            shutil.copy2(source, target / path, follow_symlinks=False)
        else:
            (target / path).symlink_to(source)
