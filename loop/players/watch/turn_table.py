"""A watched turn game. Its clock is held except while a move is played."""

import time
from dataclasses import asdict
from typing import Any

from loop.errors import NightloopError
from loop.players.match import Match, Stale
from loop.players.session import FRAME_MS
from loop.players.stage import Broken
from loop.players.turns import Paused, play_answer
from loop.players.values import Decision, InvalidAnswer, Player
from loop.players.watch.asker import Asker
from loop.players.watch.desk import Desk, PendingAnswer
from loop.players.watch.filming import FilmedSession
from loop.players.watch.orders import Key, Move, Pick, Tap
from loop.players.watch.table import Table, as_the_persons, in_words

_BEAT = 0.12  # seconds between moves at least, or a game that moves at once would be a blur
_TO_RESPOND_MS = 250  # for a person's key or click, which may do nothing
_LAST_MOVE = {"choice", "by", "invalid", "probabilities", "confidence", "latency_ms"}


class TurnTable(Table):
    def __init__(
        self,
        session: FilmedSession,
        desk: Desk,
        seed: int,
        asker: Asker,
        player: Player,
        stand_in: Player | None,
    ) -> None:
        super().__init__(session, desk)
        self._asker, self._player, self._stand_in = asker, player, stand_in
        self._match = Match(session, seed, player.name)
        self.trace = self._match.trace
        self._asked_at = 0.0

    def go_on(self, answered: PendingAnswer | None) -> None:
        if answered:
            self._take(answered)
            return
        time.sleep(max(0, self._asked_at + _BEAT - time.monotonic()))
        if pending := self.desk.begin():
            self._asked_at = time.monotonic()
            self._asker.ask(pending, self._player, self._match.observation)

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
            self.desk.stop("Paused. The board had changed, so your move was not played.")
        except Broken as error:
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
            self.desk.stop(f"Paused. {outcome}", is_trouble=True)
            return
        if not isinstance(outcome, Decision | InvalidAnswer):
            raise outcome
        try:
            play_answer(self._match, outcome, answered.latency_ms, self._stand_in)
        except Paused as error:
            self.desk.stop(f"Paused. {error}", is_trouble=True)
        except Stale:
            self.desk.stop("Paused. The board changed, so the answer was not played.")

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
