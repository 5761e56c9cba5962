"""One watched game, of either kind."""

from abc import ABC, abstractmethod
from itertools import count
from typing import Any

from loop.players.trace import Tick, Trace
from loop.players.watch.desk import Desk, PendingAnswer
from loop.players.watch.filming import FilmedSession
from loop.players.watch.orders import Key, Move, Tap

_NUMBERS = count()


class Table(ABC):
    trace: Trace

    def __init__(self, session: FilmedSession, desk: Desk) -> None:
        self.session, self.desk, self.number = session, desk, next(_NUMBERS)

    @abstractmethod
    def go_on(self, answered: PendingAnswer | None) -> None:
        """Plays the answer, or else begins the next tick."""

    @abstractmethod
    def move_by_hand(self, move: Move) -> None: ...

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What this kind of game adds to the panel."""

    def point(self, tap: Tap) -> tuple[float, float]:
        """In the game's viewport, all of which is in the picture."""
        size = self.session.game.settings.viewport
        return tap.x * (size.width - 1), tap.y * (size.height - 1)


def as_the_persons(tick: Tick, move: Key | Tap) -> Tick:
    return tick.model_copy(update={"choice": in_words(move), "by": "person"})


def in_words(move: Key | Tap) -> str:
    return f"key {move.key}" if isinstance(move, Key) else f"click {move.x:.3f} {move.y:.3f}"
