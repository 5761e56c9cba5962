"""Charges time and spend to the entries of the notebook."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from loop.models import Ledger
from loop.records import Entry

E = TypeVar("E", bound=Entry)


class Meter:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._since, self._spent = time.monotonic(), ledger.spent

    @property
    def usd(self) -> float:
        return self._ledger.spent

    def stamp(self, entry: E) -> E:
        """The entry takes all that was used since the last one, the coder's turn included."""
        since, spent = self._since, self._spent
        self._since, self._spent = time.monotonic(), self.usd
        return replace(
            entry,
            finished=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            seconds=round(self._since - since, 3),
            usd=round(self._spent - spent, 6),
        )
