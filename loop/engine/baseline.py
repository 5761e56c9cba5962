"""Measures the champion by itself: at the start, and whenever its score has stopped being true."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from loop.engine.budget import OutOfRoom
from loop.engine.catching import is_worth_mutating, measure_catches
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.errors import BadInput
from loop.records import Outcome, Proposal
from loop.referee.comparison import PlannedAttempt
from loop.referee.score import ENOUGH_ALIKE, Score, fail_alike
from loop.system.text import one_line


@dataclass(frozen=True)
class StaleBaseline:
    summary: str  # of the baseline that takes its place
    why: str = ""
    collapse: Sequence[Outcome] = ()  # the champion's attempts that showed one
    mismatch: str = ""  # how the task's fast mode differs from the real thing


def stale_at_start(night: Night) -> StaleBaseline | None:
    if not night.history.records:
        return StaleBaseline("The start")
    if night.history.baseline.task != night.task_digest:
        return StaleBaseline("Measure the champion on the changed task")
    summary = night.task.confirmation.baseline_needed(night.history)
    if files := night.history.altered:
        why = f"{files} changed after the champion was measured."
        return StaleBaseline(summary or "Measure the champion as it now is", why)
    return StaleBaseline(summary) if summary else None


def measure_baseline(night: Night, stale: StaleBaseline, coder: str) -> None:
    if stale.mismatch:
        night.listener.say(stale.mismatch)
    task, files, wanted = night.task, night.notebook.champion, night.study.settings.attempts
    if flaw := task.validate(files, files):
        raise BadInput(flaw)
    if limit := night.budget.attempts_reached(1):
        raise limit
    room = night.budget.allowance()
    count = int(min(wanted, max(1, room.attempts - task.confirmation.attempts)))
    night.listener.doing("baseline", count)
    room = replace(room, attempts=room.attempts + len(stale.collapse))  # they are paid for
    fast = night.runs_fast and not stale.mismatch
    measurement = Measurement(task, night.scheduler, files, room, fast=fast)
    measurement.rivals += stale.collapse
    seeds = night.seeds("baseline" if stale.collapse else "experiment")
    planned = [PlannedAttempt(seed) for seed in islice(seeds, count)]
    first = ENOUGH_ALIKE if night.study.settings.may_stop_early else count
    with suppress(OutOfRoom):  # passes that could not be confirmed are withheld
        measurement.measure(planned[:first])
        if planned[first:] and not fail_alike(Score(measurement.outcomes).outcomes):
            measurement.measure(planned[first:])
    if mismatch := measurement.cross_check(night.seeds(task.fast_mode.seed_label), wanted):
        measure_baseline(night, replace(stale, collapse=(), mismatch=mismatch), coder)
        return
    if is_worth_mutating(night, measurement.outcomes):
        with suppress(OutOfRoom):  # a certificate measures them again
            measure_catches(night, measurement)
    score = Score(measurement.outcomes)
    cause = one_line(score.cause, 300) if night.study.settings.command else ""
    parts = f"{score}: {cause}" if cause else f"{score}.", measurement.control.flaw_words
    record = night.new_record(Proposal(stale.summary, stale.why), coder)
    reason = " ".join(filter(None, parts))
    night.commit(record.as_baseline(reason, stale.mismatch), measurement)
