"""Where promoted files go: a folder, or a commit on a new branch. Nothing of the user's is lost.

An export's manifest lists the files that `promote` wrote, so that it replaces those and no others.
"""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from loop.errors import BadInput
from loop.notebook.branching import NewBranch
from loop.notebook.git import top_of
from loop.notebook.repository import Repository
from loop.records import Files
from loop.study.text_file import shown_path
from loop.system.files import leads_out, list_files, write_whole
from loop.system.signals import uninterrupted

Changes = Mapping[str, bytes | None]  # by path from the place's root; None deletes


class Place:
    """`root` is the checkout that holds `folder` or, without one, the folder itself."""

    def __init__(self, repository: Repository, folder: Path, branch: str | None) -> None:
        self.folder = folder = folder.resolve()
        if any(place.is_file() for place in (folder, *folder.parents)):
            raise BadInput(f"--to {shown_path(folder)}: a file is in the way. Name a folder")
        self.root = top_of(folder) or folder
        if ".git" in folder.parts:
            raise BadInput(f"--to {shown_path(folder)} is inside git's own folder. Name another")
        if branch is not None and self.root != repository.git.top:
            raise BadInput(f"--branch needs a --to in the study's repository, and not {folder}")
        self._branch = None if branch is None else NewBranch(repository, branch)

    def path(self, name: str) -> str:
        """Of a file that is named from `folder`."""
        return Path(os.path.relpath(self.folder / name, self.root)).as_posix()

    def read(self, path: str) -> bytes | None:
        if self._branch:
            return self._branch.read(path)
        file = self.root / path
        return file.read_bytes() if file.is_file() and not leads_out(self.root, file) else None

    def contents(self) -> list[str]:
        """The paths under `folder`."""
        if not self._branch:
            return [self.path(name) for name in list_files(self.folder)]
        return [p for p in self._branch.modes if PurePosixPath(p).is_relative_to(self.path("."))]

    def validate(
        self, wanted: Changes, is_ours: Callable[[str, bytes], bool], advice: str
    ) -> Changes:
        """What must change. Refuses, with nothing written, if a file of the user's would."""
        changes, theirs = {}, []
        for path, data in wanted.items():
            present = self.read(path)
            if self._is_blocked(path) or not (
                present in (None, data) or is_ours(path, present or b"")
            ):
                theirs.append(str(shown_path(self.root / path)))
            elif present != data:
                changes[path] = data
        if theirs:
            more = f" and {len(theirs) - 3} more" if theirs[3:] else ""
            raise BadInput(
                f"{', '.join(theirs[:3])}{more} would be overwritten, and promote did not write "
                f"what is there. Nothing was changed. {advice}"
            )
        return changes

    def put(self, changes: Changes, scripts: Collection[str], message: str) -> str | None:
        """The commit, on a branch."""
        if self._branch:
            if not changes:
                raise BadInput("your branch has all of this already, so there is nothing to commit")
            return self._branch.commit(changes, scripts, message)
        with uninterrupted():
            for path, data in changes.items():
                if data is None:
                    (self.root / path).unlink()
                else:
                    write_whole(self.root / path, data)
                if data is not None and path in scripts:
                    (self.root / path).chmod(0o755)
        return None

    def _is_blocked(self, path: str) -> bool:
        """By a link or a folder in its place, or a link or a file on the way to it."""
        parents = [parent.as_posix() for parent in PurePosixPath(path).parents][:-1]
        if self._branch:
            modes = self._branch.modes
            is_odd = modes.get(path, "100").startswith(("12", "16"))
            return is_odd or any(p in parents or p.startswith(f"{path}/") for p in modes)
        file, ways = self.root / path, [self.root / parent for parent in parents]
        return (
            file.is_dir() or file.is_symlink() or any(w.is_symlink() or w.is_file() for w in ways)
        )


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
