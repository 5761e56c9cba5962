"""One candidate against the champion: the referee's ruling, held to the task's own checks."""

from dataclasses import replace

from loop.engine.baseline import StaleBaseline
from loop.engine.budget import Allowance
from loop.engine.candidate import Candidate
from loop.engine.catching import weigh_catches
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.records import Record
from loop.referee import Referee
from loop.referee.comparison import Comparison, Ruling
from loop.referee.score import Score


class Experiment:
    def __init__(
        self, night: Night, referee: Referee, record: Record, candidate: Candidate, room: Allowance
    ) -> None:
        self._night, self._referee, self.record, self._candidate = night, referee, record, candidate
        history, scheduler = night.history, night.scheduler
        self._measurement = Measurement(
            night.task,
            scheduler,
            candidate.files,
            room,
            champion=night.notebook.champion,
            champions_control=history.control(history.champion),
            fast=night.runs_fast,
        )
        seeds, width = night.seeds("experiment"), referee.width(scheduler.workers)
        self._comparison = Comparison(history, self._measurement, seeds, width, scheduler.pairs)
        self._ruling: Ruling | None = None

    def compare(self, review_champion: bool = True) -> StaleBaseline | None:
        """Reaches a ruling, unless the champion turns out to need a new baseline first."""
        night, measurement = self._night, self._measurement
        night.listener.doing(f"experiment {self.record.number}: {self.record.summary}")
        fast_mode, spare = night.task.fast_mode, night.study.settings.attempts
        seeds = night.seeds(fast_mode.seed_label)
        if mismatch := measurement.cross_check_champion(night.history, seeds, spare):
            return StaleBaseline(fast_mode.baseline_summary, mismatch=mismatch)
        if review_champion and (collapse := self._referee.review(self._comparison)):
            return StaleBaseline("Measure the champion again", collapse, measurement.rivals)
        ruling = self._decide()
        matters = ruling.keep or ruling.tied
        if matters and (mismatch := measurement.cross_check(seeds, spare, lost=not ruling.keep)):
            self._ruling = None
            mismatch += f' That was seen with the edit "{self.record.summary}", not the champion.'
            return StaleBaseline(fast_mode.baseline_summary, mismatch=mismatch)
        return None

    def commit(self, cut_short_by: Exception | None = None) -> Record:
        """A ruling that had been reached before the attempts were cut short stands."""
        record = self._verdict(cut_short_by)
        return self._night.commit(record, self._measurement, self._candidate.patch)

    def _decide(self) -> Ruling:
        comparison, measurement = self._comparison, self._measurement
        ruling = self._referee.decide(comparison, self._candidate.trim)
        if ruling.keep and (objection := self._night.task.guard(measurement.files)):
            ruling = Ruling(False, f"{ruling.reason} {objection}")
        if not measurement.control.flaw:
            ruling = weigh_catches(self._night, ruling, comparison, measurement)
        self._ruling = ruling
        if ruling.keep and not measurement.control.flaw:
            count = int(min(self._referee.afresh(comparison), measurement.left))
            comparison.run_candidate(comparison.new_seeds(count), "afresh")
        if measurement.counted_false_passes:
            self._ruling = None
            measurement.start_counting_again()
            return self._decide()
        return ruling

    def _verdict(self, error: Exception | None) -> Record:
        record, ruling, measurement = self.record, self._ruling, self._measurement
        control = measurement.control
        if problem := self._candidate.problem or (control.flaw == "bypass" and control.words):
            return replace(record, verdict="invalid", reason=problem)
        if ruling is None or measurement.counted_false_passes:
            return replace(record, verdict="void", reason=f"Could not be measured: {error}")
        afresh = Score(outcome for outcome in measurement.outcomes if outcome.role == "afresh")
        parts = control.flaw_words, ruling.reason, afresh.attempts and f"Measured afresh: {afresh}."
        record = replace(record, reason=" ".join(str(p) for p in parts if p), tied=ruling.tied)
        return replace(record, verdict="keep" if ruling.keep else "revert")
