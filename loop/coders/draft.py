"""A scratch copy of the champion that an agent or a person edits in place."""

import hashlib
import json
import shutil
import stat
from functools import cached_property
from pathlib import Path
from typing import Any

from loop.coders import CoderContext
from loop.coders.brief import Brief
from loop.records import LARGEST_FILE, Files, Proposal, digest
from loop.system.files import copy_files, leads_out, list_files, write_files, write_whole

_OURS = ".nightloop"
# Left behind by tools; no part of an edit.
_LITTER = {_OURS, "__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".DS_Store"}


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
        shown = [path for path in notebook.paths() if not context.study.is_hidden(path)]
        copy_files(notebook.folder, shown, self.folder)
        # An edit made through such a link would land outside the study.
        out = [path for path in shown if leads_out(self.folder, self.folder / path)]
        write_files(self.folder, {path: notebook.champion.get(path) for path in out})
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
        patches = {f"patches/{n}.patch": patch.encode() for n, patch in brief.patches.items()}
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
            path: hashlib.sha256(self._content(path)).hexdigest()
            for path in list_files(self.folder)
            if not _LITTER & set(path.split("/")) and not path.endswith(("~", ".swp"))
        }

    def _content(self, path: str) -> bytes:
        # A link is never followed: it could lead to a file that the coder was not given.
        file = self.folder / path
        if self._is_odd(path):
            return bytes(file.readlink()) if file.is_symlink() else b""
        with file.open("rb") as opened:
            start = opened.read(min(file.stat().st_size, LARGEST_FILE + 1))
            # Past the limit only a change matters, not what it is.
            rest = hashlib.file_digest(opened, "sha256").digest() if opened.peek(1) else b""
        return start + rest

    def _is_odd(self, path: str) -> bool:
        return not stat.S_ISREG((self.folder / path).lstat().st_mode)
