"""A session that keeps to the wall clock, and sends out pictures in the time that it has spare."""

import base64
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from loop.players.runtime import GameRuntime, PageLost
from loop.players.session import Session

_QUALITY = 80
_SHORTEST_GAP, _LONGEST_GAP = 0.04, 0.2  # seconds between pictures
_MOST_BEHIND = 0.25  # seconds that it hurries to make up; any longer was a pause


class StreamedSession(Session):
    def __init__(self, runtime: GameRuntime, show: Callable[[str], None]) -> None:
        """`show` takes a JPEG in base64."""
        super().__init__(runtime, paced=True)
        self._show = show
        self._due = self._filmed = 0.0

    def film(self) -> None:
        self._filmed = time.monotonic()
        with suppress(PageLost):  # the match meets it too, and ends on it
            self._show(base64.b64encode(self.screenshot(_QUALITY)).decode())

    @contextmanager
    def pacing(self) -> Iterator[None]:
        began, before = time.monotonic(), self.ms
        yield
        start = self._due if began - self._due < _MOST_BEHIND else began
        self._due = start + (self.ms - before) / 1000
        now = time.monotonic()
        if now - self._filmed > (_SHORTEST_GAP if now < self._due else _LONGEST_GAP):
            self.film()
        time.sleep(max(0, self._due - time.monotonic()))
