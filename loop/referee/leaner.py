"""At equal results, less code or a shorter attempt wins, once it is shown to be no worse."""

import math
import statistics

from loop.referee.comparison import Comparison, Ruling
from loop.referee.odds import support
from loop.referee.replay import by_seed
from loop.referee.score import Score, height

_RISK = 0.05
_SHORTER, _SHORTER_SECONDS = 0.1, 0.2


def is_shorter(seconds: float, than: float) -> bool:
    return than - seconds >= max(_SHORTER * than, _SHORTER_SECONDS)


def lean(comparison: Comparison, tie: Ruling, smaller: bool, margin: float) -> Ruling:
    """The candidate may lose to the champion on at most `margin` of all seeds."""
    if not (smaller or _looks_shorter(comparison)):
        return tie
    if not smaller and not _is_shorter_in_pairs(comparison):
        return tie
    gain = "Less code" if smaller else "A shorter attempt"
    wanted = math.ceil(math.log(_RISK) / math.log(1 - margin))
    if seed := seed_lost_on(comparison, wanted):
        words = f"{gain}, but not shown to be as good: the champion got further on seed"
        return Ruling(False, f"{tie.reason} {words} {seed}.", tied=True)
    return Ruling(
        True,
        f"{gain}, and no worse: it lost to the champion on none of {wanted} fresh seeds, "
        f"which shows that it would on under {margin * 100:.3g}% of all.",
    )


def seed_lost_on(comparison: Comparison, wanted: int) -> int | None:
    """The first of so many fresh seeds on which the champion gets further than the candidate."""
    so_far = Score(outcome for outcome in comparison.candidate if not outcome.role)
    done = so_far.attempts if so_far.rate == 1 else 0
    while done < wanted:
        seeds = comparison.new_seeds(min(comparison.width, wanted - done))
        outcomes = comparison.run_candidate(seeds)
        done += len(outcomes)
        for failure in (outcome for outcome in outcomes if outcome.status != "pass"):
            if height(comparison.run_champion([failure.seed], "replay")[0]) > height(failure):
                return failure.seed
    return None


def _looks_shorter(comparison: Comparison) -> bool:
    seeds = by_seed(comparison.champion_runs)
    usual = statistics.median(o.seconds for o in comparison.champion.outcomes if o.status == "pass")
    passes = [outcome for outcome in comparison.candidate if outcome.status == "pass"]
    theirs = [seeds[o.seed][-1].seconds if o.seed in seeds else usual for o in passes]
    return bool(passes) and is_shorter(
        statistics.median(outcome.seconds for outcome in passes), statistics.median(theirs)
    )


def _is_shorter_in_pairs(comparison: Comparison) -> bool:
    """A sequential sign test: the machine's load changes, so only times side by side compare."""
    wins = others = 0
    for seed in comparison.new_seeds(30):
        mine, theirs = comparison.run_pair(seed)
        if Score([mine, theirs]).passes == 2:
            won = is_shorter(mine.seconds, theirs.seconds)
            wins, others = wins + won, others + (not won)
        if not -2 < (evidence := support((wins, others), 0.9, 0.5)) < math.log(100):
            break
    return evidence >= math.log(100)
