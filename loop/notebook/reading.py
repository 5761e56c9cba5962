"""Reads a run from git alone, so that a fresh clone gives the same answers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from loop.errors import BadInput
from loop.kit.text_file import decode
from loop.notebook import formats
from loop.notebook.repository import Repository, git
from loop.records import Certificate, Files, Record, Stop, digest
from loop.referee.history import History
from loop.study.front_matter import parse_program
from loop.study.program import PROGRAM, Study
from loop.study.settings import Settings


def branch_name(study: Study) -> str:
    return f"nightloop/{study.name}"


def find_tip(repository: Repository, study: Study) -> str | None:
    """The run's branch, else a remote's copy of it."""
    branch = branch_name(study)
    patterns = f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
    tips = git(repository.folder, "for-each-ref", "--format=%(objectname)", *patterns)
    return next(iter(tips.split()), None)


@dataclass(frozen=True)
class StoredRun:
    repository: Repository
    study: Study
    tip: str

    @cached_property
    def history(self) -> History:
        folder = self.study.records_folder
        paths = [p for p in self.repository.paths_at(self.tip, folder) if p.endswith(".json")]
        records, certificates, stops = [], [], []
        for path, data in self.repository.read_at(self.tip, paths).items():
            if path.startswith(f"{folder}/certificates/"):
                certificates.append(formats.load(Certificate, path, data))
            elif path.startswith(f"{folder}/stops/"):
                stops.append(formats.load(Stop, path, data))
            elif path.endswith("/record.json"):
                records.append(formats.load(Record, path, data))
        return History(
            tuple(sorted(records, key=lambda record: record.number)),
            tuple(sorted(certificates, key=lambda certificate: certificate.number)),
            tuple(sorted(stops, key=lambda stop: stop.number)),
        )

    @cached_property
    def settings(self) -> Settings:
        """As the run last took them in, which the checkout's program.md may not be."""
        with suppress(KeyError, BadInput, UnicodeDecodeError):
            text = decode(self.repository.read_at(self.tip, [PROGRAM])[PROGRAM])
            return parse_program(text.lstrip("\ufeff"), Path(PROGRAM))[0]
        return self.study.settings

    @cached_property
    def champion(self) -> Files:
        return self.files_at(self.champion_commit)

    @cached_property
    def champion_commit(self) -> str:
        """The tip, unless the run was merged and its files have been edited since."""
        record = self.history.champion
        if self.tip == find_tip(self.repository, self.study):
            return self.tip
        for commit in (self.tip, self.commit(record.number)):
            if digest(self.files_at(commit)) == record.version:
                return commit
        raise BadInput(
            f"no commit here holds the files of experiment {record.number}. "
            f"Fetch the branch {branch_name(self.study)}, or restore it"
        )

    def files_at(self, commit: str) -> Files:
        """The editable ones."""
        paths = filter(self.study.may_edit, self.repository.paths_at(commit))
        return self.repository.read_at(commit, list(paths))

    def commit(self, number: int) -> str:
        return self._commits[formats.record_path(self.study.records_folder, number)]

    def patches(self, numbers: Iterable[int]) -> dict[int, str]:
        paths = {n: formats.patch_path(self.study.records_folder, n) for n in numbers}
        found = self.repository.read_at(self.tip, list(paths.values()))
        return {number: found.get(path, b"").decode() for number, path in paths.items()}

    @cached_property
    def _commits(self) -> dict[str, str]:
        return self.repository.last_commits(self.tip, self.study.records_folder)


def read_run(study: Study) -> StoredRun:
    """From its branch or, where that was merged and deleted, from the current commit."""
    repository = Repository(study)
    tip = find_tip(repository, study) or repository.commit_of("HEAD")
    if tip and (run := StoredRun(repository, study, tip)).history.records:
        return run
    others = git(
        study.folder, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/nightloop"
    )
    hint = f" For another, use --name: {', '.join(others.split())}" if others else ""
    raise BadInput(f'there is no run named "{study.name}" yet. `nightloop run` starts it.{hint}')
