"""Whether the player may move. The page's orders and the player's answers meet here, under a lock.

An order cancels on the thread that received it, so it does not wait for the game to finish a move.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from loop.players.values import Decision
from loop.players.watch.orders import End, Move, Order, Reset, Task

_MOST_WAITING = 8  # a key that is held repeats faster than a game takes it
_WHY = {
    "pause": "Paused.",
    "hidden": "Paused, because the tab was hidden.",
    "withdraw": "Consent is withdrawn.",
    "reset": "Started again.",
}


@dataclass
class PendingAnswer:
    """A decision that has been asked for."""

    cancel: threading.Event = field(default_factory=threading.Event)
    outcome: Decision | BaseException | None = None
    latency_ms: float = 0


@dataclass(frozen=True)
class View:
    version: int
    panel: dict[str, Any]
    picture: str  # JPEG in base64
    farewell: str  # why there is no more to see


class Desk:
    def __init__(self, autoplay: int, needs_consent: bool, is_live: bool) -> None:
        """A live game does not wait for moves, so it runs on when a person takes the controls."""
        self._autoplay, self._needs_consent, self._is_live = autoplay, needs_consent, is_live
        self._changed = threading.Condition()
        self._tasks: deque[Task] = deque()
        self._pending: PendingAnswer | None = None
        self._has_consent = self._is_by_hand = False
        self._left = 0  # ticks that may still begin
        self._watchers, self._dropped, self._version = 0, 0, 0
        self._note, self._is_trouble = "", False
        self._shown: dict[str, Any] = {}
        self._picture = self._farewell = ""

    def order(self, order: Order) -> None:
        with self._changing():
            if isinstance(order, End | Reset):
                self._interrupt(_WHY.get(order.do, ""))
                self._tasks = deque([*(t for t in self._tasks if isinstance(t, End)), order])
            elif isinstance(order, Move):
                self._hand_over(order)
            elif order.do == "consent":
                if self._watchers and not self._has_consent:
                    self._has_consent = True
                    self._say("")
            elif order.do in ("step", "autoplay"):
                self._allow(1 if order.do == "step" else self._autoplay)
            elif order.do != "hidden" or self._is_busy:
                self._has_consent &= order.do != "withdraw"
                self._interrupt(_WHY[order.do])

    @contextmanager
    def watched(self) -> Iterator[None]:
        """For as long as a page is open. The consent that it gave goes with it."""
        with self._changing():
            self._watchers += 1
        try:
            yield
        finally:
            with self._changing():
                self._watchers -= 1
                if self._has_consent or self._is_busy:
                    self._has_consent = False
                    self._interrupt("Paused, because a page was closed or reloaded.")

    def next(self, seconds: float) -> Task | PendingAnswer | bool:
        """A task, else an answer that still counts, else whether a tick may begin."""
        with self._changed:
            if not self._changed.wait_for(self._has_work, seconds):
                return False
            if self._tasks:
                return self._tasks.popleft()
            answered, self._pending = self._pending, None
            return answered or True

    def begin(self) -> PendingAnswer | None:
        """A turn game's next decision. None if an order has come since `next`."""
        with self._changing():
            if self.claim(1)[0]:
                self._pending = PendingAnswer()
            return self._pending

    def claim(self, most: int) -> tuple[int, bool]:
        """The ticks to play now, and whether they are the person's."""
        with self._changing():
            ticks = 0 if self._tasks else min(most, self._left)
            self._left -= ticks
            return ticks, self._is_by_hand

    def answer(self, pending: PendingAnswer, outcome: Decision | BaseException, ms: float) -> None:
        with self._changing():
            pending.outcome, pending.latency_ms = outcome, ms
            self._dropped += pending is not self._pending

    def rest(self) -> None:
        """The game has ended, so no tick may begin."""
        with self._changing():
            self._left = 0

    def stop(self, why: str = "", is_trouble: bool = False) -> None:
        with self._changing():
            self._interrupt(why, is_trouble)

    def show(self, picture: str = "", **facts: Any) -> None:
        with self._changing():
            self._picture = picture or self._picture
            self._shown |= facts

    def view(self, since: int, seconds: float) -> View:
        with self._changed:
            self._changed.wait_for(lambda: self._version != since, seconds)
            panel = self._shown | {
                "autoplay": self._autoplay,
                "consent": self._has_consent,
                "left": self._left,
                "by_hand": self._is_by_hand and self._left > 0,
                "thinking": self._pending is not None,
                "dropped": self._dropped,
                "note": self._note,
                "trouble": self._is_trouble,
            }
            return View(self._version, panel, self._picture, self._farewell)

    def close(self, farewell: str) -> None:
        """Gives each open page a moment to hear why."""
        with self._changing():
            self._farewell = farewell
            self._interrupt("")
        with self._changed:
            self._changed.wait_for(lambda: not self._watchers, 1)

    @property
    def _is_busy(self) -> bool:
        return bool(self._left or self._pending)

    def _allow(self, ticks: int) -> None:
        if self._needs_consent and not self._has_consent:
            self._say("Nothing is sent without your consent.")
        elif self._watchers and (self._is_by_hand or not self._is_busy):
            self._left, self._is_by_hand = ticks, False
            self._say("Autoplay has reached its limit." if ticks > 1 else "")  # for when it has

    def _hand_over(self, move: Move) -> None:
        self._interrupt("You have the controls.")
        if self._is_live and self._watchers:
            self._left, self._is_by_hand = self._autoplay, True
        if len(self._tasks) < _MOST_WAITING:
            self._tasks.append(move)

    def _interrupt(self, why: str, is_trouble: bool = False) -> None:
        if pending := self._pending:
            pending.cancel.set()
            self._dropped += pending.outcome is not None
            why += " The pending decision is cancelled."
        self._left, self._pending, self._is_by_hand = 0, None, False
        self._say(why, is_trouble)

    def _say(self, note: str, is_trouble: bool = False) -> None:
        self._note, self._is_trouble = note, is_trouble

    def _has_work(self) -> bool:
        pending = self._pending
        return bool(self._tasks or (pending.outcome is not None if pending else self._left))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._changed:
            yield
            self._version += 1
            self._changed.notify_all()
