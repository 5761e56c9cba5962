"""Where promoted files go: a folder, or a commit on a new branch. Nothing of the user's is lost."""

import os
from collections.abc import Callable, Collection, Mapping
from copy import copy
from pathlib import Path, PurePosixPath

from loop.errors import BadInput
from loop.notebook.branching import NewBranch
from loop.notebook.git import top_of
from loop.notebook.repository import Repository
from loop.study.text_file import shown_path
from loop.system.files import leads_out, list_files, write_whole
from loop.system.signals import uninterrupted

Changes = Mapping[str, bytes | None]  # by path from the place's root; None deletes


class Place:
    """`root` is the checkout that holds `folder` or, without one, the folder itself."""

    def __init__(
        self, repository: Repository, folder: Path, branch: str | None, flag: str = "--to"
    ) -> None:
        self.folder = folder = folder.resolve()
        self.branch = branch
        if any(place.is_file() for place in (folder, *folder.parents)):
            raise BadInput(f"{flag} {shown_path(folder)}: a file is in the way. Name a folder")
        self.root = top_of(folder) or folder
        if ".git" in folder.parts:
            raise BadInput(f"{flag} {shown_path(folder)} is inside git's own folder. Name another")
        if branch is not None and self.root != repository.git.top:
            raise BadInput(f"--branch needs a {flag} in the study's repository, and not {folder}")
        self._branch = None if branch is None else NewBranch(repository, branch)

    def within(self, name: str) -> "Place":
        inner = copy(self)
        inner.folder = Path(os.path.normpath(self.folder / name))
        return inner

    def file(self, name: str) -> bytes | None:
        """By its name from `folder`."""
        return self.read(self.path(name))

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
