"""A watched frames game. It runs at the wall clock's pace, for the bot or for the person."""

import math
from typing import Any

from loop.players.bots import Bot
from loop.players.frames import FrameMatch
from loop.players.limits import HumanLimits
from loop.players.session import FRAME_MS
from loop.players.stage import Broken
from loop.players.watch.desk import Desk, PendingAnswer
from loop.players.watch.filming import FilmedSession
from loop.players.watch.orders import Key, Move, Pick, Tap
from loop.players.watch.table import Table, as_the_persons

_STRIDE = 3  # frames between looks at the desk


class FrameTable(Table):
    def __init__(
        self, session: FilmedSession, desk: Desk, seed: int, bot: Bot, limits: HumanLimits
    ) -> None:
        super().__init__(session, desk)
        self._match, self._limits = FrameMatch(session, bot, seed, limits), limits
        self.trace = self._match.trace
        if not self.trace.finished:
            self._match.advance(0)  # for the first tick

    def go_on(self, answered: PendingAnswer | None) -> None:
        self._play(*self.desk.claim(_STRIDE))

    def move_by_hand(self, move: Move) -> None:
        if isinstance(move, Pick):
            return
        self.trace.ticks[-1] = as_the_persons(self.trace.ticks[-1], move)
        try:
            self._press(move, is_down=True)
            self._play(math.ceil(self.session.game.settings.hold * 1000 / FRAME_MS), by_hand=True)
            self._press(move, is_down=False)
        except Broken as error:
            self._match.finish(f"stuck: {error}", stuck=True)

    def facts(self) -> dict[str, Any]:
        notes = self.trace.notes
        shown = {
            "limits": str(self._limits),
            "the bot's taps": len(notes["taps"]),
            "taken by something on top": notes["taken"],
        }
        if notes["death"]:
            shown["what killed it was seen"] = notes["death"] == "seen"
        return {"position": f"{self.number}-{self.trace.length}", "notes": shown}

    def _play(self, frames: int, by_hand: bool) -> None:
        end = self.trace.length + frames
        while self.trace.length < end and not self.trace.finished:
            self._match.advance(end - self.trace.length, bot=not by_hand)

    def _press(self, move: Key | Tap, is_down: bool) -> None:
        """Not the session's own press, whose frames the trace would lack."""
        if isinstance(move, Tap):
            self.session.touch("Start" if is_down else "End", self.point(move))
            return
        keyboard = self.session.page.keyboard
        with self.session.stage.guarded():
            (keyboard.down if is_down else keyboard.up)(move.key)
