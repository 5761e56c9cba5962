"""Tells whether a page is still fetching its game."""

import time

from playwright.sync_api import Page, Request

_QUIET_SECONDS = 0.2  # a loader asks for the next file as the last one comes
_ENDLESS = ("media", "eventsource", "websocket")


class Loading:
    def __init__(self, page: Page) -> None:
        self._waiting: set[Request] = set()
        self._last = 0.0
        page.on("request", self._began)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._ended)

    @property
    def goes_on(self) -> bool:
        return bool(self._waiting) or time.monotonic() - self._last < _QUIET_SECONDS

    def _began(self, request: Request) -> None:
        if request.resource_type == "document" and request.frame.parent_frame is None:
            self._waiting.clear()  # what the last page left unfinished is never heard of again
        if request.resource_type not in _ENDLESS:
            self._waiting.add(request)

    def _ended(self, request: Request) -> None:
        if request in self._waiting:
            self._waiting.remove(request)
            self._last = time.monotonic()
