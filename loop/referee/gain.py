"""How much better the champion is than the baseline, from pairs that chose neither."""

import math
import statistics
from collections.abc import Sequence

from loop.records import Gain, Outcome
from loop.study.settings import Command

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
