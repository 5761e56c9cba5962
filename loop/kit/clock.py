"""The time of a page's game. The kit waits and keeps its deadlines by it."""

import time
from pathlib import Path

from playwright.sync_api import ElementHandle, Error, Page

PACE = Path(__file__).with_name("pace.js").read_text()


class Clock:
    """The real one. A night may put a virtual one in its place."""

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
