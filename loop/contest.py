"""One candidate against the champion: the referee's decision, held to the control and the guard."""

from collections.abc import Iterator
from dataclasses import replace

from loop.history import History
from loop.records import Record, Trim
from loop.referee import Referee
from loop.referee.score import Score
from loop.referee.track import Decision, Track
from loop.tasks import Task
from loop.trial import Trial


class Contest:
    def __init__(
        self,
        referee: Referee,
        task: Task,
        history: History,
        trial: Trial,
        seeds: Iterator[int],
        trim: Trim,
    ) -> None:
        self._referee, self._task, self._trim, self.trial = referee, task, trim, trial
        self._track = Track(
            history, trial.measure, seeds, referee.width(trial.workers), trial.pairs
        )
        self._decision: Decision | None = None

    def review(self) -> str:
        """How the champion has collapsed, or ""."""
        return self._referee.review(self._track)

    def decide(self) -> Decision:
        track, trial = self._track, self.trial
        decision = self._referee.decide(track, self._trim)
        if decision.keep and (objection := self._task.guard(trial.files)):
            decision = Decision(False, f"{decision.reason} {objection}")
        self._decision = decision
        if decision.keep and not trial.control.flaw:
            count = int(min(self._referee.afresh(track), trial.left))
            track.run_candidate(track.new_seeds(count), "afresh")
        if self._counted_false_passes:
            track.candidate.clear()
            self._decision = None
            return self.decide()
        return decision

    def withdraw(self) -> None:
        """What was measured has turned out not to count."""
        self._decision = None

    def verdict(self, record: Record, trouble: Exception | None = None) -> Record:
        """`trouble` ended the attempts. A decision that had been reached by then stands."""
        decision, control = self._decision, self.trial.control
        if control.flaw == "bypass":
            return replace(record, verdict="invalid", reason=control.words)
        if decision is None or self._counted_false_passes:
            return replace(record, verdict="void", reason=f"Could not be measured: {trouble}")
        afresh = Score(outcome for outcome in self.trial.outcomes if outcome.role == "afresh")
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
        return bool(self.trial.control.flaw and Score(self._track.candidate).passes)
