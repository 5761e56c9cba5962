"""Whether the player may move: the page's commands and the player's answers meet under a lock.

A command cancels on the thread that received it, so it does not wait for the game to finish a move.
A player decides on a thread of its own, so that the game's thread can take commands."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from loop.players.values import Cancelled, Decision, InvalidAnswer, Observation, Player

Fraction = Annotated[float, Field(ge=0, le=1)]


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Signal(_Command):
    do: Literal["step", "autoplay", "pause", "hidden", "consent", "withdraw"]


class End(_Command):
    do: Literal["end"]


class Reset(_Command):
    do: Literal["reset"]
    seed: int = Field(ge=0, le=2**52)


class Pick(_Command):
    do: Literal["pick"]
    option: str
    position: str  # the one on show when the person chose


class Key(_Command):
    do: Literal["key"]
    key: str = Field(pattern=r"^(Arrow(Up|Down|Left|Right)|Space|Enter|[a-zA-Z0-9])$")


class Tap(_Command):
    do: Literal["tap"]
    x: Fraction
    y: Fraction


Move = Pick | Key | Tap
GameCommand = End | Reset | Move  # those that the game's thread carries out
Command = Signal | GameCommand
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="do")])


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
    replays: tuple[Path, ...]
    farewell: str  # why there is no more to see


class Controller:
    def __init__(self, autoplay: int, needs_consent: bool, is_live: bool) -> None:
        """A live game does not wait for moves, so it runs on when a person takes the controls."""
        self._autoplay, self._needs_consent, self._is_live = autoplay, needs_consent, is_live
        self._changed = threading.Condition()
        self._tasks: deque[GameCommand] = deque()
        self._pending: PendingAnswer | None = None
        self._has_consent = self._is_by_hand = False
        self._left = 0  # ticks that may still begin
        self._watchers, self._dropped, self._version = 0, 0, 0
        self._note, self._is_trouble = "", False
        self._shown: dict[str, Any] = {}
        self._picture = self._farewell = ""
        self._replays: tuple[Path, ...] = ()

    def command(self, command: Command) -> None:
        with self._changing():
            if isinstance(command, End | Reset):
                self._interrupt(_WHY.get(command.do, ""))
                self._tasks = deque([*(t for t in self._tasks if isinstance(t, End)), command])
            elif isinstance(command, Move):
                self._hand_over(command)
            elif command.do == "consent":
                if self._watchers and not self._has_consent:
                    self._has_consent = True
                    self._say("")
            elif command.do in ("step", "autoplay"):
                self._allow(1 if command.do == "step" else self._autoplay)
            elif command.do != "hidden" or self._is_busy:
                self._has_consent &= command.do != "withdraw"
                self._interrupt(_WHY[command.do])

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

    def next(self, seconds: float) -> GameCommand | PendingAnswer | bool:
        """A task, else an answer that still counts, else whether a tick may begin."""
        with self._changed:
            if not self._changed.wait_for(self._has_work, seconds):
                return False
            if self._tasks:
                return self._tasks.popleft()
            answered, self._pending = self._pending, None
            return answered or True

    def begin(self) -> PendingAnswer | None:
        """A turn game's next decision. None if a command has come since `next`."""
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

    def offer(self, replay: Path) -> None:
        with self._changing():
            self._replays += (replay,)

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
            return View(self._version, panel, self._picture, self._replays, self._farewell)

    def close(self, farewell: str) -> None:
        """Gives each open page a moment to hear why, and to take the last replay."""
        with self._changing():
            self._farewell = farewell
            self._interrupt("")
        with self._changed:
            self._changed.wait_for(lambda: not self._watchers, 3)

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


# A model keeps its own deadline. A file's is an alarm, which only the main thread gets.
_SECONDS = 60


class DecisionThread:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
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
                self._controller.answer(pending, outcome, (time.monotonic() - began) * 1000)

        alarm = threading.Timer(_SECONDS, answer, [InvalidAnswer(f"no answer in {_SECONDS:g} s")])
        if is_timed:
            alarm.start()
        try:
            answer(choose())
        except BaseException as error:
            answer(error)
        finally:
            alarm.cancel()
