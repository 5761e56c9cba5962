"""The list of files that `promote` wrote to a folder, so that it replaces those and no others.

It is promoted.json, but a suite's test keeps it under "promoted" in its settings.json.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from loop.errors import BadInput
from loop.kit.promoted.settings import FILE as SETTINGS
from loop.promote.places import Changes, Place
from loop.records import Files
from loop.study.text_file import shown_path

FILE, FORMAT = "promoted.json", 1
_KEY = "promoted"


def changes_for(
    place: Place, files: Files, about: Sequence[str], certified: bool = False, file: str = FILE
) -> Changes:
    """`files` are named from the place's folder. What an earlier export no longer needs goes."""
    earlier = read(place, file)
    if earlier is None:
        _refuse_other_tests(place, files)
    ours = {place.path(name): digest for name, digest in (earlier or {}).get("files", {}).items()}

    def is_ours(path: str, data: bytes) -> bool:
        return ours.get(path) == digest(path, data) or (path == place.path(FILE) and bool(ours))

    # A file of the user's that happens to be the same stays the user's.
    written = (n for n in sorted(files) if place.path(n) in ours or place.file(n) is None)
    listed: dict[str, Any] = {
        "format": FORMAT,
        "about": about,
        **({"certified": True} if certified else {}),
        "folder": place.path("."),
        "files": {name: digest(name, files[name]) for name in written},
    }
    whole = listed if file == FILE else json.loads(files[file]) | {_KEY: listed}
    manifest = as_json(whole)
    present = {path: data for path in ours if (data := place.read(path)) is not None}
    stale = {path: None for path, data in present.items() if is_ours(path, data)}
    wanted = {place.path(name): data for name, data in {**files, file: manifest}.items()}
    return place.validate({**stale, **wanted}, is_ours, "Move it away, or name another folder")


def read(place: Place, file: str = FILE) -> dict[str, Any] | None:
    try:
        whole = json.loads(place.file(file) or b"")
        listed = whole if file == FILE else whole[_KEY]
        if listed["format"] > FORMAT:
            raise BadInput(f"{shown_path(place.folder / file)} is a later Nightloop's. Upgrade")
        # The workflow that a copied export lists is still the original's.
        is_home = listed["folder"] == place.path(".")
        named = dict(listed["files"]).items()
        return {**listed, "files": {n: d for n, d in named if is_home or ".." not in n.split("/")}}
    except (ValueError, LookupError, TypeError):
        return None


def digest(name: str, data: bytes) -> str:
    """A checkout may have changed the line endings. No list can hold a digest of itself."""
    if PurePosixPath(name).name == SETTINGS:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            (settings := json.loads(data)).pop(_KEY)
            data = as_json(settings)
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def as_json(values: object) -> bytes:
    """With each region on one line."""
    text = json.dumps(values, indent=2, ensure_ascii=False)
    text = re.sub(r"\[\n[-\d.,\s]+\]", lambda found: json.dumps(json.loads(found[0])), text)
    return f"{text}\n".encode()


def is_a_suite(place: Place) -> bool:
    listed = read(place)
    return bool(listed and place.file(SETTINGS) is None and SETTINGS not in listed["files"])


def _refuse_other_tests(place: Place, files: Files) -> None:
    for path in sorted(place.contents()):
        name = PurePosixPath(path).name
        is_test = fnmatch(name, "test_*.py") or name.endswith("_test.py")
        if is_test and "/site-packages/" not in path and place.read(path) not in files.values():
            raise BadInput(
                f"the export's conftest.py would change the fixtures of {path}. "
                f"Give it a folder of its own, such as {shown_path(place.folder / 'game')}"
            )
