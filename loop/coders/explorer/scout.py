"""The explorer's hands and eyes: a visit that it can start again at will."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from playwright.sync_api import Error

from loop.coders.explorer.plan import Action, Move, Screen, Step
from loop.coders.explorer.screens import alike, common_lines, phrases
from loop.kit import pixels
from loop.kit.idle import Idle
from loop.kit.ocr import Line
from loop.tasks.browser.host import Host
from loop.tasks.browser.visit import Setup, Visit, visiting

_CALM = 0.12  # idle animation moves less of a screen than this
_PATIENCE, _PATIENCE_AT_END = 3.0, 0.8  # seconds of calm that show a screen is staying
_LONGEST, _LONGEST_AT_END = 15.0, 3.0


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Arrival:
    screen: Screen
    idle: Idle
    judged: bool  # the judge is met
    passing: tuple[tuple[Line, ...], ...]  # words seen before it was


class Scout:
    visit: Visit

    def __init__(self, host: Host, setup: Setup, seed: int, seconds: float) -> None:
        self.host, self.setup, self._seed = host, setup, seed
        self.route: Sequence[Move] = ()
        self._open = ExitStack()
        self._deadline = time.monotonic() + seconds
        self._last_input = time.monotonic()

    def close(self) -> None:
        self._open.close()

    def restart(self, moves: Sequence[Move]) -> None:
        self._check_time()
        self.close()
        self.visit = self._open.enter_context(visiting(self.host, self.setup))
        self.visit.open(self.setup.site.url(self._seed))
        for move in moves:
            self.make(move)

    def make(self, move: Move) -> None:
        """Runs the very code that the test will hold."""
        exec("\n".join(move.code), {"page": self.visit.page, "secrets": self.setup.secrets})
        self._last_input = time.monotonic()

    def let_page_load(self) -> None:
        self.visit.page.wait_for_timeout(300)
        with suppress(Error):  # some pages never fall quiet
            self.visit.page.wait_for_load_state("networkidle", timeout=4000)
        self.visit.page.wait_for_timeout(500)

    def act(self, action: Action) -> None:
        self._check_time()
        if action.key:
            self.visit.game.key(action.key, action.hold_ms)
        else:
            self.visit.game.press(action.x, action.y, action.hold_ms)
        self._last_input = time.monotonic()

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

    def responds(self, action: Action, idle: Idle) -> bool:
        calls = self.visit.calls
        self.act(action)
        self.visit.game.wait(350)
        changed = idle.broken_by(self.visit.game.look())
        return changed or self.visit.calls > calls or self.visit.judge.met

    def settle(self, known: Callable[[Screen], bool] = lambda screen: False) -> Arrival:
        """Waits for a screen that stays, or for one that is `known` to wait for input."""
        seen: list[Screen] = []
        passing: list[tuple[Line, ...]] = []
        judged, since, began = False, time.monotonic(), time.monotonic()
        while True:
            self.visit.game.wait(200)
            now = self._observe()
            if self.visit.judge.met and not judged:
                judged, seen, began = True, [], time.monotonic()
            if not seen or pixels.difference(seen[0].frame, now.frame) > _CALM:
                seen, since = [], time.monotonic()
            seen.append(now)
            if not judged:
                passing.append(now.lines)
            patience, longest = (
                (_PATIENCE_AT_END, _LONGEST_AT_END) if judged else (_PATIENCE, _LONGEST)
            )
            stays = len(seen) > 2 and time.monotonic() - since > patience
            familiar = not judged and len(seen) > 1 and known(now) and known(seen[-2])
            if not (stays or familiar or time.monotonic() - began > longest):
                continue
            if stays and not judged:
                self.visit.judge.conclude()
                if self.visit.judge.met:
                    continue
            same = [screen for screen in seen if alike(screen, now)]
            screen = replace(
                now,
                lines=common_lines(now.lines, seen[-2].lines) if len(seen) > 1 else now.lines,
                wait_ms=same[0].wait_ms,
                drift=max(pixels.difference(now.frame, other.frame) for other in same),
            )
            return Arrival(screen, Idle([s.frame for s in same]), judged, tuple(passing))

    def _observe(self) -> Screen:
        frame = self.visit.game.look()
        wait_ms = round(self._since_input() * 1000)
        return Screen(frame, phrases(self.host.read(frame)), wait_ms)

    def _since_input(self) -> float:
        return time.monotonic() - self._last_input

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
