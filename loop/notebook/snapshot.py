"""The study as a commit has it: its files, and the digest that ties a result to them."""

import hashlib
import posixpath
import shutil
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from loop.errors import EnvironmentFailure
from loop.notebook import filters, formats
from loop.notebook.conditions import Conditions
from loop.notebook.git import FILE, LINK, SCRIPT, SUBMODULE, Git, TreeEntry, id_of, mode_of
from loop.notebook.layout import redirect_links, sources_of
from loop.notebook.repository import Repository
from loop.notebook.working_files import submodule_at
from loop.records import Files
from loop.system import reaper
from loop.system.files import is_under, parents_of, read_files, remove, sha256_of

EntryChanges = dict[str, TreeEntry | None]  # None deletes


class Snapshot:
    """A path is from the repository's top, and a name is from the study's folder."""

    def __init__(
        self, repository: Repository, commit: str | None, conditions: Conditions | None = None
    ) -> None:
        self.repository, self._git, self._prefix = repository, repository.git, repository.prefix
        self._study = study = repository.study
        if conditions is None:
            name = formats.conditions_path(study.records_folder)
            stored = repository.read_at(commit, [name]) if commit else {}
            conditions = Conditions.load(name, stored.get(name))
        self.conditions = conditions
        scopes = self._prefix.removesuffix("/"), *conditions.outside
        ways = {"", *(parent for scope in scopes for parent in parents_of(scope))}
        # Git's rules for the study's files, from the folders above them.
        self.rules_above = {
            posixpath.join(way, name)
            for way in ways
            for name in (filters.ATTRIBUTES, ".gitignore")
            if not any(is_under(way, scope) for scope in scopes)
        }
        entries = self._git.entries(commit, *scopes, *self.rules_above) if commit else {}
        records = self._prefix + study.records_folder
        self.entries = {p: entry for p, entry in entries.items() if not is_under(p, records)}
        self._converted: dict[str, bool] = {}

    def seal(self, task: str) -> str:
        """A digest of every file that an attempt gets, and of how attempts are judged."""
        total = self._total
        for path, (measured, taken_in) in self.conditions.prose.items():
            if self.entries.get(path) == taken_in:
                total += self._hash(path, measured) - self._hash(path, taken_in)
        return hashlib.sha256(f"{total} {self._conditions_hash} {task}".encode()).hexdigest()[:32]

    def names_that_differ(self, other: "Snapshot") -> list[str]:
        paths = {path for path, _ in self.entries.items() ^ other.entries.items()}
        return sorted(map(self.name_of, paths - self.rules_above))

    def name_of(self, path: str) -> str:
        if path.startswith(self._prefix):
            return path.removeprefix(self._prefix)
        return posixpath.relpath(f"/{path}", f"/{self._prefix}")

    def mode(self, name: str) -> str:
        path = self._prefix + name
        return SCRIPT if path in self.conditions.executable else mode_of(self.entries.get(path))

    @cached_property
    def sources(self) -> dict[str, str]:
        """By name, every file of a copy. A committed .env stays in the tree, and is never used."""
        paths = (path for _, _, entries in self._trees() for path in entries)
        sources = sources_of(
            filterfalse(self.conditions.leaves_out, paths), self._prefix, self._links
        )
        return {name: sources[name] for name in sorted(sources) if not self._study.is_private(name)}

    def is_in_the_way(self, name: str) -> bool:
        """Of a file under it: it is a file itself, or a link or a submodule."""
        return name in self.sources or self._prefix + name in self.entries

    def editable(self, as_measured: bool = True) -> Files:
        return self.read(filter(self._study.may_edit, self.sources), as_measured)

    def read(self, names: Iterable[str], as_measured: bool = True) -> Files:
        """Otherwise with the line endings that git stores."""
        sources = {name: self.sources[name] for name in names if name in self.sources}
        if not sources:
            return {}
        with reaper.scratch() as scratch:
            self._check_out(Path(scratch), {*sources.values()}, as_measured)
            files = read_files(Path(scratch), sources.values())
        return {name: files[path] for name, path in sources.items() if path in files}

    def write(self, top: Path) -> Path:
        """A copy of the study, at its own place under `top`. Gives that place."""
        (folder := top / self._prefix).mkdir(parents=True, exist_ok=True)
        self._check_out(top, {*self.sources.values(), *self.rules_above}, as_measured=True)
        self.copy_linked_files(top)
        return folder

    def copy_linked_files(self, top: Path) -> None:
        folder = top / self._prefix
        for name, path in self.sources.items():
            if path != self._prefix + name:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                remove(folder, name)
                shutil.copy(top / path, folder / name, follow_symlinks=False)
        redirect_links(folder, self._prefix, self._links)

    def converts(self, names: Collection[str]) -> bool:
        """Whether git might give back any of these files changed."""
        if new := [self._prefix + name for name in names if name not in self._converted]:
            converted = {*filters.attributes_of(self._git, new), *self.conditions.crlf}
            for path in new:
                self._converted[self.name_of(path)] = self._converts_all or path in converted
        return any(self._converted[name] for name in names)

    def store(
        self, changes: Mapping[str, bytes | None]
    ) -> tuple[EntryChanges, dict[str, bytes | None]]:
        """Gives git the files, by name. Returns their entries, and what a copy would hold."""
        paths = {name: self._prefix + name for name in changes}
        entries = {paths[name]: self._store(paths[name], data) for name, data in changes.items()}
        if not self.converts(changes):
            return entries, dict(changes)
        stored = {path: entry for path, entry in entries.items() if entry}
        with reaper.scratch() as scratch:
            filters.check_out(
                self._git, _attribute_files(self.entries) | stored, stored, Path(scratch)
            )
            back = read_files(Path(scratch), stored)
        measured = {path: self.conditions.as_measured(path, data) for path, data in back.items()}
        return entries, {name: measured.get(path) for name, path in paths.items()}

    def update(self, changes: EntryChanges) -> None:
        """What has been worked out already is kept up to date, at the cost of the changes alone."""
        prefix = self._prefix
        for path, entry in changes.items():
            old = self.entries.get(path, "")
            if "_total" in vars(self):
                self._total += self._hash(path, entry or "") - self._hash(path, old)
            if entry:
                self.entries[path] = entry
            else:
                self.entries.pop(path, None)
            if {mode_of(old), mode_of(entry)} & {LINK, SUBMODULE} or not path.startswith(prefix):
                vars(self).pop("sources", None)
            elif "sources" in vars(self) and entry:
                self.sources[path.removeprefix(prefix)] = path
            elif "sources" in vars(self):
                self.sources.pop(path.removeprefix(prefix), None)

    def note_filtered(self, top: Path, paths: Collection[str]) -> list[str]:
        """Notes what git's filters gave in the copy under `top`. Returns the filtered paths."""
        entries = {path: entry for _, _, tree in self._trees(paths) for path, entry in tree.items()}
        files = [path for path in paths if mode_of(entries.get(path)) in (FILE, SCRIPT)]
        filtered = list(filters.attributes_of(self._git, files, ["filter"]))
        self.conditions.filtered |= {id_of(entries[p]): sha256_of(top / p) for p in filtered}
        if filtered:
            vars(self).pop("_conditions_hash", None)
        return filtered

    def note_prose(self, path: str, before: TreeEntry) -> None:
        """Its entry has just changed, and the seal is to stay as it was."""
        measured, taken_in = self.conditions.prose.get(path, ("", None))
        self.conditions.prose[path] = measured if taken_in == before else before, self.entries[path]

    @property
    def _links(self) -> dict[str, str]:
        """But for one that an edit has replaced with a file."""
        links = self.conditions.links.items()
        return {
            n: to for n, to in links if mode_of(self.entries.get(self._prefix + n)) in (LINK, "")
        }

    @cached_property
    def _converts_all(self) -> bool:
        return filters.converts_line_endings(self._git)

    @cached_property
    def _conditions_hash(self) -> str:
        return hashlib.sha256(self.conditions.dump("prose") or b"").hexdigest()

    @cached_property
    def _total(self) -> int:
        """A sum, so that an edit moves it without a look at the other files."""
        return sum(self._hash(path, entry) for path, entry in self.entries.items())

    def _hash(self, path: str, entry: TreeEntry) -> int:
        if not entry or path in self.rules_above:
            return 0
        row = f"{entry} {self.name_of(path)}".encode(errors="surrogateescape")
        return int.from_bytes(hashlib.sha256(row).digest())

    def _store(self, path: str, data: bytes | None) -> TreeEntry | None:
        if data is None:
            return None
        before = self.entries.get(path)
        if (mode := mode_of(before)) not in (FILE, SCRIPT):
            mode = SCRIPT if data.startswith(b"#!") else FILE
        data = filters.with_endings(data, b"\n") if path in self.conditions.crlf else data
        return f"{mode} {filters.add_bytes(self._git, path, data, before)}"

    def _trees(
        self, holding: Collection[str] | None = None
    ) -> list[tuple[Git, str, dict[str, TreeEntry]]]:
        """The repository and its submodules, each with the way to it and its files by path."""
        trees, waiting = [], [(self._git, "", self.entries)]
        for git, start, entries in waiting:
            trees.append(
                (git, start, {p: e for p, e in entries.items() if mode_of(e) != SUBMODULE})
            )
            for path in self.conditions.submodules:
                is_needed = holding is None or any(is_under(held, path) for held in holding)
                if is_needed and mode_of(entries.get(path)) == SUBMODULE:
                    waiting.append(self._open_submodule(path, id_of(entries[path])))
        return trees

    def _open_submodule(self, path: str, commit: str) -> tuple[Git, str, dict[str, TreeEntry]]:
        git = submodule_at(self._git.top, path)
        if not (git and git.commit_of(commit)):
            raise EnvironmentFailure(
                f"the run was measured with commit {commit[:12]} of the submodule {path}, which "
                "is not here. Run `git submodule update --init --recursive`, and fetch it there"
            )
        return git, f"{path}/", {f"{path}/{p}": e for p, e in git.entries(commit).items()}

    def _check_out(self, top: Path, paths: set[str], as_measured: bool) -> None:
        for git, start, entries in self._trees(paths):
            wanted = {path: entries[path] for path in paths & entries.keys()}
            needed = _attribute_files(entries) | wanted
            index = {path.removeprefix(start): entry for path, entry in needed.items()}
            filters.check_out(git, index, [p.removeprefix(start) for p in wanted], top / start)
            for path, entry in wanted.items():
                if mode_of(entry) != LINK and as_measured:
                    self._restore_conditions(top, path, entry)

    def _restore_conditions(self, top: Path, path: str, entry: TreeEntry) -> None:
        conditions = self.conditions
        if path in conditions.crlf or path in conditions.lf:
            (top / path).write_bytes(conditions.as_measured(path, (top / path).read_bytes()))
        if path in conditions.executable:
            (top / path).chmod(0o755)
        if (noted := conditions.filtered.get(id_of(entry))) and noted != sha256_of(top / path):
            raise EnvironmentFailure(
                f"git's filter does not give back {path} as the run measured it. Set the filter up "
                "as it was then: for Git LFS, run `git lfs install` and `git lfs fetch --all`"
            )


def _attribute_files(entries: Mapping[str, TreeEntry]) -> dict[str, TreeEntry]:
    return {path: entry for path, entry in entries.items() if path.endswith(filters.ATTRIBUTES)}
