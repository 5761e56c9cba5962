"""A run's notebook, open for writing. The tip of its branch is always the champion."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from loop.errors import BadInput
from loop.files import changes_between, read_files
from loop.history import History
from loop.notebook import formats, messages
from loop.notebook.reading import Run, branch_name, find_tip
from loop.notebook.repository import Repository
from loop.notebook.state import State, state_folder
from loop.notebook.worktree import Worktree
from loop.records import Certificate, Files, Outcome, Record
from loop.study import PROGRAM, Study


class Notebook:
    def __init__(
        self, study: Study, repository: Repository, state: State, tree: Worktree, history: History
    ) -> None:
        self._study, self._repository, self._tree = study, repository, tree
        self.branch, self.folder = branch_name(study), tree.folder
        self.state, self.history = state, history
        self._new_task = False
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
        if any(outcome.status == "fail" for outcome in record.rivals):
            self.state.save_evidence(f"rivals-{record.number:04}", record.rivals)
        if self._new_task:
            # Not before now: a run stopped in between would hold a task that nothing measured.
            self._tree.commit(
                {}, "study: Take in a changed task\n\nOld scores no longer compare.\n"
            )
            self._new_task = False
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

    def take_in_prose(self) -> bool:
        """Commits the user's program.md and `read` files when they have changed. True if so."""
        theirs = filter(self._study.is_read, self._repository.working_paths())
        files = read_files(self._study.folder, self._not_ours(theirs))
        # A script may be among them, and only a new baseline may change how versions are measured.
        have = read_files(self.folder, files)
        new = {p: d for p, d in files.items() if p not in have or p.endswith((".md", ".txt"))}
        new[PROGRAM] = self._study.source
        if changes := changes_between(read_files(self.folder, new), new):
            self._tree.commit(changes, "study: Take in the edited program.md and what it reads\n")
        return bool(changes)

    def take_in_task(self) -> None:
        """Takes all the user's files but the champion's own. The next baseline commits them."""
        theirs = self._not_ours(self._repository.working_paths())
        before = self._tree.paths()
        self._tree.mirror(theirs, keep={*before} - {*self._not_ours(before)})
        self._new_task = True
        self.champion = read_files(self.folder, filter(self._study.may_edit, self._tree.paths()))

    def out_of_date(self) -> list[str]:
        """Files that attempts use, and that the user has changed since the run took them."""
        paths = self._not_ours(self.paths())
        theirs = read_files(self._study.folder, paths)
        return list(changes_between(read_files(self.folder, paths), theirs))

    def ignored(self, paths: list[str]) -> set[str]:
        return self._tree.ignored(paths)

    def _not_ours(self, paths: Iterable[str]) -> list[str]:
        """Leaves out the records, the champion's files, and any that a keep changed or deleted."""
        ours = {*self.champion, *self._tree.written_by_keeps(self._study.records_folder)}
        return self._outside_records([path for path in paths if path not in ours])

    def patch(self, number: int) -> str:
        path = self.folder / formats.patch_path(self._study.records_folder, number)
        return path.read_bytes().decode() if path.exists() else ""

    def examples(self, entry: Record | Certificate) -> list[Outcome]:
        kind = "certificate-" if isinstance(entry, Certificate) else ""
        return self.state.load_evidence(f"{kind}{entry.number:04}")

    def champion_examples(self) -> list[Outcome]:
        """Failures of the champion, from its own experiment to the races that it ran lately."""
        history = self.history
        entries: list[Record | Certificate] = [
            history.champion,
            *history.champion_certificates[-3:],
        ]
        raced = [r for r in history.challengers if any(o.status == "fail" for o in r.rivals)]
        return [
            *(outcome for entry in entries for outcome in self.examples(entry)),
            *(o for r in raced[-3:] for o in self.state.load_evidence(f"rivals-{r.number:04}")),
        ]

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
