"""The night's second goal: a version must fail when its task plants a bug.

Passing comes first. At equal pass rates more catches win, and an edit that loses one is not kept.
"""

from collections.abc import Sequence

from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.records import MutantResult, Outcome
from loop.referee.catches import Catches, described
from loop.referee.comparison import Comparison, Ruling
from loop.referee.events import varied_seeds
from loop.referee.leaner import seed_lost_on
from loop.referee.score import Score
from loop.tasks import MutantRun

# Of the goal's pass rate. A test that fails more often would seem to catch mutants by chance.
_STEADY = 0.8


def measure_catches(night: Night, measurement: Measurement, seed: int | None = None) -> None:
    """Of the champion, from scratch. A certificate gives a `seed`, for fresh mutants too."""
    known = night.history.known_mutants(night.task_digest)
    passes = measurement.outcomes if seed is None else night.history.champion_runs
    if run := _open(night, measurement, known, passes):
        fresh = run.fresh(seed) if seed is not None else []
        measurement.mutants = run.test([*known, *run.new(known), *fresh], trust=seed is not None)


def is_worth_mutating(night: Night, outcomes: Sequence[Outcome]) -> bool:
    goal = night.study.settings.goal
    if not (goal and goal.catch_rate and goal.pass_rate):
        return False
    fresh = [outcome for outcome in outcomes if outcome.role != "replay"]
    return Score(fresh or outcomes).rate >= _STEADY * goal.pass_rate


def weigh_catches(
    night: Night, ruling: Ruling, comparison: Comparison, measurement: Measurement
) -> Ruling:
    """The referee's `ruling` on passes, as it stands once catches count too."""
    champion = Catches(night.history.mutants(night.history.champion))
    known = night.history.known_mutants(night.task_digest)
    if ruling.keep and (champion.caught or is_worth_mutating(night, comparison.candidate)):
        run, results = _open(night, measurement, known, comparison.candidate), []
    elif ruling.tied and champion.missed and Score(comparison.candidate).passes:
        # What the champion misses comes first, since most ties end there.
        run = _open(night, measurement, known, comparison.candidate)
        results = run.test(champion.missed, trust=False) if run else []
        if not (gained := Catches(results).caught):
            return Ruling(False, f"{ruling.reason} It catches no more than the champion.", True)
        if seed := seed_lost_on(comparison, night.study.settings.attempts):
            words = f"It catches more, but fails on seed {seed}, where the champion gets further."
            return Ruling(False, f"{words} It would catch: {described(gained)}.")
        passes = Score(outcome for outcome in comparison.candidate if not outcome.role)
        ruling = Ruling(
            True, f"No fewer passes ({passes}), and it now catches: {described(gained)}."
        )
    else:
        return ruling
    if run is None:
        unshown = "It is not kept: it was not shown to catch what the champion does."
        return Ruling(False, f"{ruling.reason} {unshown}") if champion.caught else ruling
    done = {result.mutant.id for result in results}
    rest = [result for result in known if result.mutant.id not in done]
    measurement.mutants = results = results + run.test([*rest, *run.new(known)], trust=True)
    if lost := champion.gained_over(Catches(results)):
        return Ruling(False, f"{ruling.reason} But it no longer catches: {described(lost)}.")
    return Ruling(True, f"{ruling.reason} It catches {Catches(results)}.")


def _open(
    night: Night, measurement: Measurement, known: Sequence[MutantResult], passes: Sequence[Outcome]
) -> MutantRun | None:
    """On the seeds that the champion's results came from, so that the two compare."""
    night.listener.doing("planting bugs, to see which the test catches")
    seeds = [*(result.seed for result in known if result.seed), *varied_seeds(passes)]
    return measurement.mutant_run(list(dict.fromkeys(seeds)))
