"""When a run must stop. Limits count the whole run, across resumes."""

from loop.errors import LimitReached
from loop.records import History
from loop.settings import Limits


def check_limits(limits: Limits, history: History, usd: float, attempts_wanted: int) -> None:
    """Raises LimitReached when there is no room for another experiment."""
    used = {
        "experiments": len(history.experiments),
        "hours": sum(entry.seconds for entry in history.entries) / 3600,
        "plateau": history.plateau,
    }
    if usd:  # a limit of 0 forbids paid calls, not free ones
        used["usd"] = usd
    for name, amount in used.items():
        if (limit := getattr(limits, name)) is not None and amount >= limit:
            raise LimitReached(name, f"limits.{name} ({limit:g}) is reached")
    check_attempts(limits, history, attempts_wanted)


def check_attempts(limits: Limits, history: History, wanted: int) -> None:
    if limits.attempts is not None and history.attempts + wanted > limits.attempts:
        message = f"limits.attempts ({limits.attempts}) leaves no room for {wanted} more"
        raise LimitReached("attempts", message)
