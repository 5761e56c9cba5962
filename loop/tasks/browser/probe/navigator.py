"""Hands, eyes and ears for a search: a visit that can be started again at will."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace

from playwright.sync_api import Error, Page

from loop.browser.context import WorkerContext
from loop.kit import pixels
from loop.kit.canvas import live_frames
from loop.kit.conditions import Condition
from loop.kit.idle import Idle
from loop.kit.vision.ocr import Line, find_phrase
from loop.tasks.browser.probe.moves import PageControl, read_controls
from loop.tasks.browser.probe.screens import (
    Action,
    Move,
    Screen,
    Step,
    alike,
    common_lines,
    phrases,
)
from loop.tasks.browser.probe.traffic import Traffic
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.visit import Visit, visiting

_CALM = 0.12  # idle animation moves less of a screen than this
_HIGHLIGHT = 0.05  # a button that lights up under the pointer is smaller than this
_PATIENCE, _PATIENCE_AT_END = 3.0, 0.8  # seconds of calm that show a screen is staying
_LONGEST, _LONGEST_AT_END = 15.0, 3.0


class OutOfTime(Exception):
    pass


class ClockMayMislead(Exception):
    pass


class OutOfInputs(Exception):
    pass


@dataclass(frozen=True)
class InputResponse:
    change: float  # the share of the canvas
    moving: bool  # a round keeps moving; a dialog opens and stops
    frame: bytes  # about half a second after the input


@dataclass(frozen=True)
class Arrival:
    screen: Screen
    idle: Idle
    judged: bool  # the judge is met
    passing: tuple[tuple[Line, ...], ...]  # words seen before it was
    chatter: frozenset[Condition]  # what the server says with no input


class Navigator:
    visit: Visit
    _traffic: Traffic
    _fixtures: dict[str, object]

    def __init__(self, host: WorkerContext, setup: Setup, seed: int, seconds: float) -> None:
        self.host, self.setup, self.seed = host, setup, seed
        self.route: Sequence[Move] = ()
        self.sent, self.allowance = 0, math.inf  # inputs, over all its visits
        self.stops_at_the_judge = True  # what a round does after that is then not waited for
        self.is_virtual = False  # the clock of its next visit
        self.needs_a_true_clock = False  # it gives up where the virtual one may mislead
        self.hosts: set[str] = set()
        self.errors: list[str] = []
        self.failures: list[str] = []  # those that `errors: fail` would fail a healthy game on
        self._heard_before = self._heard_untouched = 0
        self._open = ExitStack()
        self._deadline = time.monotonic() + seconds
        self._last_input = 0.0

    def close(self) -> None:
        self._open.close()

    def restart(self, moves: Sequence[Move]) -> None:
        self.check_time()
        self.close()
        seed = self.seed if self.is_virtual else None
        self.visit = self._open.enter_context(
            visiting(self.host, self.setup.without_meters(), virtual_seed=seed)
        )
        self._traffic, self._heard_before = Traffic(self.visit.page, self.setup.private), 0
        self._fixtures = {"page": self.visit.page, "game": self.visit.game}
        self._fixtures["secrets"] = self.setup.secrets
        self._open.callback(self._keep_notes)
        self.visit.open(self.setup.site.url(self.seed))
        self._last_input = self._now()
        virtual = self.visit.virtual
        with virtual.lent_to_a_test(self.visit.game) if virtual and moves else nullcontext():
            for move in moves:
                self.make(move)

    def _keep_notes(self) -> None:
        self.hosts.update(self._traffic.hosts)
        seen = self.visit.page_errors
        self.errors[:] = dict.fromkeys([*self.errors, *seen.errors])
        # An exception that follows an input may be the very bug that a test should find.
        usual = [f for f in seen.failures if not (self.visit.inputs.count and f in seen.faults)]
        self.failures[:] = dict.fromkeys([*self.failures, *usual])

    @property
    def age(self) -> float:
        """Of this visit, in seconds."""
        return self.visit.seconds

    @property
    def page(self) -> Page:
        """The tab that has the game, or else the newest."""
        return self.visit.game.tab()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def heard(self) -> list[Condition]:
        """From the server, in this visit."""
        return self._traffic.heard

    @property
    def heard_since_the_first_input(self) -> list[Condition]:
        return self.heard[self._heard_untouched :] if self.visit.inputs.count else []

    @property
    def is_in_another_tab(self) -> bool:
        """Than the one that the test's `page` names by now."""
        return self.page is not self._fixtures["page"]

    def controls(self) -> list[PageControl]:
        return read_controls(self.page, self.setup.private)

    def has_touch(self) -> bool:
        return bool(self.visit.page.evaluate("navigator.maxTouchPoints"))

    def page_text(self) -> str:
        texts = []
        for frame in live_frames(self.page):
            with suppress(Error):
                texts.append(frame.evaluate("document.body?.innerText.slice(0, 2000) ?? ''"))
        return " ".join(texts)

    def make(self, move: Move) -> None:
        """Runs the very code that the test will hold."""
        exec("\n".join(move.code), self._fixtures)
        self._last_input = self._now()

    def let_page_load(self) -> None:
        self.visit.page.wait_for_timeout(300)
        with suppress(Error):  # some pages never fall quiet
            self.page.wait_for_load_state("networkidle", timeout=4000)
        self.visit.page.wait_for_timeout(500)

    def act(self, action: Action) -> None:
        self.check_time()
        self.check_clock()
        if self.sent >= self.allowance:
            raise OutOfInputs(f"it had sent the {self.sent} inputs that it may")
        if not self.visit.inputs.count:
            self._keep_notes()
            self._heard_untouched = len(self.heard)
        self.sent += 1
        self._heard_before = len(self._traffic.heard)
        action.send(self.visit.game)
        self._last_input = self._now()

    def replay(self, steps: Sequence[Step]) -> None:
        self.restart(self.route)
        self.visit.game.wait_for_canvas(30_000)
        for step in steps:
            self.wait_for(step.screen)
            for action in step.actions:
                self.act(action)

    def wait_for(self, screen: Screen) -> None:
        """Gives up quietly: a screen with random content may never look quite the same."""
        if not screen.lines:
            self.visit.game.wait(screen.wait_ms * 1.5 + 300 - self._since_input() * 1000)
            return
        while self._since_input() < screen.wait_ms / 1000 + 4 and not alike(
            screen, self._observe()
        ):
            self.visit.game.wait(150)

    def response_to(self, action: Action, at: Arrival) -> InputResponse | None:
        game, judge = self.visit.game, self.visit.judge
        # This visit may have dealt other symbols than the one in which the screen was first seen.
        before, was_met = game.look(), judge.met
        idle = at.idle.since(before)
        self.act(action)
        game.wait(350)
        frame = game.look()
        if not (self.heard_since_input(at) or judge.met > was_met):
            if not idle.broken_by(frame):
                return None
            if action.points and not action.finger and self._only_hovers(idle, frame):
                return None
        game.wait(200)
        later = game.look()
        return InputResponse(
            pixels.difference(before, frame), idle.since(frame).broken_by(later), later
        )

    def _only_hovers(self, idle: Idle, frame: bytes) -> bool:
        if idle.response(frame).mean() > _HIGHLIGHT or not (canvas := self.visit.canvas()):
            return False
        canvas.tab.mouse.move(*canvas.point(0, 0))
        self.visit.game.wait(250)
        return not idle.broken_by(self.visit.game.look())

    def heard_since_input(self, at: Arrival) -> tuple[Condition, ...]:
        heard = self._traffic.heard[self._heard_before :]
        return tuple(dict.fromkeys(c for c in heard if c not in at.chatter))

    def settle(self, known: Callable[[Screen], bool] = lambda screen: False) -> Arrival:
        """Waits for a screen that stays, or for one that is `known` to wait for input."""
        seen: list[Screen] = []
        passing: list[tuple[Line, ...]] = []
        calm_from = len(self._traffic.heard)
        judged, since, began = False, self._now(), self._now()
        while True:
            self.visit.game.wait(200)
            now = self._observe()
            if self.visit.judge.met and self.stops_at_the_judge and not judged:
                judged, seen, began = True, [], self._now()
            if not seen or pixels.difference(seen[0].frame, now.frame) > _CALM:
                seen, since = [], self._now()
            if self._now() - since < 1:  # the last replies to a load or an input
                calm_from = len(self._traffic.heard)
            seen.append(now)
            if not judged:
                passing.append(now.lines)
            patience, longest = (
                (_PATIENCE_AT_END, _LONGEST_AT_END) if judged else (_PATIENCE, _LONGEST)
            )
            stays = len(seen) > 2 and self._now() - since > patience
            familiar = not judged and len(seen) > 1 and known(now) and known(seen[-2])
            if not (stays or familiar or self._now() - began > longest):
                continue
            if stays and not (judged or self.visit.judge.met):
                self.visit.judge.conclude()
                if self.visit.judge.met and self.stops_at_the_judge:
                    continue
            same = [screen for screen in seen if alike(screen, now)]
            # The first moments may hold the end of a transition, which is no idle animation.
            # Later ones count whatever their words: a prompt may blink.
            onward = [s for s in seen if s.wait_ms >= same[0].wait_ms]
            rested = [s.frame for s in onward if s.wait_ms >= same[0].wait_ms + 1000]
            rested = rested if len(rested) > 3 else [s.frame for s in onward]
            screen = replace(
                now,
                lines=common_lines(now.lines, seen[-2].lines) if len(seen) > 1 else now.lines,
                wait_ms=same[0].wait_ms,
                drift=max(pixels.difference(now.frame, other) for other in rested),
                idle=tuple(dict.fromkeys(rested[: -1 : math.ceil(len(rested) / 5)])),
            )
            chatter = frozenset(self._traffic.heard[calm_from:])
            judged = judged if self.stops_at_the_judge else self.visit.judge.met
            return Arrival(screen, Idle(rested), judged, tuple(passing), chatter)

    def _observe(self) -> Screen:
        frame = self.visit.game.look()
        wait_ms = round(self._since_input() * 1000)
        return Screen(frame, self.words_on(frame), wait_ms)

    def words_on(self, frame: bytes) -> tuple[Line, ...]:
        # A greeting may hold the account's name, and these words are written into files.
        private = self.setup.private
        lines = [n for n in self.host.read(frame) if not any(find_phrase(p, [n]) for p in private)]
        return phrases(lines)

    def _now(self) -> float:
        return self.visit.clock.now()

    def _since_input(self) -> float:
        return self._now() - self._last_input

    def check_time(self) -> None:
        if self.seconds_left < 0:
            raise OutOfTime("its time ran out")

    def check_clock(self) -> None:
        virtual = self.visit.virtual
        if self.needs_a_true_clock and virtual and (virtual.is_lost or virtual.unstepped):
            raise ClockMayMislead
