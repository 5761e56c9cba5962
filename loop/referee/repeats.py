"""Measures whether a seed reproduces an attempt, and picks the seeds to replay."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from loop.records import Outcome
from loop.referee.comparison import Comparison
from loop.referee.history import History
from loop.referee.odds import rate
from loop.referee.score import Score, by_cause, height

_FIXED = 0.85  # the share of outcomes that a seed decides, where it reproduces them
_YES, _NO = math.log(8), -math.log(12)
_CARRIED = math.log(25)  # the most that earlier champions count for: this one may fail otherwise
_MOST_PROBES = 10


def reproduces(comparison: Comparison) -> bool:
    """Replays the champion's seeds until that is clear. The answers are kept for the night."""
    if len({height(outcome) for outcome in comparison.champion_runs}) < 2:
        return False  # every seed ends the same way, so none is worth picking
    earlier = sum(map(_evidence, _earlier_reigns(comparison.history)))
    earlier = max(-_CARRIED, min(_CARRIED, earlier))
    usual = comparison.champion.rate > 0.5
    while _NO < (evidence := earlier + _evidence(comparison.champion_runs)) < _YES:
        seeds = by_seed(comparison.champion_runs).values()
        if sum(len(runs) - 1 for runs in seeds) >= _MOST_PROBES:
            break
        # The rarer ending says more when it repeats.
        best = sorted(seeds, key=lambda r: (len(r) // 3, (r[0].status == "pass") == usual, len(r)))
        comparison.run_champion([runs[0].seed for runs in best[: comparison.width]], "replay")
    return evidence > 0


def by_seed(outcomes: Iterable[Outcome]) -> dict[int, list[Outcome]]:
    seeds: dict[int, list[Outcome]] = {}
    for outcome in outcomes:
        seeds.setdefault(outcome.seed, []).append(outcome)
    return seeds


def failing_seeds(comparison: Comparison) -> list[Outcome]:
    """The best run of each seed that mostly fails. Causes take turns, and so do their seeds."""
    tried = Counter(o.seed for record in comparison.history.challengers for o in record.outcomes)
    failing = [
        max((run for run in runs if run.status == "fail"), key=height)
        for runs in by_seed(comparison.champion_runs).values()
        if 2 * sum(run.status == "pass" for run in runs) < len(runs)
    ]
    return _in_turns(by_cause(sorted(failing, key=lambda run: tried[run.seed])))


def passing_seeds(comparison: Comparison) -> list[int]:
    """Those that never failed. Paths take turns, the newest seeds first."""
    paths: dict[int, list[Outcome]] = {}
    for runs in reversed(by_seed(comparison.champion_runs).values()):
        if all(run.status == "pass" for run in runs):
            paths.setdefault(runs[0].path, []).append(runs[0])
    return [run.seed for run in _in_turns(paths.values())]


def has_flaky_failures(comparison: Comparison) -> bool:
    """Whether most failures go away on a replay. No seed can show that those were mended."""
    again = [
        runs[1].status == "pass"
        for runs in by_seed(comparison.champion_runs).values()
        if len(runs) > 1 and runs[0].status == "fail"
    ]
    return sum(again) >= max(3, len(again) / 2)


def _in_turns(groups: Iterable[Sequence[Outcome]]) -> list[Outcome]:
    return [run for turn in zip_longest(*groups) for run in turn if run]


def _earlier_reigns(history: History) -> list[list[Outcome]]:
    reigns: list[list[Outcome]] = []
    for record in history.records[history.baseline.number : history.champion.number + 1]:
        if reigns:
            reigns[-1] += record.rivals
        if record.verdict in ("baseline", "keep"):
            # The replays that won it the title were picked for repeating.
            reigns.append(record.fair_outcomes)
            reigns[-1] += [o for c in history.certificates_of(record) for o in c.outcomes]
    return [Score(reign).outcomes for reign in reigns[:-1]]


def _evidence(outcomes: Sequence[Outcome]) -> float:
    """The log of how much likelier the replays are if seeds decide outcomes than if they do not."""
    seeds = by_seed(outcomes).values()
    heights = Counter(height(runs[0]) for runs in seeds)
    total = 0.0
    for first, *later in (runs for runs in seeds if len(runs) > 1):
        alike = heights[height(first)]
        by_chance = rate((alike, len(seeds) - alike))
        # Later replays count for nothing, lest one odd first run outweigh all other seeds.
        for run in later[:2]:
            total += math.log(1 - _FIXED + _FIXED * (height(run) == height(first)) / by_chance)
    return total
