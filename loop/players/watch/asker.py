"""Asks a player for a decision on another thread, so that the game's thread can take orders."""

import threading
import time
from collections.abc import Callable

from loop.players.values import Cancelled, Decision, InvalidAnswer, Observation, Player
from loop.players.watch.desk import Desk, PendingAnswer

# A model keeps its own deadline. A file's is an alarm, which only the main thread gets.
_SECONDS = 60


class Asker:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._threads: list[threading.Thread] = []
        self._player: Player | None = None
        self._thinking = threading.Lock()

    @property
    def is_asking(self) -> bool:
        """Cancelled decisions count."""
        return any(thread.is_alive() for thread in self._threads)

    def ask(self, pending: PendingAnswer, player: Player, observation: Observation) -> None:
        if player is not self._player:  # a new game's does not wait for one that hangs
            self._player, self._thinking = player, threading.Lock()
        thinking = self._thinking

        def choose() -> Decision:
            if player.provider:
                return player.choose(observation, pending.cancel)
            # A file's code was not written to run twice at once, and a cancelled call may be on.
            with thinking:
                if pending.cancel.is_set():
                    raise Cancelled
                return player.choose(observation, pending.cancel)

        task = pending, choose, not player.provider
        thread = threading.Thread(target=self._decide, args=task, daemon=True)
        self._threads = [*(each for each in self._threads if each.is_alive()), thread]
        thread.start()

    def wait(self) -> None:
        """For a model that has been closed, which ends each of its decisions at once."""
        for thread in self._threads:
            thread.join(5)

    def _decide(
        self, pending: PendingAnswer, choose: Callable[[], Decision], is_timed: bool
    ) -> None:
        began, once = time.monotonic(), threading.Lock()

        def answer(outcome: Decision | BaseException) -> None:
            if once.acquire(blocking=False):
                self._desk.answer(pending, outcome, (time.monotonic() - began) * 1000)

        alarm = threading.Timer(_SECONDS, answer, [InvalidAnswer(f"no answer in {_SECONDS:g} s")])
        if is_timed:
            alarm.start()
        try:
            answer(choose())
        except BaseException as error:
            answer(error)
        finally:
            alarm.cancel()
