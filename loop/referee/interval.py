"""Bounds on a rate that hold however often they are looked at, and whenever the attempts stop.

To rule out "the rate is at most p", stake 1 on a version that fails less often than that, at odds
that are fair when the rate is p. By Ville's inequality a version at or under p ever turns the stake
into 1 / risk with probability at most risk. The stake is spread over three bets, so that a
flawless version wins quickly and one with a rare failure still wins in the end.
"""

import math

from loop.referee.odds import Tally, support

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
