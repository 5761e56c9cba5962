"""The study as a run has it: in its worktree, and on the way to its next commit."""

import filecmp
from collections.abc import Callable, Mapping
from functools import cached_property

from loop.notebook import filters, formats
from loop.notebook.git import TreeEntry
from loop.notebook.intake import Intake, secret_warning
from loop.notebook.snapshot import Snapshot
from loop.notebook.working_files import WorkingFiles
from loop.notebook.worktree import Worktree
from loop.records import Files
from loop.study.program import PROGRAM, PROMPT
from loop.system.files import applied, changes_between, is_under, parents_of, read_files

_AS_THEY_ARE = b"* -text -filter -ident -working-tree-encoding\n"


def is_prose(name: str) -> bool:
    """Of a file that the coder reads. Any other kind may also be data for the attempts."""
    return name.endswith(".md") and name != PROMPT


class StudyCopy:
    """Begins with `resume` or `take_in_all`. Files are named from the study's folder."""

    def __init__(self, working: WorkingFiles, tree: Worktree, say: Callable[[str], object]) -> None:
        self._working, self._tree, self._say = working, tree, say
        self._repository, self._study = working.repository, working.repository.study
        self.folder, self.prefix = tree.folder, working.repository.prefix
        self._snapshot = Snapshot(self._repository, None)
        self._uncommitted: dict[str, TreeEntry | bytes | None] = {}  # by path from the top
        self._conditions_name = formats.conditions_path(self._study.records_folder)
        self._conditions_stored: bytes | None = None
        self._conditions_noted = False
        self.champion: Files = {}
        self.has_taken_in_all = False

    def resume(self, snapshot: Snapshot, tip: str) -> None:
        self._tree.fill(snapshot)
        self._hold(snapshot, tip)

    def take_in_all(self, tip: str | None, keep_wins: bool) -> None:
        """The user's files as they stand."""
        old = Snapshot(self._repository, tip) if keep_wins and not self.paths() else self._snapshot
        intake = Intake(self._working, tip, old.conditions)
        keep = self._wins(tip, old) if keep_wins else ()
        self._uncommitted = {**intake.take(self._tree, keep)}
        self._hold(intake.snapshot, tip)
        self.has_taken_in_all = True
        self._note_conditions()
        folder = self._study.records_folder
        if self._snapshot.converts([formats.record_path(folder, 0), formats.patch_path(folder, 1)]):
            self._uncommitted[f"{self.prefix}{folder}/{filters.ATTRIBUTES}"] = _AS_THEY_ARE
        for warning in intake.warnings:
            self._say(warning)

    def take_in_prose(self, tip: str | None) -> list[str]:
        """The user's program.md and `read` files. Gives the names of those that have changed."""
        study, snapshot, folder = self._study, self._snapshot, self._study.folder
        wins = self._wins(tip, snapshot)
        # A link was taken in as a link. What it leads to may be private, and is never copied.
        names = [
            name
            for name, path in self._working.sources.items()
            if study.is_read(name) and path in self._working.present and path == self.prefix + name
            if not (
                name in wins or is_under(name, study.records_folder) or (folder / name).is_symlink()
            )
            # A script may be among them, and must not change under the run.
            if not self.has(name) or name.endswith((".md", ".txt"))
        ]
        new = {**read_files(folder, names), PROGRAM: study.source}
        changes = changes_between(read_files(self.folder, new), new)
        for name in list(changes):
            if warning := secret_warning(self._repository, name, self.prefix + name):
                self._say(warning)
                del changes[name]
        before = {name: snapshot.entries.get(self.prefix + name, "") for name in changes}
        self._write(changes)
        after = {name: snapshot.entries[self.prefix + name] for name in changes}
        changed = [name for name in changes if after[name] != before[name]]
        for name in filter(is_prose, changed):
            snapshot.note_prose(self.prefix + name, before[name])
        if changed:
            self._note_conditions()
        else:
            self._uncommitted.clear()
        vars(self).pop("references", None)
        return changed

    def keep(self, candidate: Files) -> None:
        self._write(changes_between(self.champion, candidate))
        self.champion = candidate

    def take_uncommitted(self) -> dict[str, TreeEntry | bytes | None]:
        """For the commit that is about to be made."""
        uncommitted, self._uncommitted = self._uncommitted, {}
        return uncommitted

    def seal(self, task: str) -> str:
        """For the next commit, which gets all that it takes to work the seal out again."""
        if not self._conditions_noted:
            self._note_conditions()
        return self._snapshot.seal(task)

    def paths(self) -> list[str]:
        """The study's files, without this run's records."""
        return list(self._snapshot.sources)

    def has(self, name: str) -> bool:
        return name in self._snapshot.sources

    def has_room_for(self, name: str) -> bool:
        """No folder or left-out file is in its place, and no file, link or submodule on the way."""
        if self._snapshot.conditions.leaves_out(self.prefix + name):
            return False
        is_blocked = any(map(self._snapshot.is_in_the_way, parents_of(name)))
        return not (is_blocked or (self.folder / name).is_dir())

    @cached_property
    def references(self) -> Files:
        """The `read` files."""
        return read_files(self.folder, filter(self._study.is_read, self._snapshot.sources))

    def as_git_keeps(self, files: Files) -> Files:
        """An edit as a checkout would give it back, which is what must be measured."""
        changes = changes_between(self.champion, files)
        return (
            applied(files, self._snapshot.store(changes)[1])
            if self._snapshot.converts(changes)
            else files
        )

    def ignored(self, names: list[str]) -> set[str]:
        return self._tree.ignored(names)

    @property
    def is_gone(self) -> bool:
        return self._tree.is_gone

    def changed_by_others(self, scan: bool = False) -> list[str]:
        return self._tree.changed_by_others(scan)

    def undo_changes_by_others(self) -> list[str]:
        if (changed := self.changed_by_others()) and not self.is_gone:
            self._tree.fill(self._snapshot)
        return changed

    def users_editable_files(self) -> Files:
        return read_files(self._study.folder, filter(self._study.may_edit, self._working.sources))

    def out_of_date(self, tip: str | None) -> list[str]:
        working, conditions = self._working, self._snapshot.conditions
        wins, stale = self._wins(tip, self._snapshot), []
        for name, path in self._snapshot.sources.items():
            ours, theirs = self.folder / name, self._study.folder / name
            is_settings = name in self._study.parent_paths  # which are always read afresh
            if name in wins or is_settings or path in working.absent or ours.is_symlink():
                continue
            if not (theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)):
                stale.append(name)
        submodules = map(self._snapshot.name_of, working.submodules - {*conditions.submodules})
        return [*stale, *sorted({*submodules, *working.links.keys() - conditions.links.keys()})]

    def _wins(self, tip: str | None, snapshot: Snapshot) -> set[str]:
        """The editable files, and any that a keep changed or deleted."""
        written = self._repository.written_by_keeps(tip) if tip else set()
        return {*filter(self._study.may_edit, snapshot.sources), *written}

    def _hold(self, snapshot: Snapshot, tip: str | None) -> None:
        self._snapshot = snapshot
        self.champion = read_files(self.folder, filter(self._study.may_edit, snapshot.sources))
        stored = self._repository.read_at(tip, [self._conditions_name]) if tip else {}
        self._conditions_stored = stored.get(self._conditions_name)
        vars(self).pop("references", None)

    def _write(self, changes: Mapping[str, bytes | None]) -> None:
        entries, files = self._snapshot.store(changes)
        self._tree.write(files)
        self._snapshot.update(entries)
        self._uncommitted |= entries
        if self._snapshot.converts(changes) and self._snapshot.note_filtered(
            self._tree.top, entries
        ):
            self._conditions_noted = False

    def _note_conditions(self) -> None:
        self._conditions_noted = True
        if (text := self._snapshot.conditions.dump()) != self._conditions_stored:
            self._uncommitted[self.prefix + self._conditions_name] = self._conditions_stored = text
