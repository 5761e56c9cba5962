"""A watched frames game. It runs at the wall clock's pace, for the bot or for the person."""

import math
from functools import cached_property
from typing import Any

from playwright.sync_api import CDPSession

from loop.players.bots import Bot
from loop.players.frames import FrameMatch
from loop.players.limits import Limits
from loop.players.session import FRAME_MS
from loop.players.stage import Broken
from loop.players.watch.desk import Desk, Pending
from loop.players.watch.filming import FilmedSession
from loop.players.watch.orders import Key, Move, Pick, Tap
from loop.players.watch.table import Table, in_words

_STRIDE = 3  # frames between looks at the desk


class FrameTable(Table):
    def __init__(
        self, session: FilmedSession, desk: Desk, seed: int, bot: Bot, limits: Limits
    ) -> None:
        super().__init__(session, desk)
        self._match, self._limits = FrameMatch(session, bot, seed, limits), limits
        self.trace = self._match.trace
        if not self.trace.finished:
            self._match.advance(0)  # for the first tick

    def go_on(self, answered: Pending | None) -> None:
        self._play(*self.desk.claim(_STRIDE))

    def move_by_hand(self, move: Move) -> None:
        if isinstance(move, Pick):
            return
        done = {"choice": in_words(move), "by": "person"}
        self.trace.ticks[-1] = self.trace.ticks[-1].model_copy(update=done)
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
        page = self.session.page
        with self.session.stage.guarded():
            if isinstance(move, Key):
                (page.keyboard.down if is_down else page.keyboard.up)(move.key)
                return
            x, y = self.point(move)
            if self.session.game.settings.touch:
                kind, fingers = ("touchStart", [{"x": x, "y": y}]) if is_down else ("touchEnd", [])
                self._devtools.send(
                    "Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers}
                )
            else:
                page.mouse.move(x, y)
                (page.mouse.down if is_down else page.mouse.up)()

    @cached_property
    def _devtools(self) -> CDPSession:
        return self.session.page.context.new_cdp_session(self.session.page)
