"""A scratch copy of the champion that an agent or a person edits in place."""

import filecmp
import hashlib
import json
import shutil
import stat
from collections.abc import Collection
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import Any

from loop.coders import CoderContext
from loop.coders.brief import Brief
from loop.notebook.notebook import Notebook
from loop.records import LARGEST_FILE, Files, Proposal, digest
from loop.system.files import (
    as_bytes,
    copy_files,
    leads_out,
    list_files,
    sha256_of,
    write_files,
    write_whole,
)
from loop.system.watch import FolderWatch

_OURS = ".nightloop"
# Left behind by tools; no part of an edit.
_LITTER = {_OURS, ".git", "__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".DS_Store"}


class Draft:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.attached = folder / _OURS / "brief"
        self._manifest = folder / _OURS / "manifest.json"

    @property
    def exists(self) -> bool:
        return self._manifest.exists()

    def reset(self, context: CoderContext) -> None:
        # The folder itself stays, since a shell or an editor may be standing in it.
        self.folder.mkdir(parents=True, exist_ok=True)
        write_files(self.folder, dict.fromkeys(list_files(self.folder)))
        notebook = context.notebook
        copy_files(notebook.folder, fixed_files_shown(context), self.folder)
        write_files(self.folder, notebook.champion)
        for path in notebook.champion:
            shutil.copymode(notebook.folder / path, self.folder / path)
        self._start = {"champion": digest(notebook.champion), "files": self._fingerprints()}
        write_whole(self._manifest, json.dumps(self._start).encode())

    @cached_property
    def _start(self) -> dict[str, Any]:
        return dict(json.loads(self._manifest.read_bytes()))

    def is_behind(self, champion: Files) -> bool:
        """It holds an edit to an earlier champion, which would undo what was kept since."""
        return self.exists and self._start["champion"] != digest(champion) and bool(self.changes())

    def attach(self, brief: Brief) -> None:
        shutil.rmtree(self.attached, ignore_errors=True)
        self.attached.mkdir(parents=True)
        patches = {f"patches/{n}.patch": as_bytes(patch) for n, patch in brief.patches.items()}
        write_files(self.attached, {f"pictures/{s.id}.jpg": s.image for s in brief.shots} | patches)

    def proposal(self, summary: str, why: str) -> Proposal:
        changes = self.changes()
        odd = [path for path, data in changes.items() if data is not None and self._is_odd(path)]
        problem = f"It made {odd[0]}, which is a link or a pipe. Only files count." if odd else ""
        return Proposal(summary, why, changes, problem)

    def changes(self) -> dict[str, bytes | None]:
        before, now = self._start["files"], self._fingerprints()
        return {
            path: self._content(path) if path in now else None
            for path in sorted({*before, *now})
            if before.get(path) != now.get(path)
        }

    def _fingerprints(self) -> dict[str, str]:
        return {
            path: self._fingerprint(path)
            for path in list_files(self.folder)
            if not _is_litter(path)
        }

    def _fingerprint(self, path: str) -> str:
        if self._is_odd(path):
            return hashlib.sha256(self._content(path)).hexdigest()
        return sha256_of(self.folder / path)

    def _content(self, path: str) -> bytes:
        # A link is never followed: it could lead to a file that the coder was not given.
        file = self.folder / path
        if self._is_odd(path):
            return bytes(file.readlink()) if file.is_symlink() else b""
        with file.open("rb") as opened:
            # Past the limit only a change matters, not what it is.
            return opened.read(min(file.stat().st_size, LARGEST_FILE + 1))

    def _is_odd(self, path: str) -> bool:
        return not stat.S_ISREG((self.folder / path).lstat().st_mode)


class WatchedDraft(Draft):
    """For one turn, in a copy whose changes are known without a look at every file."""

    def __init__(self, copy: FolderWatch, edited: Collection[str], notebook: Notebook) -> None:
        super().__init__(copy.folder)
        self._copy, self._edited = copy, edited
        self._champion, self._source = notebook.champion, notebook.folder

    def changes(self) -> dict[str, bytes | None]:
        copy, changes = self._copy, dict[str, bytes | None]()
        tops = copy.changed()
        present = {path for top in tops for path in copy.files_under(top, accepted=False)}
        paths = {*present, *(path for top in tops for path in copy.files_under(top))}
        # The copy may have begun as an earlier champion, so its watch misses files that are newer.
        paths.update(path for path in self._edited if path in self._champion)
        for path in sorted(filterfalse(_is_litter, paths)):
            was_given = path in self._champion or (copy.knows(path) and path not in self._edited)
            if path in present and not (was_given and self._is_as_given(path)):
                changes[path] = self._content(path)
            elif path not in present and was_given:
                changes[path] = None
        return changes

    def _is_as_given(self, path: str) -> bool:
        file, source = self.folder / path, self._source / path
        if path in self._champion:
            return not self._is_odd(path) and file.read_bytes() == self._champion[path]
        if self._is_odd(path) or source.is_symlink():
            return (
                file.is_symlink() and source.is_symlink() and file.readlink() == source.readlink()
            )
        return source.is_file() and filecmp.cmp(file, source, shallow=False)


def fixed_files_shown(context: CoderContext) -> list[str]:
    """Without links that lead out of the study: an edit made through one would land there."""
    notebook, study = context.notebook, context.study
    return [
        path
        for path in notebook.copy.paths()
        if path not in notebook.champion and not study.is_hidden(path)
        if not ((file := notebook.folder / path).is_symlink() and leads_out(notebook.folder, file))
    ]


def _is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/")) or path.endswith(("~", ".swp"))
