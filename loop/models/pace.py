"""Keeps all the threads that share a model within its service's rate limit."""

import threading
import time
from collections import deque

MINUTE = 60.0
_MARGIN = 1.03  # requests do not arrive quite as evenly as they leave
_ENOUGH = 10  # answers in a minute. A 429 that comes sooner says nothing of a rate
_RECOVERY = 0.99  # of a guessed gap, with each answer


class Pace:
    """No limit until the first 429. From then on requests leave evenly spaced."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answered: deque[float] = deque(maxlen=10_000)
        self.gap, self._is_stated = 0.0, False
        self._next = self.held_until = 0.0  # by time.monotonic

    def book(self, deadline: float) -> float:
        """When the next request may leave. A turn past the deadline is left for another."""
        with self._lock:
            turn = max(time.monotonic(), self._next, self.held_until)
            if turn < deadline:
                self._next = turn + self.gap
            return turn

    def answered(self) -> None:
        with self._lock:
            self._answered.append(time.monotonic())
            self.gap *= 1 if self._is_stated else _RECOVERY

    def limited(self, wait: float, stated: int | None) -> int | None:
        """After a 429. Returns the requests a minute that are now allowed, if that is known."""
        with self._lock:
            now = time.monotonic()
            self.held_until = max(self.held_until, now + wait)
            recent = sum(moment > now - MINUTE for moment in self._answered)
            rate = stated or (recent if recent >= _ENOUGH else None)
            if rate and (stated or not self._is_stated):
                self.gap, self._is_stated = _MARGIN * MINUTE / rate, bool(stated)
                return rate
            return None
