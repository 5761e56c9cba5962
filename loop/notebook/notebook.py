"""A run's notebook, open for writing. The tip of its branch is always the champion."""

import math
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property

from loop.errors import BadInput, EnvironmentFailure
from loop.notebook import formats, messages
from loop.notebook.finding import branch_name, find_run, other_runs
from loop.notebook.reading import StoredRun
from loop.notebook.repository import Repository
from loop.notebook.run_branch import RunBranch
from loop.notebook.state import StateFolder, state_folder
from loop.notebook.study_copy import StudyCopy, is_prose
from loop.notebook.working_files import WorkingFiles
from loop.notebook.worktree import Worktree
from loop.records import Certificate, Files, Outcome, Record, Stop, digest
from loop.referee.history import History
from loop.study.program import PROGRAM, Study
from loop.system.files import write_whole
from loop.system.text import listed

_LATELY = 100  # experiments
_A_MOMENT = 10  # seconds
_PATCHES_KEPT = 16  # in memory


class Notebook:
    def __init__(
        self,
        repository: Repository,
        state: StateFolder,
        branch: RunBranch,
        copy: StudyCopy,
        history: History,
    ) -> None:
        self._study, self._repository, self._branch = repository.study, repository, branch
        self.branch, self.copy, self.folder = branch_name(self._study), copy, copy.folder
        self.state, self.journal, self.history = state, state.journal, history
        self._entries_at_start = len(history.entries)
        self._latest: tuple[str, float] | None = None  # the message and time of the tip's commit
        self._patches: dict[int, str] = {}

    @property
    def champion(self) -> Files:
        return self.copy.champion

    def add(self, record: Record, candidate: Files, patch: str) -> None:
        self._refuse_changes_by_others()
        folder, is_champion = self._study.records_folder, record.verdict in ("baseline", "keep")
        if (
            record.number
            and record.verdict == "baseline"
            and (taken_in := self.copy.take_uncommitted())
        ):
            # Not before now: a run stopped in between would hold a task that nothing measured.
            message = "study: Take in a changed task\n\nOld scores no longer compare.\n"
            self._branch.commit(taken_in, message)
        if record.verdict == "keep":
            self.copy.keep(candidate)
        if is_champion:
            record = replace(
                record, seal=self.copy.seal(record.task), starts_over=bool(self.history.altered)
            )
            self.state.pictures.save_films(f"{record.number:04}", record.outcomes)
            self.state.pictures.save_survivors(f"{record.number:04}", record)
        self.state.pictures.save_evidence(f"{record.number:04}", record.outcomes)
        self.state.pictures.save_bugs(record.played)
        if any(outcome.status == "fail" for outcome in record.rivals):
            self.state.pictures.save_evidence(f"rivals-{record.number:04}", record.rivals)
        files = {formats.record_path(folder, record.number): formats.dump(record)}
        if patch:
            files[formats.patch_path(folder, record.number)] = patch.encode(
                errors="surrogateescape"
            )
        self._commit_entry(files, messages.record_message(record))
        self._remember_patch(record.number, patch)
        self.history = self.history.with_entry(formats.without_evidence(record))

    def add_certificate(self, certificate: Certificate) -> None:
        self._refuse_changes_by_others(scan=True)
        certificate = replace(certificate, seal=self.copy.seal(self.history.champion.task))
        path = formats.certificate_path(self._study.records_folder, certificate.number)
        key = f"certificate-{certificate.number:04}"
        self.state.pictures.save_evidence(key, certificate.outcomes)
        self.state.pictures.save_films(key, certificate.outcomes)
        self.state.pictures.save_bugs(certificate.played)
        if certificate.mutated:
            self.state.pictures.save_survivors(f"{certificate.champion:04}", certificate)
        if self.history.champion.vision not in ("", "local"):
            self.state.pictures.save_answers(certificate.champion, certificate.outcomes)
        message = messages.certificate_message(certificate)
        self._commit_entry({path: formats.dump(certificate)}, message)
        self.history = self.history.with_entry(formats.without_evidence(certificate))

    def add_stop(self, stop: Stop, answer: Sequence[str]) -> None:
        """The last commit that an open notebook can take."""
        path = self._repository.prefix + formats.stop_path(self._study.records_folder, stop.number)
        changes, (message, made) = {path: formats.dump_stop(stop)}, self._latest or ("", -math.inf)
        changes |= self._inherited()
        # A stop that the last entry brought on joins its commit, which nobody has had time to take.
        if stop.reason != "interrupted" and time.monotonic() - made < _A_MOMENT:
            self._branch.amend(changes, messages.with_stop(message, answer))
        else:
            self._branch.commit(changes, messages.stop_message(stop, answer))
        self.history = replace(self.history, stops=(*self.history.stops, stop))

    @contextmanager
    def draft(self) -> Iterator["Notebook"]:
        """Goes on from here, on a branch that is thrown away unless `adopt` takes its entries."""
        name, state = (
            f"nightloop-draft/{self._study.name}",
            StateFolder(self.state.folder / "draft"),
        )
        branch = RunBranch(self._repository, name, self._branch.tip, self.state.worktree)
        shutil.rmtree(state.folder, ignore_errors=True)  # of one that was killed
        state.folder.mkdir()
        try:
            yield Notebook(self._repository, state, branch, self.copy, self.history)
        finally:
            branch.delete()
            shutil.rmtree(state.folder, ignore_errors=True)

    def adopt(self, draft: "Notebook") -> None:
        assert draft._branch.tip
        self._branch.move_to(draft._branch.tip)
        self.history = draft.history
        for file in draft.state.folder.glob("evidence/*"):
            write_whole(self.state.folder / "evidence" / file.name, file.read_bytes())

    @property
    def has_grown(self) -> bool:
        """Since it was opened."""
        return len(self.history.entries) > self._entries_at_start

    def _commit_entry(self, files: Files, message: str) -> None:
        self._latest, prefix = None, self._repository.prefix
        changes = self.copy.take_uncommitted() | {prefix + p: data for p, data in files.items()}
        changes |= self._inherited()
        before = self._record_bytes
        self._branch.commit(changes, message)
        self._record_bytes = before + sum(map(len, files.values()))
        self._latest = message, time.monotonic()

    def _inherited(self) -> dict[str, bytes]:
        """A parent may be in no commit, so the notebook keeps the settings themselves."""
        study = self._study
        path = self._repository.prefix + formats.settings_path(study.records_folder)
        text = formats.dump_settings(study.settings).decode() if study.parents else ""
        return {path: study.privacy.scrub(text).encode()} if text else {}

    def _refuse_changes_by_others(self, scan: bool = False) -> None:
        if changed := self.copy.changed_by_others(scan):
            self.journal.forget()
            raise EnvironmentFailure(
                f"something changed {listed(changed)} in the run's worktree, so what was being "
                "measured does not count. `nightloop run` carries on with a new copy"
            )

    @cached_property
    def _record_bytes(self) -> int:
        tip = self._branch.tip
        return self._repository.bytes_at(tip, self._study.records_folder) if tip else 0

    def fits_in(self, most: float) -> bool:
        """In bytes, records and state together. What no brief needs is deleted to make room."""
        needed = {
            *self._champion_keys(),
            *(f"{kind}-{self.history.champion.number:04}" for kind in ("answers", "mutants")),
        }
        needed |= {f"{record.number:04}" for record in self.history.records[-1:]}
        return self.state.shrink_to(most - self._record_bytes, needed)

    def take_in_prose(self) -> bool:
        """Commits the user's program.md and `read` files when they have changed. True if so."""
        if names := self.copy.take_in_prose(self._branch.tip):
            message = "study: Take in the edited program.md and what it reads\n"
            self._branch.commit(self.copy.take_uncommitted(), message)
            if data := [name for name in names if not is_prose(name)]:
                self.history = self.history.with_altered_champion(listed(data))
        return bool(names)

    def take_in_task(self) -> None:
        """Takes all the user's files but the champion's own. The next baseline commits them."""
        self.copy.take_in_all(self._branch.tip, keep_wins=True)

    def out_of_date(self) -> list[str]:
        """Files that attempts use, and that the user has changed since the run took them."""
        return self.copy.out_of_date(self._branch.tip)

    def edited_by_the_user(self) -> list[str]:
        """Editable files of the checkout that are neither the start's nor a winner's."""
        theirs = self.copy.users_editable_files()
        if digest(theirs) in {record.version for record in self.history.records}:
            return []
        start = self.version(self.history.records[0]) or theirs
        return [p for p, data in theirs.items() if data not in (start.get(p), self.champion.get(p))]

    def version(self, record: Record) -> Files | None:
        """The editable files of a baseline or a keep. A shallow clone may not have them."""
        assert self._branch.tip
        snapshot = StoredRun(self._repository, self._study, self._branch.tip).version(record)
        return snapshot.editable() if snapshot else None

    def patch(self, number: int) -> str:
        if number not in self._patches and (tip := self._branch.tip):
            stored = StoredRun(self._repository, self._study, tip).patches(
                [number], "surrogateescape"
            )
            self._remember_patch(number, stored[number])
        return self._patches[number]

    def _remember_patch(self, number: int, patch: str) -> None:
        self._patches = dict([*self._patches.items(), (number, patch)][-_PATCHES_KEPT:])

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


@contextmanager
def open_notebook(
    study: Study, say: Callable[[str], object] = lambda words: None
) -> Iterator[Notebook]:
    """`say` is told what the run takes otherwise than the user may expect."""
    repository = Repository(study)
    if PROGRAM not in (working := WorkingFiles(repository)).sources:
        raise BadInput(f"git ignores {study.folder / PROGRAM}. Move the study, or stop ignoring it")
    for words in working.warnings():
        say(words)
    state, name = StateFolder(state_folder(repository, study.name)), branch_name(study)
    with state.locked(), closing(Worktree(repository, state.worktree)) as tree:
        found = find_run(repository)
        if found and found.is_behind:
            raise BadInput(f"{found.warning}, or start another run with --name")
        if not found:
            state.forget_deleted_run()
        if warning := found.warning if found else _about_a_new_run(repository):
            say(warning)
        # As the tip is, even if it is the user's own commit: that is what the run goes on from.
        run = StoredRun(repository, study, found.tip) if found else None
        history = run.history if run else History()
        branch = RunBranch(repository, name, run.tip if run else None, state.worktree)
        tree.claim(branch.ref, branch.any_commit())
        copy = StudyCopy(working, tree, say)
        if run and not (found and found.is_merged and history.altered):
            copy.resume(run.snapshot, run.tip)
        else:
            copy.take_in_all(branch.tip, keep_wins=bool(run))
        if run and not history.altered and digest(copy.champion) != history.champion.version:
            history = history.with_altered_champion("an editable file")
        yield Notebook(repository, state, branch, copy, history)


def _about_a_new_run(repository: Repository) -> str:
    others = other_runs(repository)
    return others and f'there is no run named "{repository.study.name}", so one starts. {others}'
