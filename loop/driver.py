"""Propose, measure, decide, record."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from loop.bench import Bench, Listener
from loop.candidate import make_candidate
from loop.coders import Coder, Situation
from loop.errors import BadInput, EnvironmentFailure, LimitReached
from loop.limits import check_attempts, check_limits
from loop.meter import Meter
from loop.notebook.notebook import Notebook
from loop.records import Certificate, Files, Outcome, Proposal, Record, digest
from loop.referee.certificate import Target
from loop.referee.score import Score, seed_stream
from loop.referee.simple import SimpleReferee
from loop.study import Study
from loop.tasks import Task
from loop.text import clip, one_line, printable, redact


@dataclass
class Driver:
    study: Study
    notebook: Notebook
    task: Task
    situation: Situation
    bench: Bench
    meter: Meter
    listener: Listener
    seed: int
    vision: str
    task_digest: str

    def run(self, coder: Coder) -> None:
        """Returns when the goal is certified. Every other ending is raised."""
        self.ensure_baseline(coder.name)
        while not self.certify():
            self.check_limits()
            self.listener.doing(f"experiment {self._next_number}: asking {coder.name}")
            proposal = coder.propose(self.situation)
            if proposal is None:
                raise LimitReached("plateau", f"{coder.name} has nothing left to try")
            self.experiment(proposal, coder.name)

    def ensure_baseline(self, coder: str) -> None:
        history, settings = self.notebook.history, self.study.settings
        if history.records and history.baseline.task == self.task_digest:
            return
        if flaw := self.task.vet(self.notebook.champion):
            raise BadInput(flaw)
        count = min(settings.attempts, settings.limits.attempts or settings.attempts)
        check_attempts(settings.limits, history, count)
        self.listener.doing("baseline", count)
        log: list[Outcome] = []
        seeds = list(islice(self._seeds("experiment", self._next_number), count))
        score = Score(self.bench.measure(self.notebook.champion, seeds, log))
        summary = "Measure the champion on the changed task" if history.records else "The start"
        record = self._new_record(Proposal(summary), coder)
        self._commit(replace(record, verdict="baseline", reason=f"{score}."), log)

    def check_limits(self) -> None:
        settings = self.study.settings
        check_limits(settings.limits, self.notebook.history, self.meter.usd, settings.attempts)

    def experiment(self, proposal: Proposal, coder: str) -> Record:
        settings = self.study.settings
        candidate = make_candidate(proposal, self.study, self.notebook, self.task)
        record = self._new_record(proposal, coder)
        log: list[Outcome] = []
        commit = partial(self._commit, log=log, files=candidate.files, patch=candidate.patch)
        if candidate.problem:
            return commit(replace(record, verdict="invalid", reason=candidate.problem))
        self.listener.doing(f"experiment {record.number}: {record.summary}", settings.attempts)
        try:
            decision = SimpleReferee(settings.attempts, settings.command).decide(
                self.notebook.history,
                partial(self.bench.measure, candidate.files, log=log),
                self._seeds("experiment", record.number),
            )
        except (EnvironmentFailure, LimitReached) as error:
            commit(replace(record, verdict="void", reason=f"Could not be measured: {error}"))
            raise
        if decision.keep and not (objection := self.task.guard(candidate.files)):
            return commit(replace(record, verdict="keep", reason=decision.reason))
        reason = f"{decision.reason} {objection}" if decision.keep else decision.reason
        return commit(replace(record, verdict="revert", reason=reason, tied=decision.tied))

    def certify(self) -> bool:
        """Puts a champion that looks good enough to the test. True when the goal is certified."""
        target, history = Target.of(self.study.settings), self.notebook.history
        if target is None or not target.is_due(history):
            return target is not None and target.is_certified(history)
        check_attempts(self.study.settings.limits, history, target.streak)
        number, champion = len(history.certificates) + 1, history.champion.number
        self.listener.doing(f"certificate for experiment {champion}", target.streak)
        seeds = list(islice(self._seeds("certificate", number), target.streak))
        log: list[Outcome] = []
        try:
            self.bench.measure(self.notebook.champion, seeds, log, target.extends_streak)
        except (EnvironmentFailure, LimitReached, KeyboardInterrupt):
            # A failure that was already seen must not be forgotten by starting again.
            if all(map(target.extends_streak, Score(log).outcomes)):
                raise
            self._commit_certificate(target, number, log)
            raise
        return self._commit_certificate(target, number, log)

    @property
    def _next_number(self) -> int:
        return len(self.notebook.history.records)

    def _seeds(self, purpose: str, number: int) -> Iterator[int]:
        return seed_stream(self.seed, f"{purpose} {number}")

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

    def _commit(
        self, record: Record, log: list[Outcome], files: Files | None = None, patch: str = ""
    ) -> Record:
        files = self.notebook.champion if files is None else files
        record = replace(record, reason=self._scrub(record.reason), version=digest(files))
        record = self.meter.stamp(record, log)
        self.notebook.add(record, files, patch)
        self.listener.recorded(record)
        return record

    def _commit_certificate(self, target: Target, number: int, log: list[Outcome]) -> bool:
        granted, reason = target.judge(log)
        champion = self.notebook.history.champion.number
        certificate = Certificate(
            number=number, champion=champion, goal=target.goal, granted=granted, reason=reason
        )
        self.notebook.add_certificate(self.meter.stamp(certificate, log))
        self.listener.recorded(self.notebook.history.certificates[-1])
        return granted

    def _scrub(self, text: str) -> str:
        return printable(redact(text, self.study.secret_variables().values()))
