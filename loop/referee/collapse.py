"""Notices a champion that no longer does what it did, as when the site has changed."""

import math
import statistics

from loop.referee.comparison import Comparison
from loop.referee.effort import Effort
from loop.referee.odds import rate, split_support
from loop.referee.score import PASS, Score, height

_SURE = math.log(1500)  # it is asked at every experiment, so it must seldom cry wolf
_RECENT = 30


def watch(comparison: Comparison, effort: Effort) -> str:
    """Runs the champion once, and again for as long as it keeps giving cause for doubt."""
    for _ in range(_RECENT):
        latest = comparison.run_champion(comparison.new_seeds(1))[0]
        doubt, bar, before, after = _worst_split(comparison.champion)
        if doubt >= _SURE:
            return f"The champion fell from {before} to {after}, so something else has changed."
        if doubt < effort.suspicion or height(latest) >= bar:
            break
    return ""


def _worst_split(champion: Score) -> tuple[float, float, Score, Score]:
    """The moment at which it most clearly stopped passing, or reaching its usual rung."""
    outcomes = champion.outcomes
    worst = (-math.inf, PASS, champion, champion)
    for bar in sorted({PASS, statistics.median_low(map(height, outcomes[:10]))}):
        hits, misses = champion.tally(bar)
        late_hits = late_misses = 0
        for start in range(len(outcomes) - 1, max(0, len(outcomes) - 1 - _RECENT), -1):
            if height(outcomes[start]) >= bar:
                late_hits += 1
                continue
            late_misses += 1
            before, after = (hits - late_hits, misses - late_misses), (late_hits, late_misses)
            fell = late_hits / sum(after) < 2 / 3 * rate(before) and before[0]
            if fell and (doubt := split_support(before, after)) > worst[0]:
                worst = doubt, bar, Score(outcomes[:start]), Score(outcomes[start:])
    return worst
