"""The time of a visit's game, by which the kit waits, and whether that game is still loading."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import BrowserContext, ElementHandle, Error, Frame, Page, Request

from .network import network_of
from .tabs import all_frames, frame_of, on_every_tab, sleep

PACE = Path(__file__).with_name("pace.js").read_text()
_LAYOUT = "window.__nightloopCanvases?.layout()"


class Clock:
    """The real one. A night may put a virtual one in its place."""

    runs_by_itself = True

    def __init__(self, page: Page) -> None:
        self._page = page
        _clocks[page.context] = self
        page.context.once("close", _forget)

    def now(self) -> float:
        """In seconds, and above 0."""
        return time.monotonic()

    def wait(self, ms: float) -> None:
        sleep(self._page, ms)

    def linger(self, ms: float) -> None:
        """Waits for something that may not keep the game's time."""
        self.wait(ms)

    def hold(self, canvas: ElementHandle, ms: float, frames: int) -> None:
        """Waits until `ms` have passed and the game has had so many frames."""
        try:
            canvas.evaluate(PACE, [ms, frames])
        except Error:  # an input led away from the frame
            self.wait(ms)

    def spend(self, ms: float) -> None:
        """Something has been done that takes about this long in real time."""

    def catch_up(self) -> None:
        """The page is about to be read."""

    def layout(self) -> object:
        """While this gives equal values, no canvas has moved. It is cheaper than finding one."""
        with suppress(Error):  # a frame is being replaced
            return {frame: frame.evaluate(_LAYOUT) or object() for frame in all_frames(self._page)}
        return object()

    def picture(
        self, element: ElementHandle, size: tuple[int, int], screenshot: Callable[[], bytes]
    ) -> bytes:
        """The canvas as it is now. A clock that draws the frames may know a quicker way."""
        return screenshot()


_clocks: dict[BrowserContext, Clock] = {}


def _forget(context: BrowserContext) -> None:
    _clocks.pop(context, None)


def clock_of(page: Page) -> Clock:
    return _clocks.get(page.context) or Clock(page)


_QUIET_SECONDS = 0.5  # a loader asks for the next file, or fades out, after the last one
_ENDLESS = ("media", "eventsource", "websocket")


class Loading:
    def __init__(self, page: Page) -> None:
        self._clock = clock_of(page)
        self._waiting: dict[Request, Page | None] = {}
        self._last, self.begun = 0.0, 0
        self._worker_scripts = network_of(page).worker_scripts
        page.context.on("request", self._began)
        page.context.on("requestfinished", self._ended)
        page.context.on("requestfailed", self._ended)
        on_every_tab(page, "close", self._left)

    def goes_on(self, frame: Frame) -> bool:
        decoded = 0.0
        with suppress(Error):  # it is being replaced
            decoded = frame.evaluate("window.__nightloopDecoded?.() ?? 60")
        return self.is_busy or min(decoded, self._clock.now() - self._last) < _QUIET_SECONDS

    @property
    def is_busy(self) -> bool:
        # The page is never told that a shared worker's script has come.
        return any(request.url not in self._worker_scripts for request in self._waiting)

    def _began(self, request: Request) -> None:
        if request.service_worker:
            return
        frame = frame_of(request)
        if request.resource_type == "document" and frame and frame.parent_frame is None:
            self._left(frame.page)
        if request.resource_type not in _ENDLESS:
            self._waiting[request] = frame.page if frame else None
            self.begun += 1

    def _left(self, tab: Page) -> None:
        """What a page leaves unfinished is never heard of again."""
        self._waiting = {request: its for request, its in self._waiting.items() if its is not tab}

    def _ended(self, request: Request) -> None:
        if request in self._waiting:
            del self._waiting[request]
            self._last = self._clock.now()
