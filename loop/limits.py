"""When a run must stop. Limits count the whole run, across resumes."""

import math
from dataclasses import dataclass

from loop.errors import LimitReached
from loop.history import History
from loop.settings import Limits


class OutOfAttempts(LimitReached):
    def __init__(self, message: str) -> None:
        super().__init__("attempts", message)


@dataclass(frozen=True)
class Reserve:
    """What the search must leave for the certificate."""

    attempts: int = 0
    seconds: float = 0


def check_limits(limits: Limits, history: History, usd: float, wanted: int, held: Reserve) -> None:
    """Raises LimitReached when there is no room for another experiment of `wanted` attempts."""
    used = {
        "experiments": len(history.experiments),
        "hours": (seconds_used(history) + held.seconds) / 3600,
        "plateau": history.plateau,
    }
    if usd:  # a limit of 0 forbids paid calls, not free ones
        used["usd"] = usd
    for name, amount in used.items():
        if (limit := getattr(limits, name)) is not None and amount >= limit:
            raise LimitReached(name, f"limits.{name} ({limit:g}) is reached")
    check_attempts(limits, history, wanted + held.attempts)


def check_attempts(limits: Limits, history: History, wanted: int) -> None:
    if attempts_left(limits, history) < wanted:
        message = f"limits.attempts ({limits.attempts}) leaves no room for {wanted} more"
        raise OutOfAttempts(message)


def attempts_left(limits: Limits, history: History) -> float:
    return math.inf if limits.attempts is None else limits.attempts - history.attempts


def seconds_used(history: History) -> float:
    return sum(entry.seconds for entry in history.entries)
