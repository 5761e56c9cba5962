"""Which files of an export `promote` wrote, so that it may replace those and no others."""

import hashlib
import json
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import PurePosixPath

from loop.errors import BadInput
from loop.promote.places import Changes, Place
from loop.records import Files
from loop.study.text_file import shown_path

FILE, FORMAT = "promoted.json", 1


def changes_for(place: Place, files: Files, about: Sequence[str]) -> Changes:
    """`files` are named from the export's folder. What an earlier export no longer needs goes."""
    earlier = _read(place)
    if earlier is None:
        _refuse_other_tests(place, files)
    ours = {place.path(name): digest for name, digest in (earlier or {}).items()}

    def is_ours(path: str, data: bytes) -> bool:
        return ours.get(path) == _digest(data) or (path == place.path(FILE) and bool(ours))

    # A file of the user's that happens to be the same stays the user's.
    written = (
        n for n in sorted(files) if place.path(n) in ours or place.read(place.path(n)) is None
    )
    listed = {
        "format": FORMAT,
        "about": about,
        "folder": place.path("."),
        "files": {name: _digest(files[name]) for name in written},
    }
    manifest = json.dumps(listed, indent=2, ensure_ascii=False).encode() + b"\n"
    present = {path: data for path in ours if (data := place.read(path)) is not None}
    stale = {path: None for path, data in present.items() if is_ours(path, data)}
    wanted = {place.path(name): data for name, data in {**files, FILE: manifest}.items()}
    return place.validate({**stale, **wanted}, is_ours, "Move it away, or give another --to")


def _digest(data: bytes) -> str:
    """A checkout may have changed the line endings."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _read(place: Place) -> dict[str, str] | None:
    try:
        listed = json.loads(place.read(place.path(FILE)) or b"")
        if listed["format"] > FORMAT:
            raise BadInput(f"{shown_path(place.folder / FILE)} is a later Nightloop's. Upgrade")
        # The workflow that a copied export lists is still the original's.
        is_home = listed["folder"] == place.path(".")
        return {
            n: d for n, d in dict(listed["files"]).items() if is_home or ".." not in n.split("/")
        }
    except (ValueError, LookupError, TypeError):
        return None


def _refuse_other_tests(place: Place, files: Files) -> None:
    for path in sorted(place.contents()):
        name = PurePosixPath(path).name
        is_test = fnmatch(name, "test_*.py") or name.endswith("_test.py")
        if is_test and "/site-packages/" not in path and place.read(path) not in files.values():
            raise BadInput(
                f"the export's conftest.py would change the fixtures of {path}. "
                f"Give it a folder of its own, such as --to {shown_path(place.folder / 'game')}"
            )
