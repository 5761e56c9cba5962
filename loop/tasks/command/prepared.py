"""A folder in which `setup` has run, and how an attempt gets what is in it."""

import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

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
