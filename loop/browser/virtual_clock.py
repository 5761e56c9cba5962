"""The virtual clock, from the worker's side: it steps a page's frames and awaits the network."""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import BrowserContext, ElementHandle, Error, Frame, Page

from loop.browser.copies import CopyCheck
from loop.kit.clock import PACE, Clock, Loading
from loop.kit.tabs import all_frames, sleep

_CLOCK, _AWAITING, _COPIES, _DRAWS = (
    Path(__file__).with_name(f"{name}.js").read_text()
    for name in ("virtual", "awaiting", "copies", "draws")
)
_FRAME_MS = 16
_WEBGL_MS = 320  # a look at software WebGL takes about so much longer on the real clock
_PATIENCE = 2  # seconds that the clock stops for a request, before it keeps the real pace
_TO = "([from, to]) => window.__nightloopClock?.to(from, to)"
_DRAW = "from => window.__nightloopClock?.draw(from)"
_DRAW_AND_COPY = "(c, [from, size]) => window.__nightloopClock?.draw(from, c, size)"
_HOLD = f"(c, [from, ...pace]) => window.__nightloopClock?.during(from, ({PACE}\n)(c, pace))"
_Markup = tuple[int, int]  # its changes so far, and its canvases, videos and animations
_Report = tuple[int, str, list[str], str, _Markup]


def install(context: BrowserContext, seed: int, skip_draws: bool, epoch_ms: int = 0) -> None:
    """Call it before any other script is added, and before the page is made."""
    # Some engines mix the date into their seed, and some sites refuse a date that is far off.
    hour = epoch_ms or int(time.time() // 3600) * 3_600_000
    options = {"seed": seed, "epoch": hour, "frameMs": _FRAME_MS, "patienceMs": _PATIENCE * 1000}
    clock = f"({_CLOCK}\n)({json.dumps(options)}, {_AWAITING}\n);"
    context.add_init_script(f"{clock}\n{_COPIES}\n{_DRAWS * skip_draws}")


class VirtualClock(Clock):
    runs_by_itself = False

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._sleep, self._loading = partial(sleep, page), Loading(page)
        self._ms = self._stepped = 1000
        self._busy_since = 0.0
        self._is_held, self._has_flowed, self._requests_seen = True, False, 0
        self._stale: set[Frame] = set()
        self._layout: dict[Frame, str] = {}
        self._markup: dict[Frame, _Markup] = {}
        self._copies = CopyCheck()
        self.unstepped: dict[str, None] = {}  # what the page uses that keeps the real time
        self.is_lost = False  # a draw that was skipped was needed after all
        page.context.expose_function("__nightloopMayFlow", self._may_flow)

    def now(self) -> float:
        return self._ms / 1000

    def wait(self, ms: float) -> None:
        self.spend(ms)
        self.catch_up()

    def linger(self, ms: float) -> None:
        self.wait(ms)
        self._sleep(ms)

    def hold(self, canvas: ElementHandle, ms: float, frames: int) -> None:
        try:
            self._ms += self._noted(canvas.evaluate(_HOLD, [self._ms, ms, frames]), None)
        except Error:  # an input led away from the frame
            self.wait(ms)

    def spend(self, ms: float) -> None:
        self._ms += _FRAME_MS * math.ceil(round(ms / _FRAME_MS, 6))

    def catch_up(self) -> None:
        self.layout()

    def layout(self) -> object:
        began, owed = time.monotonic(), (self._ms - self._stepped) / 1000
        while self._is_behind():
            if time.monotonic() - began > owed + _PATIENCE:
                return object()  # requests follow each other with no end
            self._has_flowed, self._requests_seen = False, self._loading.begun
            span, self._stepped = [self._stepped, self._ms], self._ms
            self._stale, self._layout, self._markup = set(), {}, {}
            for frame in all_frames(self._page):
                with suppress(Error):  # it is being replaced
                    self._noted(frame.evaluate(_TO, span), frame)
            if not self._is_quiet(began + owed):
                return object()
        return self._layout

    def _is_quiet(self, real_pace: float) -> bool:
        """Waits for the requests under way. Past its patience, it waits only until `real_pace`."""
        while self._loading.is_busy:
            self._busy_since = self._busy_since or time.monotonic()
            if time.monotonic() > max(real_pace, self._busy_since + _PATIENCE):
                return False
            self._sleep(15)
        self._busy_since = 0.0
        return True

    def picture(
        self, element: ElementHandle, size: tuple[int, int], screenshot: Callable[[], bytes]
    ) -> bytes:
        if copy := self._copy(element, size):
            return self._copies.picture(copy, screenshot)
        while self._stale:
            with suppress(Error):  # it has been replaced
                report, _ = self._stale.pop().evaluate(_DRAW, self._ms)
                self._ms += self._noted(report, None) + _WEBGL_MS
        return screenshot()

    def _copy(self, element: ElementHandle, size: tuple[int, int]) -> str | None:
        """As a data URL, unless the screen may show something other than the canvas's pixels."""
        live = [frame for frame, (_, things) in self._markup.items() for _ in range(things)]
        page = {**self._layout}, {**self._markup}
        if self._is_behind() or len(live) != 1 or not self._copies.is_worth_copying(page):
            return None
        report, copy = element.evaluate(_DRAW_AND_COPY, [self._ms, size]) or (None, None)
        self._ms += self._noted(report, None) + _WEBGL_MS * (live[0] in self._stale)
        self._stale.discard(live[0])
        return copy if report and report[4] == self._markup[live[0]] else None

    @contextmanager
    def lent_to_a_test(self, *fixtures: object) -> Iterator[None]:
        """While a test waits for HTML, time flows by itself. Its pauses are stepped, and so
        is all that its `fixtures` do."""
        real_sleep, pause = time.sleep, self._holding(self.wait)

        def asleep(seconds: float) -> None:
            if threading.current_thread() is threading.main_thread():
                pause(seconds * 1000)
            else:
                real_sleep(seconds)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "sleep", asleep)
            patch.setattr(Page, "wait_for_timeout", lambda _, timeout: pause(timeout))
            for fixture in fixtures:
                for name in (name for name in vars(type(fixture)) if not name.startswith("_")):
                    patch.setattr(fixture, name, self._holding(getattr(fixture, name)))
            patch.setattr(self, "_is_held", False)
            yield

    def _holding(self, call: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(call)
        def held(*arguments: Any, **options: Any) -> Any:
            before, self._is_held = self._is_held, True
            self._has_flowed |= not before  # the test may have scrolled, or clicked
            try:
                return call(*arguments, **options)
            finally:
                self._is_held = before

        return held

    def _is_behind(self) -> bool:
        is_new = self._loading.begun != self._requests_seen
        return self._stepped != self._ms or self._has_flowed or is_new

    def _may_flow(self) -> bool:
        self._has_flowed |= not self._is_held
        return not self._is_held

    def _noted(self, report: _Report | None, frame: Frame | None) -> int:
        """The milliseconds that the frame was stepped."""
        ms, picture, unstepped, layout, markup = report or (0, "", [], "", (0, 0))
        if frame:
            self._layout[frame], self._markup[frame] = layout, markup
        self.unstepped.update(dict.fromkeys(unstepped))
        if picture == "lost":
            self.is_lost = True
        elif picture and frame:
            self._stale.add(frame)
        return ms
