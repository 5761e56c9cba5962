"""Waits that end as soon as a page is as it should be."""

import time
from collections.abc import Callable

from playwright.sync_api import Error, Page

_POLL_MS = 250


class Waiting:
    def __init__(self, page: Page, beat: Callable[[], None]) -> None:
        """`beat` tells the parent, which ends a visit only when its page has stopped answering."""
        self._page, self._beat = page, beat

    def until(self, holds: Callable[[], object], seconds: float) -> bool:
        """The last look begins after the deadline, so a slow machine gets one too."""
        deadline, broken = time.monotonic() + seconds, 0
        while True:
            self._beat()
            is_late = time.monotonic() >= deadline
            try:
                if holds():
                    return True
                if is_late:
                    return False
            except Error:
                broken += is_late  # the page moved on while it was being read
                if broken > 3 or self._page.is_closed():
                    raise
            left = 1000 * (deadline - time.monotonic())
            self._page.wait_for_timeout(min(_POLL_MS, max(left, 20)))

    def pause(self, seconds: float) -> None:
        self.until(lambda: False, seconds)
