"""A run's notebook, open for writing. The tip of its branch is always the champion."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from loop.errors import BadInput
from loop.notebook import formats, messages
from loop.notebook.reading import StoredRun, branch_name, find_tip
from loop.notebook.repository import Repository
from loop.notebook.state import StateFolder, state_folder
from loop.notebook.worktree import Worktree
from loop.records import Certificate, Files, Outcome, Record, Stop
from loop.referee.history import History
from loop.study.program import PROGRAM, Study
from loop.system.files import bytes_in, changes_between, read_files

_LATELY = 100  # experiments
_A_MOMENT = 10  # seconds


class Notebook:
    def __init__(
        self,
        study: Study,
        repository: Repository,
        state: StateFolder,
        tree: Worktree,
        history: History,
    ) -> None:
        self._study, self._repository, self._tree = study, repository, tree
        self.branch, self.folder = branch_name(study), tree.folder
        self.state, self.journal, self.history = state, state.journal, history
        self._records, self._new_task = self.folder / study.records_folder, False
        self._record_bytes = bytes_in(self._records)
        self._entries_at_start = len(history.entries)
        self._latest: tuple[str, float] | None = None  # the message and time of the tip's commit
        self.left_out: dict[str, str] = {}  # the user's files that hold a secret, with its name
        if not history.records:
            theirs = self._outside_records(repository.working_paths())
            tree.mirror(self._without_secrets(theirs), keep=self.left_out)
        self.champion: Files = read_files(self.folder, filter(study.may_edit, self.paths()))

    def paths(self) -> list[str]:
        """The study's files, without this run's records."""
        return self._tree.paths(skip=self._records)

    def add(self, record: Record, candidate: Files, patch: str) -> None:
        folder, stored = self._study.records_folder, formats.dump(record)
        changes = changes_between(self.champion, candidate) if record.verdict == "keep" else {}
        changes[formats.record_path(folder, record.number)] = stored
        changes[formats.patch_path(folder, record.number)] = patch.encode() or None
        self.state.pictures.save_evidence(f"{record.number:04}", record.outcomes)
        if record.verdict in ("baseline", "keep"):
            self.state.pictures.save_films(f"{record.number:04}", record.outcomes)
        if any(outcome.status == "fail" for outcome in record.rivals):
            self.state.pictures.save_evidence(f"rivals-{record.number:04}", record.rivals)
        if self._new_task:
            # Not before now: a run stopped in between would hold a task that nothing measured.
            self._tree.commit(
                {}, "study: Take in a changed task\n\nOld scores no longer compare.\n"
            )
            self._new_task = False
        self._commit_entry(changes, messages.record_message(record))
        self._record_bytes += len(stored) + len(patch)
        self.history = self.history.with_entry(formats.without_evidence(record))
        if record.verdict == "keep":
            self.champion = candidate

    def add_certificate(self, certificate: Certificate) -> None:
        path = formats.certificate_path(self._study.records_folder, certificate.number)
        key = f"certificate-{certificate.number:04}"
        self.state.pictures.save_evidence(key, certificate.outcomes)
        self.state.pictures.save_films(key, certificate.outcomes)
        if self.history.champion.vision not in ("", "local"):
            self.state.pictures.save_answers(certificate.champion, certificate.outcomes)
        message = messages.certificate_message(certificate)
        self._commit_entry({path: (stored := formats.dump(certificate))}, message)
        self._record_bytes += len(stored)
        self.history = self.history.with_entry(formats.without_evidence(certificate))

    def add_stop(self, stop: Stop, answer: Sequence[str]) -> None:
        """The last commit that an open notebook can take."""
        path = formats.stop_path(self._study.records_folder, stop.number)
        self._tree.unstage()
        changes, (message, made) = {path: formats.dump_stop(stop)}, self._latest or ("", -math.inf)
        # A stop that the last entry brought on joins its commit, which nobody has had time to take.
        if stop.reason != "interrupted" and time.monotonic() - made < _A_MOMENT:
            self._tree.amend(changes, messages.with_stop(message, answer))
        else:
            self._tree.commit(changes, messages.stop_message(stop, answer))
        self.history = replace(self.history, stops=(*self.history.stops, stop))

    @property
    def has_grown(self) -> bool:
        """Since it was opened."""
        return len(self.history.entries) > self._entries_at_start

    def _commit_entry(self, changes: Mapping[str, bytes | None], message: str) -> None:
        self._latest = None
        self._tree.commit(changes, message)
        self._latest = message, time.monotonic()

    def fits_in(self, most: float) -> bool:
        """In bytes, records and state together. What no brief needs is deleted to make room."""
        needed = {*self._champion_keys(), f"answers-{self.history.champion.number:04}"}
        needed |= {f"{record.number:04}" for record in self.history.records[-1:]}
        return self.state.shrink_to(most - self._record_bytes, needed)

    def take_in_prose(self) -> bool:
        """Commits the user's program.md and `read` files when they have changed. True if so."""
        theirs = filter(self._study.is_read, self._repository.working_paths())
        paths = self._without_secrets([PROGRAM, *self._not_ours(theirs)])
        # A link was taken in as a link. What it leads to may be private, and is never copied.
        folder = self._study.folder
        files = read_files(folder, (path for path in paths if not (folder / path).is_symlink()))
        # A script may be among them, and only a new baseline may change how versions are measured.
        have = read_files(self.folder, files)
        new = {p: d for p, d in files.items() if p not in have or p.endswith((".md", ".txt"))}
        new[PROGRAM] = self._study.source
        if changes := changes_between(read_files(self.folder, new), new):
            self._tree.commit(changes, "study: Take in the edited program.md and what it reads\n")
        return bool(changes)

    def take_in_task(self) -> None:
        """Takes all the user's files but the champion's own. The next baseline commits them."""
        theirs = self._without_secrets(self._not_ours(self._repository.working_paths()))
        before = self._tree.paths()
        self._tree.mirror(theirs, keep=({*before} - {*self._not_ours(before)}) | {*self.left_out})
        self._new_task = True
        self.champion = read_files(self.folder, filter(self._study.may_edit, self.paths()))

    def out_of_date(self) -> list[str]:
        """Files that attempts use, and that the user has changed since the run took them."""
        paths = self._not_ours(self.paths())
        theirs = read_files(self._study.folder, paths)
        return list(changes_between(read_files(self.folder, paths), theirs))

    def ignored(self, paths: list[str]) -> set[str]:
        return self._tree.ignored(paths)

    def _without_secrets(self, paths: list[str]) -> list[str]:
        """What the user has committed is theirs to answer for. The run commits no secret itself."""
        study, repository = self._study, self._repository
        new = sorted(repository.uncommitted() & {*paths}) if study.privacy.in_files else []
        committed = repository.read_at("HEAD", new)
        for path in (path for path in new if not (study.folder / path).is_symlink()):
            data = (study.folder / path).read_bytes()
            if name := study.privacy.brought_by(data, committed.get(path, b"")):
                if path == PROGRAM or study.may_edit(path):
                    raise BadInput(
                        f"{path} holds the value of {name}, and the run would commit it. "
                        "Take it out: a test gets secrets from its `secrets` fixture"
                    )
                self.left_out[path] = name
        return [path for path in paths if path not in self.left_out]

    def _not_ours(self, paths: Iterable[str]) -> list[str]:
        """Leaves out the records, the champion's files, and any that a keep changed or deleted."""
        ours = {*self.champion, *self._tree.written_by_keeps(self._study.records_folder)}
        return self._outside_records([path for path in paths if path not in ours])

    def version(self, record: Record) -> Files:
        """The editable files of a baseline or a keep."""
        tip = find_tip(self._repository, self._study)
        assert tip
        run = StoredRun(self._repository, self._study, tip)
        return run.files_at(run.commit(record.number))

    def patch(self, number: int) -> str:
        path = self.folder / formats.patch_path(self._study.records_folder, number)
        return path.read_bytes().decode() if path.exists() else ""

    def examples(self, record: Record) -> list[Outcome]:
        return self.state.pictures.load_evidence(f"{record.number:04}")

    def champion_examples(self) -> list[Outcome]:
        """Failures of the champion, from its own experiment to the races that it ran lately."""
        return [o for key in self._champion_keys() for o in self.state.pictures.load_evidence(key)]

    def _champion_keys(self) -> list[str]:
        history = self.history
        lately = history.challengers[-_LATELY:]
        raced = [r for r in lately if any(o.status == "fail" for o in r.rivals)]
        return [
            f"{history.champion.number:04}",
            *(f"certificate-{c.number:04}" for c in history.champion_certificates[-3:]),
            *(f"rivals-{record.number:04}" for record in raced[-3:]),
        ]

    def _outside_records(self, paths: list[str]) -> list[str]:
        return [path for path in paths if not path.startswith(f"{self._study.records_folder}/")]


@contextmanager
def open_notebook(study: Study) -> Iterator[Notebook]:
    repository = Repository(study)
    if PROGRAM not in repository.working_paths():
        raise BadInput(f"git ignores {study.folder / PROGRAM}. Move the study, or stop ignoring it")
    state, branch = StateFolder(state_folder(repository, study.name)), branch_name(study)
    with state.locked():
        tip = find_tip(repository, study)
        history = StoredRun(repository, study, tip).history if tip else History()
        if tip and not history.records:
            raise BadInput(f"the branch {branch} belongs to something else. Use another --name")
        if not tip:
            state.forget_deleted_run()
        tree = Worktree(repository, state.worktree, branch, tip)
        try:
            yield Notebook(study, repository, state, tree, history)
        finally:
            tree.remove()
