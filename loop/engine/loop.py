"""Propose, measure, decide, record."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from loop.coders import Coder, CoderContext
from loop.engine.budget import Allowance, Budget, OutOfRoom
from loop.engine.candidate import Candidate, make_candidate
from loop.engine.certifier import Certifier
from loop.engine.experiment import Experiment
from loop.engine.measurement import FOR_THE_CONTROL, Measurement
from loop.engine.prefetch import ProposalPrefetcher
from loop.engine.proposals import Proposals
from loop.engine.scheduler import Scheduler
from loop.errors import BadInput, EnvironmentFailure, LimitReached, SiteRefused
from loop.notebook.notebook import Notebook
from loop.records import Outcome, Proposal, Record, digest
from loop.referee import Referee
from loop.referee.comparison import PlannedAttempt
from loop.referee.score import Score, seed_stream
from loop.study.program import Study
from loop.system.listener import Listener
from loop.system.signals import uninterrupted
from loop.system.text import clip, one_line
from loop.tasks import Task
from loop.tasks.browser import clock_check


@dataclass
class Loop:
    study: Study
    notebook: Notebook
    task: Task
    referee: Referee
    context: CoderContext
    scheduler: Scheduler
    budget: Budget
    listener: Listener
    seed: int
    vision: str
    task_digest: str

    @cached_property
    def certifier(self) -> Certifier:
        return Certifier(self.study.settings, self.notebook, self.scheduler, self.budget, self.seed)

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(self.context, self.budget, self.listener)

    @cached_property
    def ahead(self) -> ProposalPrefetcher:
        return ProposalPrefetcher(self.context, self.budget, self.certifier.reserve)

    def run(self, coder: Coder) -> None:
        """Returns when the goal is certified. Every other ending is raised."""
        self.ensure_baseline(coder.name)
        while not self.certify():
            self.check_limits()
            try:
                self.experiment(*self._next(coder), coder)
            except LimitReached:
                if not self.certifier.certify(last_chance=True):
                    raise

    def _next(self, coder: Coder) -> tuple[Proposal, str]:
        if proposal := self.ahead.take():
            return proposal, coder.name
        with self.ahead.timing():
            return self.proposals.next(coder, self._allowance())

    def certify(self) -> bool:
        """Runs a certificate that is due, or the last one when there is no room to search on."""
        if self.certifier.certify():
            return True
        try:
            self.check_limits()
        except LimitReached as reached:
            return reached.limit != "disk" and self.certifier.certify(last_chance=True)
        return False

    def ensure_baseline(self, coder: str) -> None:
        history = self.notebook.history
        if not history.records:
            self._baseline("The start", coder)
        elif history.baseline.task != self.task_digest:
            self._baseline("Measure the champion on the changed task", coder)
        elif history.awaits_the_control or (
            self.study.settings.browser and history.predates_the_control
        ):
            self._baseline("Measure the champion with the dead-input control", coder)

    def check_limits(self) -> None:
        self.budget.check(self.referee.least_attempts, self.certifier.reserve())

    def experiment(self, proposal: Proposal, coder: str, idle: Coder | None = None) -> Record:
        """The `idle` coder may be asked for the next edit meanwhile."""
        candidate = make_candidate(proposal, self.study, self.notebook, self.task)
        record, experiment = self._new_record(proposal, coder), self._experiment(candidate)
        if candidate.problem:
            invalid = replace(record, verdict="invalid", reason=candidate.problem)
            return self._commit(invalid, experiment.measurement, candidate.patch)
        self.proposals.keep(record, candidate.files)
        self.listener.doing(f"experiment {record.number}: {record.summary}")
        self.ahead.ask(idle, candidate.patch, experiment.measurement.virtual)
        first = record.number
        try:
            while self._is_overtaken(experiment, coder, may_collapse=record.number == first):
                record, experiment = self._new_record(proposal, coder), self._experiment(candidate)
                self.listener.doing(f"experiment {record.number}: {record.summary}")
        except (EnvironmentFailure, LimitReached) as error:
            record = self._commit(
                experiment.verdict(record, error), experiment.measurement, candidate.patch
            )
            is_final = isinstance(error, SiteRefused) or getattr(error, "limit", "") == "attempts"
            if record.verdict == "void" and not is_final:
                self.proposals.keep(record, candidate.files)  # it is still owed a verdict
            if isinstance(error, OutOfRoom):
                return record
            raise
        return self._commit(experiment.verdict(record), experiment.measurement, candidate.patch)

    def _is_overtaken(self, experiment: Experiment, coder: str, may_collapse: bool) -> bool:
        """Decides the contest, unless the champion first needs a new baseline."""
        settings, measurement, seeds = (
            self.study.settings,
            experiment.measurement,
            self._seeds("clocks"),
        )
        if not (
            differ := clock_check.of_the_champion(
                settings, self.notebook.history, measurement, seeds
            )
        ):
            if may_collapse and (collapse := experiment.review()):
                self._baseline("Measure the champion again", coder, collapse, measurement.rivals)
                return True
            decision = experiment.decide()
            if decision.keep or decision.tied:
                differ = clock_check.of_the_version(
                    settings, measurement, seeds, lost=not decision.keep
                )
        if differ:
            experiment.withdraw()
            self._baseline("Measure the champion on the real clock", coder, differ=differ)
        return bool(differ)

    def _baseline(
        self,
        summary: str,
        coder: str,
        why: str = "",
        doubts: Sequence[Outcome] = (),
        differ: str = "",
    ) -> None:
        """`doubts` are the attempts that showed a collapse. `differ` says how the clocks do."""
        if differ:
            self.listener.say(differ)
        settings, files = self.study.settings, self.notebook.champion
        if flaw := self.task.validate(files, files):
            raise BadInput(flaw)
        self.budget.check_attempts(1)
        room = self.budget.allowance()
        spare = room.attempts - (FOR_THE_CONTROL if settings.browser else 0)
        count = int(min(settings.attempts, max(1, spare)))
        self.listener.doing("baseline", count)
        measurement = Measurement(
            self.scheduler,
            files,
            replace(room, attempts=room.attempts + len(doubts)),
            virtual=self._is_virtual and not differ,
        )
        measurement.rivals += doubts
        seeds = self._seeds("baseline" if doubts else "experiment")
        with suppress(OutOfRoom):  # passes that the control could not check are withheld
            measurement.measure([PlannedAttempt(seed) for seed in islice(seeds, count)])
        if found := clock_check.of_the_version(settings, measurement, self._seeds("clocks")):
            self._baseline(summary, coder, why, differ=found)
            return
        flaw = measurement.control.words if measurement.control.flaw else ""
        record = self._new_record(Proposal(summary, why), coder)
        reason = " ".join(filter(None, (f"{Score(measurement.outcomes)}.", flaw, differ)))
        self._commit(
            replace(record, verdict="baseline", reason=reason, clocks_differ=differ), measurement
        )

    def _experiment(self, candidate: Candidate) -> Experiment:
        history = self.notebook.history
        champion = self.notebook.champion, history.control(history.champion)
        measurement = Measurement(
            self.scheduler,
            candidate.files,
            self._allowance(),
            champion=champion,
            virtual=self._is_virtual,
        )
        seeds = self._seeds("experiment")
        return Experiment(self.referee, self.task, history, measurement, seeds, candidate.trim)

    def _allowance(self) -> Allowance:
        return self.budget.allowance(self.certifier.reserve())

    @property
    def _is_virtual(self) -> bool:
        return clock_check.is_virtual(self.study.settings, self.notebook.history, self.task_digest)

    @property
    def _next_number(self) -> int:
        return len(self.notebook.history.records)

    def _seeds(self, purpose: str) -> Iterator[int]:
        return seed_stream(self.seed, f"{purpose} {self._next_number}")

    def _new_record(self, proposal: Proposal, coder: str) -> Record:
        return Record(
            number=self._next_number,
            verdict="void",
            summary=one_line(self._scrub(proposal.summary)) or "An edit with no summary",
            why=clip(self._scrub(proposal.why).strip(), 2000),
            coder=self._scrub(coder),
            vision=self.vision,
            task=self.task_digest,
        )

    def _commit(self, record: Record, measurement: Measurement, patch: str = "") -> Record:
        record = measurement.fill(record)
        record = replace(
            record,
            reason=self._scrub(record.reason),
            remark=self._scrub(self.task.remark(measurement.files, record.outcomes)),
            version=digest(measurement.files),
        )
        with uninterrupted(), self.budget.usage.charging(record) as record:
            self.notebook.add(record, measurement.files, patch)
        self.listener.recorded(record)
        return record

    def _scrub(self, text: str) -> str:
        return self.study.privacy.scrub(text)
