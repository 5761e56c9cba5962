"""The arithmetic of counts, and bounds on a rate. A tally is (hits, misses).

The bounds hold however often they are looked at, and whenever the attempts stop.
"""

import math

Tally = tuple[int, int]


def rate(tally: Tally) -> float:
    """An estimate that is never 0 or 1."""
    return (tally[0] + 0.5) / (sum(tally) + 1)


def luck(mine: Tally, theirs: Tally) -> float:
    """How often equal versions give the first such a lead: Fisher's test, as a mid-p value."""
    hits, size, other = mine[0] + theirs[0], sum(mine), sum(theirs)
    ways = [
        math.comb(size, count) * math.comb(other, hits - count)
        for count in range(mine[0], min(size, hits) + 1)
    ]
    return (2 * sum(ways) - ways[0]) / (2 * math.comb(size + other, hits))


def support(tally: Tally, one: float, other: float) -> float:
    """The log of how much likelier a tally is at one rate than at the other."""
    return tally[0] * math.log(one / other) + tally[1] * math.log((1 - one) / (1 - other))


def split_support(before: Tally, after: Tally) -> float:
    """The log of the Bayes factor for two rates against one."""
    whole = before[0] + after[0], before[1] + after[1]
    return _log_chance(before) + _log_chance(after) - _log_chance(whole)


def streak_chance(tally: Tally, length: int) -> float:
    """That so many more attempts will all be hits."""
    return math.exp(_log_chance((tally[0] + length, tally[1])) - _log_chance(tally))


def as_few_hits(tally: Tally, chance: float) -> float:
    """How often a version with this rate gets no more hits than this."""
    size, total = sum(tally), 0.0
    for hits in range(tally[0] + 1, size + 1):
        ways = math.lgamma(size + 1) - math.lgamma(hits + 1) - math.lgamma(size - hits + 1)
        total += math.exp(ways + hits * math.log(chance) + (size - hits) * math.log(1 - chance))
    return 1 - total


def _log_chance(tally: Tally) -> float:
    """Of one sequence with this tally, under Jeffreys's prior."""
    hits, misses = tally
    beta = math.lgamma(hits + 0.5) + math.lgamma(misses + 0.5) - math.lgamma(hits + misses + 1)
    return beta - math.log(math.pi)


_BETS = ((0.6, 0.05), (0.3, 0.35), (0.1, 0.65))  # share of the stake; failure rate over p's


def winnings(tally: Tally, bound: float) -> float:
    """The log of what the stake against "the rate is at most `bound`" has grown to."""
    logs = [
        math.log(share) + support(tally, 1 - failing * (1 - bound), bound)
        for share, failing in _BETS
    ]
    most = max(logs)
    return most + math.log(sum(math.exp(log - most) for log in logs))


def shows(tally: Tally, bound: float, risk: float) -> bool:
    return winnings(tally, bound) >= -math.log(risk)


def hits_needed(tally: Tally, bound: float, risk: float) -> int:
    """So many more in a row would show the bound."""
    few, enough = -1, 1
    while not shows((tally[0] + enough, tally[1]), bound, risk):
        enough *= 2
    while enough - few > 1:
        middle = (few + enough) // 2
        if shows((tally[0] + middle, tally[1]), bound, risk):
            enough = middle
        else:
            few = middle
    return enough


def interval(tally: Tally, risk: float) -> tuple[float, float]:
    """Each end is wrong with probability at most `risk`."""
    return _lowest(tally, risk), 1 - _lowest((tally[1], tally[0]), risk)


def _lowest(tally: Tally, risk: float) -> float:
    shown, too_high = 0.0, 1.0
    for _ in range(30):
        middle = (shown + too_high) / 2
        shown, too_high = (middle, too_high) if shows(tally, middle, risk) else (shown, middle)
    return shown
