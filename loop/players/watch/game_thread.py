"""The game's thread: it carries out what the controller hands it, and shows the result."""

import sys
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from pathlib import Path

from loop.errors import BadInput
from loop.players.runtime import GameRuntime
from loop.players.selection import ChosenPlayer
from loop.players.trace import Trace
from loop.players.watch.controller import (
    Controller,
    DecisionThread,
    End,
    Move,
    PendingAnswer,
    Reset,
)
from loop.players.watch.games import StreamedSession, WatchedFrameGame, WatchedGame, WatchedTurnGame
from loop.players.watch.server import serving
from loop.study.text_file import shown_path
from loop.system.signals import uninterrupted

Keep = Callable[[Trace], Path]  # gives the replay

_GLANCE = 0.25  # seconds
_LATE_PICTURES = 3  # CSS transitions keep real time, and go on after a move
_FRAMES = {"unit": "frame", "autoplay": 1250}  # for a frames game that sets neither


def watch(
    runtime: GameRuntime,
    chosen: ChosenPlayer,
    seed: int,
    port: int,
    keep: Keep,
    say: Callable[[str], None],
) -> None:
    """Until the page or Ctrl-C ends it. `keep` gets each game that had a move, finished or not."""
    settings = runtime.game.settings
    if chosen.bot:
        unset = {name: to for name, to in _FRAMES.items() if name not in settings.model_fields_set}
        settings = settings.model_copy(update=unset)
    provider = chosen.model.provider if chosen.model else ""
    controller = Controller(
        settings.autoplay, needs_consent=bool(provider), is_live=bool(chosen.bot)
    )
    with (
        redirect_stdout(sys.stdout),  # a player's file has it diverted, and may never return
        serving(controller, port) as url,
        closing(StreamedSession(runtime, controller.show)) as session,
        closing(_GameThread(session, controller, chosen, seed, keep)) as thread,
    ):
        thread.publish()
        controller.show(
            game=runtime.game.name, kind=settings.kind, unit=settings.unit, provider=provider
        )
        say(f"Watch at {url}\nEnd on the page, or with Ctrl-C.")
        thread.serve()


class _GameThread:
    def __init__(
        self,
        session: StreamedSession,
        controller: Controller,
        chosen: ChosenPlayer,
        seed: int,
        keep: Keep,
    ) -> None:
        self._session, self._controller = session, controller
        self._chosen, self._keep = chosen, keep
        self._model, self._decider = chosen.model, DecisionThread(controller)
        self._recorded = 0.0  # of the model's spend, in the traces that were kept
        self._replay: Path | None = None  # of this game, once it is kept
        self._watched = self._prepare(seed)()
        session.send_picture()

    def serve(self) -> None:
        idle = 0
        while not isinstance(work := self._controller.next(_GLANCE), End):
            idle = 0 if work else idle + 1
            if isinstance(work, Reset):
                self._reset(work.seed)
            elif self._watched.trace.finished:
                self._controller.rest()
            elif isinstance(work, Move):
                self._watched.move_by_hand(work)
            elif work:
                self._watched.go_on(work if isinstance(work, PendingAnswer) else None)
            # An answer that is still to be dropped is part of what the game cost.
            if self._watched.trace.finished and not (self._model and self._decider.is_asking):
                self._save()
            if isinstance(work, Move | PendingAnswer | Reset) or 0 < idle <= _LATE_PICTURES:
                self._session.send_picture()
            self.publish()

    def publish(self) -> None:
        trace, model = self._watched.trace, self._model
        self._controller.show(
            player=trace.player,
            seed=trace.seed,
            score=trace.score,
            ticks=trace.length,
            by_person=trace.by_person,
            substituted=trace.substitutions,
            end=trace.end if trace.finished else "",
            replay=self._replay and str(shown_path(self._replay)),
            money=model and (model.spent, model.ledger.spent, model.ledger.limit_usd),
            **self._watched.facts(),
        )

    def close(self) -> None:
        with uninterrupted():
            self._controller.stop()
            if self._model:
                self._model.close()
                self._decider.wait()  # for the charge of a request that this broke off
            self._save()

    def _reset(self, seed: int) -> None:
        try:
            start = self._prepare(seed)
        except BadInput as error:
            self._controller.stop(f"Not reset. {error}", is_trouble=True)
        else:
            self._save()
            self._watched, self._replay = start(), None

    def _prepare(self, seed: int) -> Callable[[], WatchedGame]:
        """Reads a turn player's file again, and leaves the game as it is until it is started."""
        chosen, place = self._chosen, (self._session, self._controller, seed)
        if bot := chosen.bot:
            return lambda: WatchedFrameGame(*place, bot, chosen.limits)
        player, stand_in = chosen.player(seed), chosen.stand_in(seed)
        return lambda: WatchedTurnGame(*place, self._decider, player, stand_in)

    def _save(self) -> None:
        trace, spent = self._watched.trace, self._model.spent if self._model else 0
        if self._replay or not (trace.length or trace.finished or spent > self._recorded):
            return
        if self._model:  # the match never heard of the answers that were dropped
            trace.usd, self._recorded = spent - self._recorded, spent
        trace.end = trace.end or "left unfinished by the watcher"
        trace.notes["watched"] = True
        with uninterrupted():
            self._replay = self._keep(trace)
        self._controller.offer(self._replay)
