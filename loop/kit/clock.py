"""The time of a page's game, by which the kit waits, and whether that game is still loading."""

import time
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import ElementHandle, Error, Frame, Page, Request

PACE = Path(__file__).with_name("pace.js").read_text()


class Clock:
    """The real one. A night may put a virtual one in its place."""

    runs_by_itself = True

    def __init__(self, page: Page) -> None:
        self._page = page
        _clocks[page] = self
        page.once("close", _forget)

    def now(self) -> float:
        """In seconds, and above 0."""
        return time.monotonic()

    def wait(self, ms: float) -> None:
        self._page.wait_for_timeout(ms)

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

    def catch_up(self) -> object:
        """The page is about to be read. While this gives equal values, no canvas has moved."""
        return object()

    def draw(self) -> None:
        """The canvas is about to be photographed."""


_clocks: dict[Page, Clock] = {}


def _forget(page: Page) -> None:
    _clocks.pop(page, None)


def clock_of(page: Page) -> Clock:
    return _clocks.get(page) or Clock(page)


_QUIET_SECONDS = 0.5  # a loader asks for the next file, or fades out, after the last one
_ENDLESS = ("media", "eventsource", "websocket")


class Loading:
    def __init__(self, page: Page) -> None:
        self._clock = clock_of(page)
        self._waiting: set[Request] = set()
        self._last, self.begun = 0.0, 0
        page.on("request", self._began)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)

    def goes_on(self, frame: Frame) -> bool:
        decoded = 0.0
        with suppress(Error):  # it is being replaced
            decoded = frame.evaluate("window.__nightloopDecoded?.() ?? 60")
        return bool(self._waiting) or min(decoded, self._clock.now() - self._last) < _QUIET_SECONDS

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def _began(self, request: Request) -> None:
        if request.resource_type == "document" and request.frame.parent_frame is None:
            self._waiting.clear()  # what the last page left unfinished is never heard of again
        if request.resource_type not in _ENDLESS:
            self._waiting.add(request)
            self.begun += 1

    def _ended(self, request: Request) -> None:
        if request in self._waiting:
            self._waiting.remove(request)
            self._last = self._clock.now()
