"""Charges time, attempts and spend to the entries of the notebook, whatever stops the run."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from loop.models import Ledger
from loop.notebook.journal import Journal, Since, summed
from loop.records import Entry, Outcome, Wait
from loop.referee.history import History
from loop.system.text import now

E = TypeVar("E", bound=Entry)
_BEAT = 1  # seconds: the most that a kill can take off the count of hours


class Usage:
    """`attempts` and `seconds` are those since the last entry, a stopped run's included."""

    def __init__(self, ledger: Ledger, history: History, journal: Journal | None = None) -> None:
        self._ledger, self._journal, self._lock = ledger, journal, threading.Lock()
        used = journal.open(history) if journal else Since()
        self.attempts, self._outcomes, self._waits = used.attempts, used.outcomes, used.waits
        self._since, self._charged = time.monotonic() - used.seconds, history.usd
        self._usd_at_start, self._usd_of_coder, self._begun = ledger.spent, 0.0, 0

    @property
    def usd(self) -> float:
        return self._ledger.spent_on_ended_calls

    @property
    def usd_an_attempt(self) -> float:
        return max(0, self.usd - self._usd_at_start - self._usd_of_coder) / max(1, self._begun)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._since

    @property
    def certifying(self) -> list[Outcome]:
        """What a certificate had seen when its run was killed."""
        return list(self._outcomes)

    def begin_attempt(self) -> None:
        self.attempts += 1
        self._begun += 1
        self.note()

    def waited(self, wait: Wait) -> None:
        self._waits = summed((*self._waits, wait))
        self.note(wait=wait)

    def note(self, outcome: Outcome | None = None, wait: Wait | None = None) -> None:
        """`outcome` is one of a certificate's."""
        if self._journal:
            with self._lock:
                bare = outcome and replace(outcome, evidence=None)
                self._journal.note(self.attempts, round(self.seconds, 3), bare, wait)

    @contextmanager
    def coders_turn(self) -> Iterator[None]:
        before = self.usd
        try:
            yield
        finally:
            self.coder_spent(self.usd - before)

    def coder_spent(self, usd: float) -> None:
        self._usd_of_coder += usd

    @contextmanager
    def charging(self, entry: E) -> Iterator[E]:
        """The entry to commit. It takes all that was used since the last, the coder's turn too."""
        with self._lock:
            until, usd = time.monotonic(), self.usd
            yield replace(
                entry,
                finished=now(),
                seconds=round(until - self._since, 3),
                usd=round(max(0, usd - self._charged), 6),
                dropped=max(0, self.attempts - entry.attempts),
                waits=self._waits,
            )
            self._since, self._charged, self.attempts = until, usd, 0
            self._outcomes = self._waits = ()
            if self._journal:
                self._journal.turn()

    @contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()

        def beat() -> None:
            while not stopped.wait(_BEAT):
                with suppress(OSError):  # a full disk is reported by the next write that matters
                    self.note()

        self.note()
        (thread := threading.Thread(target=beat, daemon=True)).start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
            with suppress(OSError):
                self.note()
