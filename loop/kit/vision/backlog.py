"""Keeps looking while a slow answer is awaited, so that a short state is not missed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from playwright.sync_api import Error

from .. import pixels
from ..canvas import find_canvas
from ..game import Game, Observer

_GAP = 1.0  # seconds between two looks
_MOST = 40  # looks, each of which may cost a question


@dataclass
class Look:
    time: float
    frame: bytes
    answer: str | None = None


class Backlog:
    """The looks since the one that the test last went by. A quick reader would have named each."""

    def __init__(self, game: Game, observer: Observer) -> None:
        self._game, self._observer, self._clock = game, observer, game._clock
        self._looks: list[Look] = []
        self._left_at, self._inputs = 0.0, 0

    def resume(self) -> None:
        """After an input or a pause, the test is no longer asking about what was seen before."""
        inputs = self._observer.inputs_sent()
        if inputs != self._inputs or self._clock.now() - self._left_at > _GAP / 2:
            self._looks = []
        self._inputs = inputs

    def leave_at(self, look: Look) -> None:
        self._looks = [later for later in self._looks if later.time > look.time]
        self._left_at = self._clock.now()

    def add(self, frame: bytes) -> Look:
        self._looks.append(look := Look(self._clock.now(), frame))
        return look

    def until(self, deadline: float) -> list[Look]:
        return [look for look in self._looks if look.time <= deadline]

    def looking_during(self, ask: Callable[[], str]) -> tuple[str, list[bytes]]:
        """The answer, and the new frames that were seen before it came."""
        if not self._clock.runs_by_itself:
            return ask(), []
        known = len(self._looks)
        with ThreadPoolExecutor(1) as thread:  # the page can be used only from this one
            answer = thread.submit(ask)
            while not wait([answer], _GAP).done:
                with suppress(Error):  # the page is being replaced
                    self._look()
        return answer.result(), [look.frame for look in self._looks[known:]]

    def _look(self) -> None:
        self._observer.answer_awaited()
        has_room = sum(look.answer is None for look in self._looks) < _MOST
        if has_room and (canvas := find_canvas(self._game._page, self._game._selector)):
            frame = canvas.photograph()
            if not self._looks or pixels.difference(self._looks[-1].frame, frame):
                self.add(frame)
