"""A numeric metric: two versions run the same seeds in pairs, for a verdict or for the gain."""

import math
import statistics
from collections.abc import Sequence

from loop.records import Gain, Outcome
from loop.referee.comparison import Comparison, Ruling
from loop.referee.odds import winnings
from loop.referee.score import Score
from loop.study.settings import Command

_KEEP, _DROP = math.log(30), -math.log(8)
_LONGEST, _MOST_AT_ONCE = 40, 10  # pairs
_AS_GOOD = 0.02  # of the value: the noise allowed in a level pair, where there is no min_effect


def is_exact(score: Score) -> bool:
    values = {outcome.value for outcome in score.outcomes}
    return score.passes == score.attempts >= 2 and len(values) == 1


def watch_value(comparison: Comparison) -> str:
    """A champion that is not raced is run once, in case its exact value has become another."""
    before = comparison.champion
    if (
        not is_exact(before)
        or comparison.run_champion(comparison.new_seeds(1))[0].value == before.value
    ):
        return ""
    comparison.run_champion(comparison.new_seeds(2))
    if len({outcome.value for outcome in comparison.rivals}) > 1:
        return ""  # it is noisy after all, and will be raced
    after = Score(comparison.rivals)
    return f"The champion went from {before} to {after}, so something else has changed."


def race_values(comparison: Comparison, command: Command, smaller: bool) -> Ruling:
    if is_exact(comparison.champion):
        (first,) = comparison.run_candidate(comparison.new_seeds(1))
        if not (decision := _exactly(Score([first]), comparison.champion, command, smaller)).keep:
            return decision
        # The edit may have brought noise, or failures, with it.
        if is_exact(
            candidate := Score([first, *comparison.run_candidate(comparison.new_seeds(1))])
        ):
            return _exactly(candidate, comparison.champion, command, smaller)
    ran: list[tuple[Outcome, Outcome]] = []
    seeds, step = comparison.new_seeds(_LONGEST), min(comparison.pairs, _MOST_AT_ONCE)
    for start in range(0, _LONGEST, step):
        ran += comparison.run_timed_pairs(seeds[start : start + step])
        pairs = [pair for pair in ran if Score(pair).passes]
        # A sign test, which heavy tails cannot sway.
        wins = sum(_wins(mine, theirs, command) for mine, theirs in pairs)
        level = sum(_is_level(mine, theirs, command) for mine, theirs in pairs)
        better, as_good = (winnings((n, len(pairs) - n), 0.5) for n in (wins, level * smaller))
        if not _DROP < max(better, as_good) < _KEEP:
            break
    candidate, champion = (Score(side) for side in zip(*ran, strict=True))
    scores = f"{candidate}; beside it the champion had {champion}, and lost {wins} of {len(pairs)}"
    # A small loss in nearly every pair is still a loss, and such losses would add up.
    behind = sum(_gain(mine, theirs, command) < 0 for mine, theirs in pairs)
    if candidate.rate < champion.rate:
        return Ruling(False, f"Fewer passes: {scores} pairs.")
    if better >= _KEEP:
        return Ruling(True, f"A better {command.metric}: {scores} pairs.")
    if as_good >= _KEEP and 3 * behind <= 2 * len(pairs):
        return Ruling(True, f"Less code, and no worse: {scores} pairs.")
    if not level:
        return Ruling(False, f"A worse {command.metric}: {scores} pairs.")
    return Ruling(False, f"A tie, as far as the attempts show: {scores} pairs.", tied=True)


def _exactly(candidate: Score, champion: Score, command: Command, smaller: bool) -> Ruling:
    scores = f"{candidate}; the champion had {champion}."
    if candidate.value is None or champion.value is None:
        return Ruling(False, f"Fewer passes: {scores}")
    if command.gain(candidate.value, champion.value) < 0:
        return Ruling(False, f"A worse {command.metric}: {scores}")
    if command.is_better(candidate.value, champion.value):
        return Ruling(True, f"A better {command.metric}: {scores}")
    if smaller:
        return Ruling(True, f"Less code, and no worse: {scores}")
    return Ruling(False, f"A tie: {scores}", tied=True)


def _gain(mine: Outcome, theirs: Outcome, command: Command) -> float:
    if mine.value is None or theirs.value is None:
        return -math.inf if mine.value is None else math.inf
    return command.gain(mine.value, theirs.value)


def _wins(mine: Outcome, theirs: Outcome, command: Command) -> bool:
    if mine.value is None or theirs.value is None:
        return mine.value is not None
    return command.is_better(mine.value, theirs.value)


def _is_level(mine: Outcome, theirs: Outcome, command: Command) -> bool:
    slack = command.least_gain(theirs.value or 0) or _AS_GOOD * abs(theirs.value or 0)
    return _gain(mine, theirs, command) >= -slack


LEAST_PAIRS = 6  # with fewer, not even their whole range is a 95% interval
Pair = tuple[Outcome, Outcome]  # the champion's, and the baseline's


def repeats_exactly(pairs: Sequence[Pair]) -> bool:
    return len(pairs) > 1 and len({(new.value, old.value) for new, old in pairs}) == 1


def gain_of(pairs: Sequence[Pair], command: Command, is_exact: bool) -> Gain | None:
    """The median of the pairs' gains. Its interval assumes nothing about their distribution."""
    values = [(a.value, b.value) for a, b in pairs if a.value is not None and b.value is not None]
    if not values or (len(values) < LEAST_PAIRS and not is_exact):
        return None
    relative = all(old > 0 for _, old in values)
    gains = sorted(command.gain(new, old) / (old if relative else 1) for new, old in values)
    count = len(gains)
    # The median lies below the kth smallest only if fewer than k fair coins came up heads.
    chances = [sum(math.comb(count, n) for n in range(k)) / 2**count for k in range(1, count + 1)]
    rank = max(1, sum(chance <= 0.025 for chance in chances))
    return Gain(
        median=statistics.median(gains),
        interval=(gains[rank - 1], gains[-rank]),
        relative=relative,
        pairs=tuple(values),
    )


def in_words(gain: Gain, metric: str, tried: int) -> str:
    def amount(value: float) -> str:
        return f"{value:.1%}" if gain.relative else f"{value:.6g}"

    new, old = (statistics.median(side) for side in zip(*gain.pairs, strict=True))
    low, high = gain.interval
    span = f"95% interval {amount(low)} to {amount(high)}"
    span = "the same each time" if len(set(gain.pairs)) == 1 else span
    lost = tried - len(gain.pairs)
    failed = f" In {lost} more, a version failed." if lost else ""
    return (
        f"The gain over the baseline is {amount(gain.median)} ({span}): "
        f"{metric} went from {old:.6g} to {new:.6g} in {len(gain.pairs)} fresh pairs.{failed}"
    )
