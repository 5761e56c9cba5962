"""Screenshots for the replay of a game that has no script to draw its states."""

import base64
from contextlib import suppress

from loop.players.runtime import PageLost
from loop.players.session import Session
from loop.players.trace import Trace

_MOST, _QUALITY = 100, 55


class ReplayScreenshots:
    """A picture takes longer than a move, so a long game keeps ever fewer of them."""

    def __init__(self, session: Session, trace: Trace, gap: int = 1) -> None:
        self._session, self._trace, self.gap = session, trace, gap
        self._taken: list[int] = []

    def look(self) -> None:
        """At the last tick, if its picture is due."""
        now, taken = self._trace.length, self._taken
        if self._session.game.painter or not self._trace.ticks:
            return
        if taken and taken[-1] == now:  # the tick has been replaced
            taken.pop()
        elif taken and now - taken[-1] < self.gap and not self._trace.finished:
            return
        if len(taken) >= _MOST:
            for index in taken[1::2]:
                self._set(index, b"")
            del taken[1::2]
            self.gap *= 2
        with suppress(PageLost):  # the game meets it too, unless it has already ended
            self._session.call("endShortAnimations")
            self._set(now, self._session.screenshot(_QUALITY))
            taken.append(now)

    def _set(self, index: int, jpeg: bytes) -> None:
        ticks = self._trace.ticks
        ticks[index] = ticks[index].model_copy(update={"picture": base64.b64encode(jpeg).decode()})
