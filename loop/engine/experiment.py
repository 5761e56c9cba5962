"""One candidate against the champion: the referee's decision, held to the control and the guard."""

from collections.abc import Iterator
from dataclasses import replace

from loop.engine.measurement import Measurement
from loop.records import Record, Trim
from loop.referee import Referee
from loop.referee.comparison import Comparison, Ruling
from loop.referee.history import History
from loop.referee.score import Score
from loop.tasks import Task


class Experiment:
    def __init__(
        self,
        referee: Referee,
        task: Task,
        history: History,
        measurement: Measurement,
        seeds: Iterator[int],
        trim: Trim,
    ) -> None:
        self._referee, self._task, self._trim, self.measurement = referee, task, trim, measurement
        self._comparison = Comparison(
            history,
            measurement.measure,
            seeds,
            referee.width(measurement.workers),
            measurement.pairs,
        )
        self._decision: Ruling | None = None

    def review(self) -> str:
        """How the champion has collapsed, or ""."""
        return self._referee.review(self._comparison)

    def decide(self) -> Ruling:
        comparison, measurement = self._comparison, self.measurement
        decision = self._referee.decide(comparison, self._trim)
        if decision.keep and (objection := self._task.guard(measurement.files)):
            decision = Ruling(False, f"{decision.reason} {objection}")
        self._decision = decision
        if decision.keep and not measurement.control.flaw:
            count = int(min(self._referee.afresh(comparison), measurement.left))
            comparison.run_candidate(comparison.new_seeds(count), "afresh")
        if self._counted_false_passes:
            comparison.candidate.clear()
            self._decision = None
            return self.decide()
        return decision

    def withdraw(self) -> None:
        """What was measured has turned out not to count."""
        self._decision = None

    def verdict(self, record: Record, trouble: Exception | None = None) -> Record:
        """`trouble` ended the attempts. A decision that had been reached by then stands."""
        decision, control = self._decision, self.measurement.control
        if control.flaw == "bypass":
            return replace(record, verdict="invalid", reason=control.words)
        if decision is None or self._counted_false_passes:
            return replace(record, verdict="void", reason=f"Could not be measured: {trouble}")
        afresh = Score(outcome for outcome in self.measurement.outcomes if outcome.role == "afresh")
        parts = [
            control.words if control.flaw else "",
            decision.reason,
            f"Measured afresh: {afresh}." if afresh.attempts else "",
        ]
        verdict = replace(record, reason=" ".join(filter(None, parts)), tied=decision.tied)
        return replace(verdict, verdict="keep" if decision.keep else "revert")

    @property
    def _counted_false_passes(self) -> bool:
        """A late path can show that the test cannot fail, after its passes were counted."""
        return bool(self.measurement.control.flaw and Score(self._comparison.candidate).passes)
