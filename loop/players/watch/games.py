"""A watched game, of either kind, and the session that streams its pictures.

A turn game's clock is held except while a move is played. A frames game runs at the wall clock's
pace, for the bot or for the person.
"""

import base64
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from typing import Any

from loop.errors import NightloopError
from loop.players.bots import Bot, HumanLimits
from loop.players.frames import FrameMatch
from loop.players.match import Match, Stale
from loop.players.runtime import GameRuntime, PageLost
from loop.players.session import FRAME_MS, Session
from loop.players.trace import Tick, Trace
from loop.players.turns import Paused, play_answer
from loop.players.values import Decision, InvalidAnswer, Player
from loop.players.watch.controller import (
    Controller,
    DecisionThread,
    Key,
    Move,
    PendingAnswer,
    Pick,
    Tap,
)

_QUALITY = 80
_SHORTEST_GAP, _LONGEST_GAP = 0.04, 0.2  # seconds between pictures
_MOST_BEHIND = 0.25  # seconds that it hurries to make up; any longer was a pause


class StreamedSession(Session):
    def __init__(self, runtime: GameRuntime, show: Callable[[str], None]) -> None:
        """`show` takes a JPEG in base64."""
        super().__init__(runtime, paced=True)
        self._show = show
        self._due = self._sent_at = 0.0

    def send_picture(self) -> None:
        self._sent_at = time.monotonic()
        with suppress(PageLost):  # the match meets it too, and ends on it
            self._show(base64.b64encode(self.screenshot(_QUALITY)).decode())

    @contextmanager
    def pacing(self) -> Iterator[None]:
        began, before = time.monotonic(), self.ms
        yield
        start = self._due if began - self._due < _MOST_BEHIND else began
        self._due = start + (self.ms - before) / 1000
        now = time.monotonic()
        if now - self._sent_at > (_SHORTEST_GAP if now < self._due else _LONGEST_GAP):
            self.send_picture()
        time.sleep(max(0, self._due - time.monotonic()))


_NUMBERS = count()


class WatchedGame(ABC):
    trace: Trace

    def __init__(self, session: StreamedSession, controller: Controller) -> None:
        self.session, self.controller, self.number = session, controller, next(_NUMBERS)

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


_BEAT = 0.12  # seconds between moves at least, or a game that moves at once would be a blur
_TO_RESPOND_MS = 250  # for a person's key or click, which may do nothing
_LAST_MOVE = {"choice", "by", "invalid", "probabilities", "confidence", "latency_ms"}


class WatchedTurnGame(WatchedGame):
    def __init__(
        self,
        session: StreamedSession,
        controller: Controller,
        seed: int,
        decider: DecisionThread,
        player: Player,
        stand_in: Player | None,
    ) -> None:
        super().__init__(session, controller)
        self._decider, self._player, self._stand_in = decider, player, stand_in
        self._match = Match(session, seed, player.name)
        self.trace = self._match.trace
        self._asked_at = 0.0

    def go_on(self, answered: PendingAnswer | None) -> None:
        if answered:
            self._take(answered)
            return
        time.sleep(max(0, self._asked_at + _BEAT - time.monotonic()))
        if pending := self.controller.begin():
            self._asked_at = time.monotonic()
            self._decider.ask(pending, self._player, self._match.observation)

    def move_by_hand(self, move: Move) -> None:
        try:
            if isinstance(move, Pick):
                if move.position != self._position:
                    raise Stale
                self._match.play(Decision(move.option), "person")
            elif isinstance(move, Key) and (option := self._match.option_for(move.key)):
                self._match.play(Decision(option), "person")
            else:
                self._give_raw_input(move)
        except (Stale, InvalidAnswer):
            self.controller.stop("Paused. The board had changed, so your move was not played.")
        except PageLost as error:
            self._match.finish(f"stuck: {error}", stuck=True)

    def facts(self) -> dict[str, Any]:
        ticks = self.trace.ticks
        options = () if self.trace.finished else ticks[-1].options
        return {
            "position": self._position,
            "options": [asdict(option) for option in options],
            "last": ticks[-2].model_dump(include=_LAST_MOVE) if len(ticks) > 1 else None,
        }

    @property
    def _position(self) -> str:
        """Differs whenever the options may."""
        state = self.trace.ticks[-1].state if self.trace.ticks else None
        return f"{self.number}-{self.trace.length}-{self.trace.finished}-{hash(repr(state))}"

    def _take(self, answered: PendingAnswer) -> None:
        outcome = answered.outcome
        assert outcome is not None
        if isinstance(outcome, NightloopError):  # a spent budget, or a service that is down
            self.controller.stop(f"Paused. {outcome}", is_trouble=True)
            return
        if not isinstance(outcome, Decision | InvalidAnswer):
            raise outcome
        try:
            play_answer(self._match, outcome, answered.latency_ms, self._stand_in)
        except Paused as error:
            self.controller.stop(f"Paused. {error}", is_trouble=True)
        except Stale:
            self.controller.stop("Paused. The board changed, so the answer was not played.")

    def _give_raw_input(self, move: Key | Tap) -> None:
        """Input that is no option's. It is a tick if the board or the options then change."""
        session, began = self.session, self.session.ms
        if isinstance(move, Key):
            session.press(move.key)
        else:
            session.tap(*self.point(move))
        while session.call("isUnchanged"):
            is_ready = session.evaluate("Boolean(__nightloopBridge.ask('ready', true))")
            most = _TO_RESPOND_MS if is_ready else session.game.settings.patience * 1000
            if session.ms - began >= most:
                self._note_other_options(move)
                return
            session.step(2 * FRAME_MS)
        self._match.note_input(in_words(move))

    def _note_other_options(self, move: Key | Tap) -> None:
        """An adapter's state may leave out what the input moved, such as a falling piece."""
        ticks = self.trace.ticks
        before = ticks[-1]
        self._match.look_again()
        if ticks[-1].options != before.options:
            ticks.insert(-1, as_the_persons(before, move))


_STRIDE = 3  # frames between looks at the controller


class WatchedFrameGame(WatchedGame):
    def __init__(
        self,
        session: StreamedSession,
        controller: Controller,
        seed: int,
        bot: Bot,
        limits: HumanLimits,
    ) -> None:
        super().__init__(session, controller)
        self._match, self._limits = FrameMatch(session, bot, seed, limits), limits
        self.trace = self._match.trace
        if not self.trace.finished:
            self._match.advance(0)  # for the first tick

    def go_on(self, answered: PendingAnswer | None) -> None:
        self._play(*self.controller.claim(_STRIDE))

    def move_by_hand(self, move: Move) -> None:
        if isinstance(move, Pick):
            return
        self.trace.ticks[-1] = as_the_persons(self.trace.ticks[-1], move)
        try:
            self._press(move, is_down=True)
            self._play(math.ceil(self.session.game.settings.hold * 1000 / FRAME_MS), by_hand=True)
            self._press(move, is_down=False)
            self._play(1, by_hand=True)  # or the next move could take this one's tick
        except PageLost as error:
            self._match.finish(f"stuck: {error}", stuck=True)

    def facts(self) -> dict[str, Any]:
        notes = self.trace.notes
        shown = {
            "limits": str(self._limits),
            "the bot's taps": len(notes["taps"]),
            "taken by something on top": notes["taken"],
        }
        if notes["death"] and not self.trace.ended_by_person:
            shown["what killed it was seen"] = notes["death"] == "seen"
        return {"position": f"{self.number}-{self.trace.length}", "notes": shown}

    def _play(self, frames: int, by_hand: bool) -> None:
        end = self.trace.length + frames
        while self.trace.length < end and not self.trace.finished:
            self._match.advance(end - self.trace.length, bot=not by_hand)
            if by_hand:
                self.trace.notes["by_hand_until"] = self.session.ms

    def _press(self, move: Key | Tap, is_down: bool) -> None:
        """Not the session's own press, whose frames the trace would lack."""
        if isinstance(move, Tap):
            self.session.touch("Start" if is_down else "End", self.point(move))
            return
        keyboard = self.session.page.keyboard
        with self.session.runtime.guarded():
            (keyboard.down if is_down else keyboard.up)(move.key)
