"""Tells whether a page is still fetching or decoding its game."""

from contextlib import suppress

from playwright.sync_api import Error, Frame, Page, Request

from .clock import clock_of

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
