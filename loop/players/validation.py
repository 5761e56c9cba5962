"""What must hold of a decision before it is played."""

import math
from collections.abc import Mapping
from numbers import Real

from loop.players.values import Decision, InvalidAnswer, Observation
from loop.system.text import one_line

_ROUNDING = 0.005  # a gateway rounds each probability to two decimals
_ROUNDED_AWAY = 10  # so many zeros may stand for something; most are options left out


def validate(decision: Decision, observation: Observation) -> None:
    """Raises InvalidAnswer, which carries the decision's cost."""
    if fault := _fault(decision, [option.id for option in observation.options]):
        raise InvalidAnswer(one_line(fault, 300), decision.usd)


def _fault(decision: Decision, offered: list[str]) -> str:
    if not isinstance(decision.choice, str) or decision.choice not in offered:
        return f"{one_line(repr(decision.choice), 60)} was not offered, only {', '.join(offered)}"
    if decision.confidence is not None and not _is_a_share(decision.confidence):
        return f"the confidence is {decision.confidence!r}, and must be from 0 to 1"
    if (shares := decision.probabilities) is None:
        return ""
    if not isinstance(shares, Mapping):
        return "the probabilities must map each option's id to a number"
    for name, share in shares.items():
        if name not in offered:
            return f"there is a probability for {name!r}, which was not offered"
        if not _is_a_share(share):
            return f"the probability of {name!r} is {share!r}, and must be from 0 to 1"
    if missing := [name for name in offered if name not in shares]:
        return f"there is no probability for {missing[0]!r}"
    zeros = sum(share == 0 for share in shares.values())
    rounded = len(shares) - zeros + min(zeros, _ROUNDED_AWAY)
    if abs((total := math.fsum(shares.values())) - 1) > _ROUNDING * rounded + 0.01:
        return f"the probabilities add up to {total:.3g}, not 1"
    if shares[decision.choice] == 0:
        return f"{decision.choice!r} was chosen with a probability of 0"
    return ""


def _is_a_share(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1
