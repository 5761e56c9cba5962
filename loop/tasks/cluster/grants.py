"""Sets money aside for each attempt that leaves the driver, and takes back what was not spent."""

import threading
from dataclasses import dataclass

from loop.errors import LimitReached
from loop.models import Ledger

_FIRST = 0.1  # dollars: also what a lost attempt costs


@dataclass(frozen=True)
class Grant:
    call: str
    usd: float | None  # None where there is no limit
    is_the_rest: bool = False


class SpendGrants:
    def __init__(self, ledger: Ledger, model: str) -> None:
        self._ledger, self._model, self._lock = ledger, model, threading.Lock()
        self._usual = _FIRST

    def grant(self) -> Grant:
        """It waits for attempts under way when they hold the money."""
        ledger = self._ledger
        with self._lock:
            try:
                call = ledger.reserve(self._model, usd := self._usual)
                return Grant(call, None if ledger.limit_usd is None else usd)
            except LimitReached:
                rest = max(0, (ledger.limit_usd or 0) - ledger.spent - 1e-9)
                return Grant(ledger.reserve(self._model, rest), rest, is_the_rest=True)

    def settle(self, grant: Grant, usd: float | None, ran_short: bool = False) -> None:
        """`usd` is None when the worker was lost, and may have spent it all."""
        whole = self._usual if grant.usd is None else grant.usd
        self._ledger.settle(grant.call, whole if usd is None else usd)
        if ran_short and grant.is_the_rest:
            raise LimitReached(
                "usd",
                f"${self._ledger.spent:.4f} of ${self._ledger.limit_usd:g} is spent, and the rest "
                "is too little for an attempt. Raise limits.usd or pass --usd to go on.",
            )
        if ran_short:
            self._usual = max(self._usual, 2 * whole)
