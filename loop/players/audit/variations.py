"""Plays one seed with hidden things moved, and finds where that differs from the plain game."""

import json
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from loop.errors import EnvironmentFailure
from loop.players.frames import STRIDE, FrameMatch
from loop.players.match import Match
from loop.players.runtime import GameRuntime, PageLost
from loop.players.selection import ChosenPlayer
from loop.players.session import Session
from loop.players.trace import Trace
from loop.players.turns import play_out
from loop.players.values import Decision, Observation, Player

# The one move that shows. A view is a reaction old, so a fair bot cannot know of it yet.
PRESENT = "not yet reacted to"
_MOVES = Path(__file__).with_name("moves.js").read_text()
_EVER, _MOST_PHOTOGRAPHED = range(2**31), 32


@dataclass(frozen=True)
class Variation:
    names: tuple[str, ...] = ()  # of what is moved
    window: range = _EVER  # the ticks on which it is
    until: int = sys.maxsize  # the last tick that matters
    empties: bool = False  # each of world()'s hiding places, and does not only stir it
    is_photographed: bool = False

    @property
    def photographed(self) -> range:
        """Every tick of a short window, and an even spread of a long one."""
        step = max(1, math.ceil(len(self.window) / _MOST_PHOTOGRAPHED))
        return self.window[::step] if self.is_photographed else range(0)


def _unvaried(until: int) -> Variation:
    return Variation(window=range(0), until=until, is_photographed=True)


@dataclass(frozen=True)
class Change:
    """The first: in what the player did, in what a move told it, or in the game itself."""

    kind: Literal["action", "told", "game"]
    tick: int
    choices: tuple[str | None, str | None] = (None, None)  # without the move, and with it


@dataclass(frozen=True)
class ChangePictures:
    tick: int
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)

    @property
    def differ(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True)
class VariedGame:
    trace: Trace
    change: Change | None
    moved: dict[str, int]  # by name, on how many ticks
    pictures: ChangePictures | None  # the first pair that differs, or else the last


@dataclass(frozen=True)
class HiddenThings:
    """What the adapter can move."""

    places: tuple[str, ...]  # that world() gives
    own: tuple[str, ...]  # the names in `unseen`
    is_declared: bool
    control: ChangePictures | None  # around seen(), if it has that


class VariationRunner:
    """One player on one seed. It starts by playing the plain game."""

    def __init__(self, runtime: GameRuntime, chosen: ChosenPlayer, seed: int) -> None:
        self._runtime, self._chosen, self.seed = runtime, chosen, seed
        for self._paints in False, True:
            with self._playing(Variation(), None) as watch:
                self.plain = watch.trace
            if not watch.needed_paint:
                break

    def run(self, variation: Variation) -> VariedGame:
        with self._playing(variation, self.plain) as watch:
            tally = watch.session.call("tally")
        change, leak = watch.change, tally["leak"]
        if leak is not None and not (change and change.tick < leak):
            change = Change("game" if tally["stays"] else "told", leak)
        return VariedGame(watch.trace, change, tally["moved"], watch.pictures)

    def hidden_things(self) -> HiddenThings:
        with self._playing(_unvaried(until=0), None) as watch:
            found = watch.session.call("hidingPlaces")
            control = watch.photograph(0, "moveSeen") if found["hasSeen"] else None
        return HiddenThings(tuple(found["places"]), tuple(found["own"]), found["declares"], control)

    def view_at(self, tick: int) -> tuple[object, bytes]:
        """What the player is told on a tick, and the picture."""
        with self._playing(_unvaried(until=tick), None) as watch:
            last, picture = watch.trace.ticks[-1], watch.picture()
        options = {option.id: option.facts for option in last.options}
        return {"state": last.state, "options": options} if options else last.state, picture

    @contextmanager
    def _playing(self, variation: Variation, plain: Trace | None) -> Iterator["_Watch"]:
        """Gives the page as the variation leaves it."""
        window, chosen = variation.window, self._chosen
        setup = {"seed": self.seed % 2**32, "names": variation.names, "present": PRESENT}
        setup |= {"first": window.start, "last": window.stop - 1, "empties": variation.empties}
        script = f"({_MOVES}\n)({json.dumps(setup)})"
        with closing(Session(self._runtime, scripts=[script])) as session:
            try:
                if chosen.bot:
                    paints = self._paints or variation.is_photographed
                    frames = FrameMatch(
                        session, chosen.bot, self.seed, chosen.limits, paints=paints
                    )
                    watch = _Watch(session, frames.trace, variation, plain)
                    watch.play_frames(frames)
                else:
                    match = Match(session, self.seed, chosen.name)
                    watch = _Watch(session, match.trace, variation, plain)
                    watch.take_turns(match, chosen.player(self.seed))
                if not watch.trace.ticks:
                    raise PageLost(watch.trace.end)
                yield watch
            except PageLost as error:
                raise EnvironmentFailure(
                    f"seed {self.seed} could not be audited: {watch.trace.end or error}"
                ) from None


class _Watch:
    def __init__(
        self, session: Session, trace: Trace, variation: Variation, plain: Trace | None
    ) -> None:
        self.session, self.trace, self._variation, self._plain = session, trace, variation, plain
        self.change: Change | None = None
        self.pictures: ChangePictures | None = None
        self.needed_paint, self._compared = False, 0

    def play_frames(self, match: FrameMatch) -> None:
        trace, variation, frames = self.trace, self._variation, 0
        while not trace.finished:
            match.advance(frames)
            now, self.needed_paint = trace.length, match.needed_paint
            if not trace.finished:
                self.look(now)
            if self._is_done(len(trace.ticks)) or self.needed_paint:
                return
            stops = (tick for tick in variation.photographed if tick > now)
            frames = min(STRIDE, next(stops, variation.until) - now)

    def take_turns(self, match: Match, player: Player) -> None:
        def moved() -> None:
            if self._is_done(match.trace.length) and not match.trace.finished:
                match.finish("audited")

        play_out(match, _Disturbed(player, self) if self._variation.names else player, None, moved)

    def look(self, tick: int) -> None:
        is_settled = self.pictures and self.pictures.differ
        if tick in self._variation.photographed and not is_settled:
            self.pictures = self.photograph(tick, "disturbPicture") or self.pictures

    def photograph(self, tick: int, move: str) -> ChangePictures | None:
        before = self.picture()
        after = self.picture() if self.session.call(move, tick) else None
        self.session.call("restore")
        self.session.call("paint")
        return ChangePictures(tick, before, after) if after else None

    def picture(self) -> bytes:
        """The whole viewport, since a game may show things outside its canvas."""
        self.session.call("paint")
        with self.session.runtime.guarded():
            return self.session.page.screenshot(animations="disabled")

    def _is_done(self, decided: int) -> bool:
        """`decided` ticks have their choice."""
        if self._plain:
            ticks, plain = self.trace.ticks, self._plain.ticks
            end = len(ticks) if self.trace.finished else decided
            for index in range(self._compared, end):
                now, then = ticks[index], plain[min(index, len(plain) - 1)]
                is_alike = (now.state, now.options) == (then.state, then.options)
                if index >= len(plain) or not is_alike or now.score != then.score:
                    self.change = Change("game", index)
                elif now.choice != then.choice:
                    self.change = Change("action", index, (then.choice, now.choice))
                if self.change:
                    return True
            self._compared = end
            if self.trace.finished and len(ticks) < len(plain):
                self.change = Change("game", len(ticks))
        return decided > self._variation.until


class _Disturbed:
    """A turn game's player, which decides while hidden things are moved."""

    def __init__(self, player: Player, watch: _Watch) -> None:
        self.name, self.provider = player.name, player.provider
        self._player, self._watch = player, watch

    def choose(self, observation: Observation, cancel: threading.Event | None = None) -> Decision:
        session, tick = self._watch.session, self._watch.trace.length
        self._watch.look(tick)
        session.call("disturbTurn", tick)
        decision = self._player.choose(observation, cancel)
        session.call("restore")
        return decision
