"""Films what a game does with an input and without one, on the virtual clock where that pays."""

import statistics
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from loop.kit import pixels
from loop.kit.conditions import Condition
from loop.kit.idle import Idle, grown
from loop.records import SeenReply, SeenRound
from loop.tasks.browser.probe.navigator import Navigator
from loop.tasks.browser.probe.screens import Action, Screen, Step, common_lines, idle_of
from loop.tasks.browser.resting import TimedFrame, rest_began
from loop.tasks.browser.survey import address_glob

REST_SECONDS = 1.2  # of calm, after which a game is taken to wait for its player
_STEP_MS = 250
_RESPONSE_SECONDS, _IDLE_SECONDS, _LONGEST_SECONDS = 0.7, 3, 15
_LEAST_CELLS = 5
_LEAST_MOTION, _MOST_CALM = 0.003, 0.04  # of the canvas
_SAME_SCREEN = 0.45  # a slot's reels may be all others
_TOO_SLOW, _TIMED_STEPS = 2.5, 7  # real seconds for one of the game's, over so many steps


class NeedsAnotherClock(Exception):
    """The navigator has been set for it, and the game must be opened again."""


@dataclass(frozen=True, eq=False)
class Response:
    """What one input set off, until the canvas came to rest."""

    action: Action
    number: int  # of the input, in its visit
    before: bytes
    frames: tuple[bytes, ...]
    times: tuple[float, ...]  # of each, in seconds since the input
    rest: tuple[bytes, ...]  # the last frames; none if it never came to rest
    seconds: float  # until the rest began
    cell_bytes: bytes  # a confined worker may send no array
    lasts: bool  # it kept moving, where a dialog opens and stops
    heard: tuple[Condition, ...]
    replies: tuple[SeenReply, ...]

    @property
    def cells(self) -> pixels.Mask:
        """Those that changed, and that were not moving by themselves."""
        return np.frombuffer(self.cell_bytes, bool).reshape(pixels.SIZE[::-1])

    @property
    def after(self) -> bytes:
        return self.frames[-1]

    @property
    def seen(self) -> SeenRound:
        return SeenRound(self.number, self.before, self.frames[:4], self.after, self.replies)


class Watcher:
    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._film: list[TimedFrame] = []  # since just before the last input
        self._began = 0.0  # the time of that input
        self._chatter: set[Condition] = set()  # what the server says unasked
        self._paces: deque[float] = deque(maxlen=_TIMED_STEPS)

    def open(self) -> Screen:
        """The first screen that stays."""
        self._load()
        self._until_rest(None, 1)
        return self.left_alone()

    def enter(self, path: Sequence[Step], screen: Screen) -> bool:
        """Loads the game afresh, and says whether these steps still lead to that screen."""
        self._load()
        previous = None
        for step in path:
            self._await(step.screen, previous)
            for action in step.actions:
                self._send(action)
            previous = step.screen
        return self._await(screen, previous)

    def left_alone(self) -> Screen:
        """The screen that the last input has led to, with what it does by itself."""
        start, heard = len(self._film) - 1, len(self._navigator.heard)
        self.pause(1000 * _IDLE_SECONDS)
        self._chatter.update(self._navigator.heard[heard:])
        screen = self._screen([frame for _, frame in self._film[start:]])
        runs = idle_of(screen).wanders or Idle([screen.frame, *screen.idle[::-1]]).wanders
        if runs:  # a game in play is taken as it was when it began
            early = self._began + screen.wait_ms / 1000 + 0.5
            frames = [frame for at, frame in self._film if 0 <= at - early <= _IDLE_SECONDS]
            screen = self._screen(frames) if frames[2:] else screen
        read, (*_, earlier) = self._navigator.words_on, screen.idle[:-1] or screen.idle
        lines = read(screen.frame)
        return replace(screen, lines=common_lines(lines, read(earlier)) or lines, runs=runs)

    def _screen(self, frames: Sequence[bytes]) -> Screen:
        *idle, last = frames
        drift, moving = max(pixels.difference(last, frame) for frame in idle), Idle(frames).moving
        came = next(at for at, frame in self._film if _change(frame, last, moving) <= 0.01 + drift)
        return Screen(last, (), round(max(0, came - self._began) * 1000), drift, tuple(idle))

    def pause(self, ms: float) -> None:
        until = self._now() + ms / 1000
        while self._now() < until:
            self._shoot()

    def response_to(
        self, action: Action, screen: Screen, is_a_repeat: bool = False, calm: float = REST_SECONDS
    ) -> Response | None:
        """A repeat is told from what moves by itself later, by changing the same place again."""
        navigator, idle = self._navigator, idle_of(screen)
        last, before = self._film[-1]
        recent = [frame for at, frame in self._film if at > last - 0.9 * REST_SECONDS]
        recent = recent if recent[1:] else [frame for _, frame in self._film[-2:]]
        restless = Idle(recent).moving
        busy = grown(idle.moving | restless, 0 if screen.runs and is_a_repeat else 2)
        heard_before = len(navigator.heard)
        self._send(action)

        def heard() -> tuple[Condition, ...]:
            new = (c for c in navigator.heard[heard_before:] if c not in self._chatter)
            return tuple(dict.fromkeys(new))

        def changed() -> pixels.Mask:
            changes = [pixels.differing(before, frame) for _, frame in self._film]
            return np.asarray(np.logical_or.reduce(changes) & ~idle.moving)

        def is_large() -> bool:
            return bool(changed().mean() > max(0.05, 2 * screen.drift))

        while not self._film[1:] or self._now() - self._began < _RESPONSE_SECONDS:
            self._shoot()
        if screen.runs and not is_a_repeat:
            busy |= _trails(restless, [before, *(frame for _, frame in self._film)])
        if (cells := changed() & ~busy).sum() < _LEAST_CELLS and not (is_large() or heard()):
            return None
        # Among things that come and go by themselves, only a prompt change is the input's.
        if is_prompt := screen.runs and not (is_large() or heard()):
            rested_at: float | None = self._now()
            self.pause(1000 * REST_SECONDS)
        else:
            rested_at = self._until_rest(screen, float(changed().mean()), calm)
            if (cells := changed() if is_large() else changed() & ~busy).sum() < _LEAST_CELLS:
                return None
        frames = tuple(frame for _, frame in self._film)
        motions = sum(_change(*pair, idle.moving) > _calm(screen, 0.1) for pair in pairwise(frames))
        seconds = (rested_at or self._now()) - self._began
        number = navigator.visit.inputs.count
        replies = tuple(
            SeenReply(address_glob(e.url, navigator.setup.private), e.sent, e.text, e.is_socket)
            for e in navigator.visit.exchanges.log
            if e.after_input == number
        )
        return Response(
            action,
            number,
            before,
            frames,
            tuple(at - self._began for at, _ in self._film),
            tuple(frame for at, frame in self._film if rested_at and at >= rested_at),
            seconds,
            cells.tobytes(),
            motions > (seconds < 1) and not is_prompt,
            heard(),
            replies,
        )

    def _until_rest(
        self, screen: Screen | None, peak: float, calm: float = REST_SECONDS
    ) -> float | None:
        """The time from which the canvas was calm. Calm is little beside the round's own motion."""
        ambient = idle_of(screen).moving if screen else np.zeros(pixels.SIZE[::-1], bool)
        began = self._now()

        def film() -> Iterator[TimedFrame]:
            while True:
                yield self._film[-1]
                self._shoot()

        def has_moved(anchor: bytes, frame: bytes) -> bool:
            nonlocal peak
            if pixels.is_blank(frame) and self._now() - began < _LONGEST_SECONDS - 3:
                self._navigator.visit.clock.linger(_STEP_MS)  # loading takes real time
                return True
            peak = max(peak, change := _change(anchor, frame, ambient))
            return change > _calm(screen, peak)

        return rest_began(film(), has_moved, calm, _LONGEST_SECONDS + calm)

    def _load(self) -> None:
        self._navigator.replay(())
        self._paces.clear()
        self._began, self._film = self._now(), []
        self._navigator.visit.game.wait_until_loaded()
        self._shoot(0)

    def _await(self, screen: Screen, previous: Screen | None) -> bool:
        game, clock = self._navigator.visit.game, self._navigator.visit.clock
        moving = idle_of(screen).moving | (idle_of(previous).moving if previous else False)
        game.wait(screen.wait_ms - (self._now() - self._began) * 1000)
        deadline = self._now() + 3 + screen.wait_ms / 500
        while self._now() < deadline:
            frame = self._shoot()
            apart = _change(frame, screen.frame, moving)
            is_there = apart < _SAME_SCREEN
            if is_there and not (previous and _change(frame, previous.frame, moving) < apart):
                self._film = self._film[-1:]
                self.pause(500)
                return True
            clock.linger(_STEP_MS)
        return False

    def _send(self, action: Action) -> None:
        self._navigator.act(action)
        self._began, self._film = self._now(), []
        self._shoot(0)

    def _shoot(self, after_ms: float = _STEP_MS) -> bytes:
        navigator, real, began = self._navigator, time.monotonic(), self._now()
        navigator.check_time()
        navigator.visit.game.wait(after_ms)
        frame = navigator.visit.game.look()
        self._film.append((self._now(), frame))
        if virtual := navigator.visit.virtual:
            self._paces.append((time.monotonic() - real) / (self._now() - began))
            if virtual.is_lost:
                navigator.host.skips_draws = False
                raise NeedsAnotherClock
            if _is_too_slow([*self._paces]):
                navigator.is_virtual = False
                raise NeedsAnotherClock
        return frame

    def _now(self) -> float:
        return self._navigator.visit.clock.now()


def _is_too_slow(paces: Sequence[float]) -> bool:
    """Loading slows a step or two. A game whose draws cannot be skipped slows them all."""
    is_slow = len(paces) == _TIMED_STEPS and statistics.median(paces) > _TOO_SLOW
    return is_slow or (len(paces) > 2 and min(paces[-2:]) > 5 * _TOO_SLOW)


def _trails(moving: pixels.Mask, frames: Sequence[bytes]) -> pixels.Mask:
    """Where the things that were moving a moment before these frames went on to."""
    from scipy import ndimage  # slow to import

    steps = np.logical_or.reduce([pixels.differing(*pair) for pair in pairwise(frames)])
    parts, _ = ndimage.label(grown(moving | steps, 3))
    return np.isin(parts, parts[moving])


def _calm(screen: Screen | None, peak: float) -> float:
    drift = 1.5 * screen.drift if screen and screen.runs else 0
    return min(_MOST_CALM, max(_LEAST_MOTION, peak / 10, drift))


def _change(a: bytes, b: bytes, ignored: pixels.Mask) -> float:
    return float((pixels.differing(a, b) & ~ignored).mean())
