"""Takes the user's files, as they stand, into a run."""

import filecmp
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput
from loop.notebook import filters
from loop.notebook.conditions import Conditions
from loop.notebook.git import FILE, GitFailure, mode_of
from loop.notebook.repository import Repository
from loop.notebook.snapshot import EntryChanges, Snapshot
from loop.notebook.working_files import WorkingFiles
from loop.notebook.worktree import Worktree
from loop.study.program import PROGRAM
from loop.system.files import is_under, parents_of
from loop.system.text import listed

_LFS_POINTER = b"version https://git-lfs"
_PIECE, _OVERLAP = 4_000_000, 100_000  # bytes, in which a file is searched for secrets


class Intake:
    """A path is from the repository's top, and a name is from the study's folder."""

    def __init__(self, working: WorkingFiles, tip: str | None, old: Conditions) -> None:
        self._working, self._repository, self._old = working, working.repository, old
        self._git, self._study = self._repository.git, self._repository.study
        self._head = self._git.commit_of("HEAD")
        conditions = Conditions(
            outside=working.scopes[1:], links=working.links, submodules=sorted(working.submodules)
        )
        self.snapshot = Snapshot(self._repository, tip, conditions)
        self.warnings: list[str] = []

    def take(self, tree: Worktree, keep: Collection[str] = ()) -> EntryChanges:
        """Fills the worktree, and gives what the tip lacks. The files in `keep` stay the same."""
        snapshot, kept = self.snapshot, {self._repository.prefix + name for name in keep}
        changes = self._changes(kept)
        snapshot.update(changes)
        conditions, old = snapshot.conditions, self._old
        conditions.crlf, conditions.lf = old.crlf & kept, old.lf & kept
        conditions.executable = old.executable & kept
        conditions.absent = _outermost(self._working.absent - kept, self._working.present | kept)
        tree.fill(snapshot)
        if self._note_differences(tree.top, kept):
            tree.fill(snapshot)
        filtered = snapshot.note_filtered(tree.top, {*snapshot.sources.values()})
        if pointers := [snapshot.name_of(p) for p in filtered if _is_pointer(tree.top / p)]:
            self.warnings.append(
                f"attempts get Git LFS pointers in place of {listed(pointers)}. If they need the "
                "contents, run `git lfs install` and `git lfs pull`, and start another run"
            )
        return changes

    def _changes(self, kept: set[str]) -> EntryChanges:
        """Adds to `kept` the files that must stay out of git."""
        snapshot, working = self.snapshot, self._working
        at_head = Snapshot(self._repository, self._head, snapshot.conditions).entries
        records = self._repository.prefix + self._study.records_folder
        for path in working.present | snapshot.entries.keys():
            if is_under(path, records) or self._study.is_private(snapshot.name_of(path)):
                kept.add(path)
        uncommitted = working.uncommitted(self._head) - kept
        for path in sorted(uncommitted):
            if warning := secret_warning(self._repository, snapshot.name_of(path), path):
                self.warnings.append(warning)
                kept.add(path)
        # Files that went in through a filter come out only with the rules that name it.
        rules = (path for path in snapshot.rules_above if path.endswith(filters.ATTRIBUTES))
        uncommitted = (uncommitted - kept) | {p for p in rules if (self._git.top / p).is_file()}
        theirs = working.present | working.absent | snapshot.rules_above
        wanted = {path: at_head[path] for path in theirs & at_head.keys()}
        before = {path: wanted[path] for path in uncommitted & wanted.keys()}
        wanted |= filters.add_files(self._git, before, uncommitted)
        differing = {path for path, _ in wanted.items() ^ snapshot.entries.items()}
        return {path: wanted.get(path) for path in sorted(differing - kept)}

    def _note_differences(self, top: Path, kept: set[str]) -> bool:
        """Between a checkout and the user's files. True if the checkout can be made more alike."""
        snapshot, conditions, lost = self.snapshot, self.snapshot.conditions, []
        before = conditions.dump()
        for name, path in self._working.sources.items():
            theirs, ours = self._git.top / path, top / path
            if path in kept or theirs.is_symlink():
                continue
            if mode_of(snapshot.entries.get(path)) == FILE and os.access(theirs, os.X_OK):
                conditions.executable.add(path)
            if not ours.is_file():
                lost.append(name)
            elif not filecmp.cmp(theirs, ours, shallow=False):
                data, checked_out = theirs.read_bytes(), ours.read_bytes()
                if data == filters.with_endings(checked_out, b"\r\n"):
                    conditions.crlf.add(path)
                elif data == filters.with_endings(checked_out, b"\n"):
                    conditions.lf.add(path)
                else:
                    lost.append(name)
        if lost:
            self.warnings.append(
                f"the run measures {listed(lost)} as git checks out, which is not as you have it. "
                "A filter changes it, or a submodule has changes that are not committed"
            )
        return conditions.dump() != before


def secret_warning(repository: Repository, name: str, path: str) -> str | None:
    """What the user has committed is theirs to answer for. The run commits no secret itself."""
    file, study = repository.git.top / path, repository.study
    if not study.privacy.in_files or file.is_symlink() or not file.is_file():
        return None
    if not any(map(study.privacy.brought_by, _pieces(file))):
        return None
    committed = b""
    with suppress(GitFailure):
        committed = repository.git.output("cat-file", "--filters", f"HEAD:{path}")
    if not (secret := study.privacy.brought_by(file.read_bytes(), committed)):
        return None
    if name == PROGRAM or study.may_edit(name):
        raise BadInput(
            f"{name} holds the value of {secret}, and the run would commit it. "
            "Take it out: a test gets secrets from its `secrets` fixture"
        )
    return f"{name} holds the value of {secret}, so the run leaves it out"


def _outermost(paths: set[str], others: set[str]) -> set[str]:
    """The fewest files and folders that hold all of `paths`, and none of `others`."""
    shared = {parent for path in others for parent in parents_of(path)} if paths else set()
    return {next((p for p in parents_of(path) if p not in shared), path) for path in paths}


def _is_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_LFS_POINTER)) == _LFS_POINTER


def _pieces(file: Path) -> Iterator[bytes]:
    with file.open("rb") as opened:
        piece = b""
        while more := opened.read(_PIECE):
            yield (piece := piece[-_OVERLAP:] + more)
