"""Reads a run from git alone, so that a fresh clone gives the same answers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.text_file import decode
from loop.notebook import formats
from loop.notebook.finding import branch_name, find_run, other_runs
from loop.notebook.repository import Repository
from loop.notebook.snapshot import Snapshot
from loop.notebook.verifying import is_as_measured, version_in
from loop.records import Certificate, Files, Record, Stop
from loop.referee.history import History
from loop.study.front_matter import parse_program
from loop.study.program import PROGRAM, Study
from loop.study.settings import Settings
from loop.system.text import listed


@dataclass(frozen=True)
class StoredRun:
    repository: Repository
    study: Study
    tip: str
    is_merged: bool = False  # `tip` is the user's own commit, which may have moved on

    @cached_property
    def history(self) -> History:
        """A certificate stands only while the champion's files are those that it measured."""
        stored = self._stored
        if self._measured_commit or (self.is_merged and not stored.champion.seal):
            return stored
        return stored.with_altered_champion(self.changes_since_measured())

    @cached_property
    def settings(self) -> Settings:
        """As the run last took them in, which the checkout's program.md may not be."""
        inherited = formats.settings_path(self.study.records_folder)
        with suppress(KeyError, BadInput, ValueError):
            if self.study.parents:
                stored = self.repository.read_at(self.tip, [inherited])[inherited]
                return formats.load_settings(stored, self.study.settings)
            text = decode(self.repository.read_at(self.tip, [PROGRAM])[PROGRAM])
            return parse_program(text.lstrip("\ufeff"), Path(PROGRAM))[0]
        return self.study.settings

    @cached_property
    def snapshot(self) -> Snapshot:
        """Of the tip, unless the run was merged and its files have been edited since."""
        if commit := self._measured_commit or (not self.is_merged and self.tip):
            return self._snapshot_at(commit)
        if found := self.version(self._stored.champion):
            return found
        raise BadInput(
            f"no commit here holds the files of experiment {self._stored.champion.number}. "
            f"Fetch the branch {branch_name(self.study)}, or restore it"
        )

    @cached_property
    def champion(self) -> Files:
        return self.snapshot.editable()

    @property
    def has_moved_on(self) -> bool:
        """It was merged, and its results are of an earlier commit than the user's."""
        return self.is_merged and self._measured_commit not in (self.tip, None)

    def version(self, record: Record) -> Snapshot | None:
        """With the editable files of a baseline or a keep. A shallow clone may not have them."""
        commit, conditions = self.commit(record.number), self._snapshot_at(self.tip).conditions
        for other in (commit, self.tip, self.repository.commit_of("HEAD")):
            # The user's own commit has no conditions, so it is read with the run's.
            copied = None if other in (commit, self.tip) else conditions.model_copy(deep=True)
            with suppress(EnvironmentFailure):  # a submodule or a filter lacks something that old
                if other and version_in(
                    snapshot := Snapshot(self.repository, other, copied), record
                ):
                    return snapshot
        return None

    def changes_since_measured(self) -> str:
        """Names the files that differ between the tip and the champion, as far as git can."""
        measured = self._snapshot_at(self.commit(self._stored.champion.number))
        return listed(self._snapshot_at(self.tip).names_that_differ(measured)) or "the study"

    def commit(self, number: int) -> str:
        return self._commits[formats.record_path(self.study.records_folder, number)]

    def patches(self, numbers: Iterable[int], errors: str = "replace") -> dict[int, str]:
        paths = {n: formats.patch_path(self.study.records_folder, n) for n in numbers}
        found = self.repository.read_at(self.tip, paths.values())
        return {
            number: found.get(path, b"").decode(errors=errors) for number, path in paths.items()
        }

    @cached_property
    def _stored(self) -> History:
        folder = self.study.records_folder
        paths = [
            p for p in self.repository.paths_at(self.tip, folder) if formats.kind_of(folder, p)
        ]
        records, certificates, stops = [], [], []
        for path, data in self.repository.read_at(self.tip, paths).items():
            if (kind := formats.kind_of(folder, path)) is Certificate:
                certificates.append(formats.load(Certificate, path, data))
            elif kind is Stop:
                stops.append(formats.load(Stop, path, data))
            else:
                records.append(formats.load(Record, path, data))
        if not records or sorted(record.number for record in records) != [*range(len(records))]:
            raise BadInput(f"{folder} lacks some of its records. Restore them from git history")
        return History(
            tuple(sorted(records, key=lambda record: record.number)),
            tuple(sorted(certificates, key=lambda certificate: certificate.number)),
            tuple(sorted(stops, key=lambda stop: stop.number)),
        )

    @cached_property
    def _measured_commit(self) -> str | None:
        """One whose study is as the champion was measured."""

        def when_kept() -> Snapshot:
            return self._snapshot_at(self.commit(self._stored.champion.number))

        if is_as_measured(self._snapshot_at(self.tip), self._stored, when_kept):
            return self.tip
        if self.is_merged and is_as_measured(when_kept(), self._stored, when_kept):
            return self.commit(self._stored.champion.number)
        return None

    @cached_property
    def _snapshot_at(self) -> Callable[[str], Snapshot]:
        return cache(lambda commit: Snapshot(self.repository, commit))

    @cached_property
    def _commits(self) -> dict[str, str]:
        return self.repository.last_commits(self.tip, self.study.records_folder)


def read_run(study: Study, warn: Callable[[str], object] = lambda words: None) -> StoredRun:
    """`warn` is told when this may not be the run that is meant."""
    repository = Repository(study)
    if not (found := find_run(repository)):
        words = f'there is no run named "{study.name}" yet. `nightloop run` starts it.'
        raise BadInput(f"{words} {other_runs(repository)}".strip())
    if found.warning:
        warn(found.warning)
    run = StoredRun(repository, study, found.tip, found.is_merged)
    if run.has_moved_on:
        warn(f"{run.changes_since_measured()} changed in your branch after the night's results")
    return run
