"""Waits out an outage, with pauses that grow."""

import time
from collections.abc import Callable

from loop.allowance import Allowance
from loop.errors import Outage
from loop.records import Wait
from loop.text import one_line, span

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 300  # seconds


class Vigil:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._pause = say, _FIRST_PAUSE
        self._since: float | None = None

    @property
    def is_on(self) -> bool:
        return self._since is not None

    def wait(self, outage: Outage, allowance: Allowance) -> None:
        """Returns when it is time to try again. Raises Outage when it is time to give up."""
        now, why = time.monotonic(), str(outage).rstrip(".")
        self._since = now if self._since is None else self._since
        patience, night = self._since + allowance.patience - now, allowance.until - now
        if min(patience, night) <= outage.wait:
            end = "limits.hours has no time for more" if night < patience else "gave up"
            raise Outage(f"{why}. Waited {span(now - self._since)}, and {end}")
        pause = min(max(self._pause, outage.wait), patience, night)
        self._say(f"{why}. Trying again in {span(pause)}")
        try:
            time.sleep(pause)
        finally:
            allowance.waited(Wait(one_line(why), time.monotonic() - now))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def end(self) -> None:
        if self._since is not None:
            self._say(f"going on, after an outage of {span(time.monotonic() - self._since)}")
        self._since, self._pause = None, _FIRST_PAUSE
