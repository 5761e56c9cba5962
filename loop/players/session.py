"""One game in one page, on stepped time, with real input."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from playwright.sync_api import CDPSession, Error, Frame, Page
from pydantic import BaseModel, ConfigDict, Field, model_validator

from loop.browser.chromium import new_context
from loop.browser.virtual_clock import install
from loop.errors import BadInput, EnvironmentFailure
from loop.kit.browser import new_page
from loop.kit.page_errors import PageErrors
from loop.players.runtime import GameRuntime, PageLost
from loop.study.text_file import shown_path
from loop.system.text import one_line

Point = tuple[float, float]
FRAME_MS = 16
_EPOCH_MS = 1_767_225_600_000  # the page's date, fixed because some games mix it into their seed
_LOADING_MS, _MOST_ERRORS, _DRAG_STEPS = 60_000, 20, 6
_BRIDGE = Path(__file__).with_name("bridge.js").read_text()


class AdapterInput(BaseModel):
    """A key, a click on an element, a drag across one, or a wait."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    key: str | None = None
    click: str | None = None  # a selector
    drag: str | None = None
    at: Point = (0.5, 0.5)  # in fractions of that element
    to: Point | None = None  # where a drag ends
    wait: Annotated[float, Field(ge=0, le=60_000)] | None = None  # ms

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if [self.key, self.click, self.drag, self.wait].count(None) != 3:
            raise ValueError("an input has exactly one of key, click, drag and wait")
        if (self.drag is None) != (self.to is None):
            raise ValueError("a drag needs `to`, and nothing else takes it")
        return self


class Session:
    """Its calls raise Broken when the page hangs or goes away. So may `reset`."""

    page: Page
    frame: Frame  # the one in which the adapter is ready

    def __init__(
        self, runtime: GameRuntime, paced: bool = False, scripts: Iterable[str] = ()
    ) -> None:
        """`paced` steps no faster than the wall clock. `scripts` run after the adapter."""
        self.runtime, self.game, self.paced, self._scripts = (
            runtime,
            runtime.game,
            paced,
            [*scripts],
        )
        self.seed, self.ms = 0, 0
        self._is_open = False
        self._page_errors: PageErrors | None = None
        self._fingers: CDPSession | None = None

    def reset(self, seed: int) -> None:
        """A new page with nothing stored, stepped until the adapter is ready."""
        self.close()
        self.seed, settings = seed, self.game.settings
        url = self.runtime.url.replace("{seed}", str(seed))
        options = {"has_touch": settings.touch, "timezone_id": "UTC", "locale": "en-US"}
        with self.runtime.guarded():
            context = new_context(self.runtime.browser, settings.viewport, options)
            install(context, seed, skip_draws=False, epoch_ms=_EPOCH_MS)
            self.page = new_page(context, [_BRIDGE, self.game.adapter, *self._scripts], 0)
            self._is_open, self._page_errors = True, PageErrors(self.page)
            self.frame = self.page.main_frame
            if self.game.settings.touch:
                self._fingers = context.new_cdp_session(self.page)
        self._go_to(url)
        self._await_the_adapter()
        self.ms = 0

    def evaluate(self, script: str, argument: object = None) -> Any:
        with self.runtime.guarded():
            return self.frame.evaluate(script, argument)

    def call(self, name: str, *arguments: object) -> Any:
        """A function of bridge.js. JSON text crosses much faster than Playwright's own values."""
        script = f"__nightloopBridge.call({json.dumps(name)}, {json.dumps(arguments)})"
        reply = json.loads(self.evaluate(script))
        if "fault" in reply:
            raise self.fault(reply["fault"])
        return reply.get("value")

    def step(self, ms: float) -> None:
        """At least so much of the game's time, in whole frames."""
        with self.pacing():
            self.ms += self.call("step", ms)

    @contextmanager
    def pacing(self) -> Iterator[None]:
        """When paced, the block takes as long as it added to `ms`."""
        began, before = time.monotonic(), self.ms
        yield
        if self.paced:
            time.sleep(max(0, began + (self.ms - before) / 1000 - time.monotonic()))

    def send(self, inputs: Iterable[AdapterInput]) -> None:
        for each in inputs:
            if each.key is not None:
                self.press(each.key)
            elif each.click is not None:
                self._stroke(self._points(each.click, [each.at]))
            elif each.drag is not None and each.to:
                self._drag(*self._points(each.drag, [each.at, each.to]))
            elif each.wait:
                self.step(each.wait)

    def press(self, key: str) -> None:
        keyboard, hold = self.page.keyboard, self.game.settings.hold * 1000
        try:
            with self.runtime.guarded():
                (keyboard.down if hold else keyboard.press)(key)
        except PageLost as error:
            if "Unknown key" in str(error):
                raise self.fault(f'there is no key "{key}". Use a name such as ArrowUp') from None
            raise
        if hold:
            self.step(hold)
            with self.runtime.guarded():
                keyboard.up(key)
            self.step(FRAME_MS)

    def tap(self, x: float, y: float) -> None:
        """At a point of the viewport, in CSS pixels. Whatever is on top there takes it."""
        self._stroke([(x, y)])

    def touch(self, phase: Literal["Start", "Move", "End"], point: Point) -> None:
        """One step of a press, by the mouse or, in a `touch` game, by a finger."""
        mouse = self.page.mouse
        with self.runtime.guarded():
            if self._fingers:
                touches = [] if phase == "End" else [{"x": point[0], "y": point[1]}]
                event = {"type": f"touch{phase}", "touchPoints": touches}
                self._fingers.send("Input.dispatchTouchEvent", event)
            elif phase == "End":
                mouse.up()
            else:
                mouse.move(*point)
                if phase == "Start":
                    mouse.down()

    def screenshot(self, quality: int | None = None) -> bytes:
        """PNG, or JPEG at a `quality`."""
        with self.runtime.guarded():
            return self.page.screenshot(type="jpeg" if quality else "png", quality=quality)

    def fault(self, words: str) -> BadInput:
        adapter = shown_path(self.game.folder / self.game.settings.adapter)
        return BadInput(f"{adapter}: {one_line(words, 500)}")

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(PageLost, EnvironmentFailure), self.runtime.guarded():
                self.page.context.close()

    def _go_to(self, url: str) -> None:
        """A site that is down is no player's fault, so it must not count as a stuck game."""
        try:
            with self.runtime.guarded():
                reply = self.page.goto(url)
        except PageLost as error:
            if cause := re.search(r"net::ERR_\w+", str(error)):
                raise EnvironmentFailure(f"{url} cannot be opened: {cause[0]}") from None
            raise
        if reply and reply.status >= 400:
            raise EnvironmentFailure(f"{url} answers {reply.status}. Check the address")

    def _drag(self, start: Point, end: Point) -> None:
        (x, y), (x2, y2) = start, end
        shares = (step / _DRAG_STEPS for step in range(_DRAG_STEPS + 1))
        self._stroke([(x + (x2 - x) * share, y + (y2 - y) * share) for share in shares])

    def _stroke(self, points: list[Point]) -> None:
        """Presses at the first point, moves to another each frame, and lets go."""
        hold = self.game.settings.hold * 1000
        for number, point in enumerate(points):
            self.touch("Move" if number else "Start", point)
            if hold or len(points) > 1:
                self.step(FRAME_MS if number else max(hold, FRAME_MS))
        self.touch("End", points[-1])
        if hold:
            self.step(FRAME_MS)

    def _points(self, selector: str, fractions: list[Point]) -> list[Point]:
        if not self.call("reveal", selector):
            raise PageLost(f"there is no {selector} to click")
        with self.runtime.guarded():
            box = self.frame.locator(f"css={selector}").first.bounding_box()
        if not box:
            raise PageLost(f"{selector} is not shown, so it cannot be clicked")
        return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in fractions]

    def _await_the_adapter(self) -> None:
        why = ""
        for _ in range(0, _LOADING_MS, 1000):
            for self.frame in self.page.frames:  # noqa: B020
                with self.runtime.guarded(), suppress(Error):  # it is being replaced
                    script = "window.__nightloopBridge?.awaitReady(1000) ?? 'ready() is false'"
                    if (why := self.frame.evaluate(script)) == "":
                        return
                    if why == "no adapter":
                        threw = f" The page threw: {self.errors[0]}" if self.errors else ""
                        raise self.fault(f"it must set window.nightloop as it loads.{threw}")
            with self.runtime.guarded():
                self.page.evaluate("0")  # which fails if the page has hung or crashed
        raise PageLost(f"it never became ready: {one_line(why)}{self._unloaded}")

    @property
    def errors(self) -> list[str]:
        """What the page threw."""
        thrown = self._page_errors.exceptions if self._page_errors else []
        return list(dict.fromkeys(map(one_line, thrown)))[:_MOST_ERRORS]

    @property
    def _unloaded(self) -> str:
        fix = ". A page that is opened as a file cannot load modules or data: use `serve`"
        for request in self._page_errors.failed_requests if self._page_errors else ():
            if request.resource_type in ("script", "fetch", "xhr"):
                is_file = request.url.startswith("file:")
                return f". {one_line(request.url, 120)} did not load{fix * is_file}"
        return ""
