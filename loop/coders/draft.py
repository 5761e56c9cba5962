"""A scratch copy of the champion that an agent or a person edits in place."""

import hashlib
import json
import shutil
from pathlib import Path

from loop.coders import Situation
from loop.coders.brief import Brief
from loop.files import copy_files, list_files, write_files, write_whole

_OURS = ".nightloop"
# Left behind by editors, tools and agents; no part of an edit.
_LITTER = {_OURS, "__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".DS_Store"}
_LITTER |= {".claude", ".codex", ".gemini", ".idea", ".vscode"}


class Draft:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.attached = folder / _OURS / "brief"
        self._manifest = folder / _OURS / "manifest.json"

    @property
    def exists(self) -> bool:
        return self._manifest.exists()

    def reset(self, situation: Situation) -> None:
        # The folder itself stays, since a shell or an editor may be standing in it.
        self.folder.mkdir(parents=True, exist_ok=True)
        write_files(self.folder, dict.fromkeys(list_files(self.folder)))
        notebook = situation.notebook
        shown = [path for path in notebook.paths() if not situation.study.is_hidden(path)]
        copy_files(notebook.folder, shown, self.folder)
        write_whole(self._manifest, json.dumps(self._fingerprints()).encode())

    def attach(self, brief: Brief) -> None:
        shutil.rmtree(self.attached, ignore_errors=True)
        patches = {f"patches/{n}.patch": patch.encode() for n, patch in brief.patches.items()}
        write_files(self.attached, {f"pictures/{s.id}.jpg": s.image for s in brief.shots} | patches)

    def changes(self) -> dict[str, bytes | None]:
        before, now = json.loads(self._manifest.read_bytes()), self._fingerprints()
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
        return bytes(file.readlink()) if file.is_symlink() else file.read_bytes()
