"""A run's notebook, open for writing. The tip of its branch is always the champion."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from loop.errors import BadInput
from loop.files import changes_between, read_files
from loop.notebook import formats, messages
from loop.notebook.reading import Run, branch_name, find_tip
from loop.notebook.repository import Repository
from loop.notebook.state import State, state_folder
from loop.notebook.worktree import Worktree
from loop.records import Certificate, Files, History, Outcome, Record
from loop.study import PROGRAM, Study


class Notebook:
    def __init__(
        self, study: Study, repository: Repository, state: State, tree: Worktree, history: History
    ) -> None:
        self._study, self._repository, self._tree = study, repository, tree
        self.branch, self.folder = branch_name(study), tree.folder
        self.state, self.history = state, history
        if not history.records:
            tree.mirror(self._outside_records(repository.working_paths()))
        self.champion: Files = read_files(self.folder, filter(study.may_edit, tree.paths()))

    def paths(self) -> list[str]:
        """The study's files, without this run's records."""
        return self._outside_records(self._tree.paths())

    def add(self, record: Record, candidate: Files, patch: str) -> None:
        folder = self._study.records_folder
        changes = changes_between(self.champion, candidate) if record.verdict == "keep" else {}
        changes[formats.record_path(folder, record.number)] = formats.dump(record)
        changes[formats.patch_path(folder, record.number)] = patch.encode() or None
        self.state.save_evidence(f"{record.number:04}", record.outcomes)
        self._tree.commit(changes, messages.record_message(record))
        records = (*self.history.records, formats.without_evidence(record))
        self.history = replace(self.history, records=records)
        if record.verdict == "keep":
            self.champion = candidate

    def add_certificate(self, certificate: Certificate) -> None:
        path = formats.certificate_path(self._study.records_folder, certificate.number)
        self.state.save_evidence(f"certificate-{certificate.number:04}", certificate.outcomes)
        message = messages.certificate_message(certificate)
        self._tree.commit({path: formats.dump(certificate)}, message)
        certificates = (*self.history.certificates, formats.without_evidence(certificate))
        self.history = replace(self.history, certificates=certificates)

    def take_in_program(self) -> bool:
        """Commits the user's program.md when it has changed. True if so."""
        if (self.folder / PROGRAM).read_bytes() == self._study.source:
            return False
        self._tree.commit({PROGRAM: self._study.source}, "study: Take in the edited program.md\n")
        return True

    def take_in_task(self) -> None:
        """Commits all the user's files but those that the champion has its own version of."""
        before = self._tree.paths()
        ours = {*self.champion, *({*before} - {*self._outside_records(before)})}
        theirs = self._outside_records(self._repository.working_paths())
        self._tree.mirror([path for path in theirs if path not in ours], keep=ours)
        self._tree.commit(
            {}, "study: Take in a changed task\n\nEarlier scores no longer compare.\n"
        )
        self.champion = read_files(self.folder, filter(self._study.may_edit, self._tree.paths()))

    def patch(self, number: int) -> str:
        path = self.folder / formats.patch_path(self._study.records_folder, number)
        return path.read_bytes().decode() if path.exists() else ""

    def examples(self, entry: Record | Certificate) -> list[Outcome]:
        kind = "certificate-" if isinstance(entry, Certificate) else ""
        return self.state.load_evidence(f"{kind}{entry.number:04}")

    def _outside_records(self, paths: list[str]) -> list[str]:
        return [path for path in paths if not path.startswith(f"{self._study.records_folder}/")]


@contextmanager
def open_notebook(study: Study) -> Iterator[Notebook]:
    repository = Repository(study.folder)
    if PROGRAM not in repository.working_paths():
        raise BadInput(f"git ignores {study.folder / PROGRAM}. Move the study, or stop ignoring it")
    state, branch = State(state_folder(repository, study.name)), branch_name(study)
    with state.locked():
        tip = find_tip(repository, study)
        history = Run(repository, study, tip).history if tip else History()
        if tip and not history.records:
            raise BadInput(f"the branch {branch} belongs to something else. Use another --name")
        if not tip:
            state.forget_deleted_run()
        tree = Worktree(repository, state.folder / "worktree", branch, tip)
        try:
            yield Notebook(study, repository, state, tree, history)
        finally:
            tree.remove()
