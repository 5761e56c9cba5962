"""Stops visiting a site that has said no, before an account is locked."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from loop.errors import SiteRefused
from loop.settings import Browser
from loop.tasks.browser.pool import Answers
from loop.tasks.browser.reception import MOST_REJECTIONS, Received
from loop.tasks.browser.site import too_many_requests


class Care:
    def __init__(self, browser: Browser) -> None:
        self._has_only_a_session = bool(browser.storage_state and not browser.secrets)
        self._lock = threading.Lock()
        self._rejections = self._signed_out = 0
        self._refusal = ""

    @contextmanager
    def watching(self) -> Iterator[Answers]:
        """For one job. If it hangs or dies, what it had told of its last visit stands."""
        self._check()
        unfinished: list[Received] = []

        def received(how: Received) -> None:
            unfinished.clear()
            self._note(how)

        try:
            yield {"received": received, "received_so_far": unfinished.append}
        finally:
            if unfinished:
                self._note(unfinished[-1])

    def _check(self) -> None:
        """A refusal stands for every later visit."""
        if self._refusal:
            raise SiteRefused(self._refusal)

    def _note(self, received: Received) -> None:
        with self._lock:
            self._rejections = 0 if received.admitted else self._rejections + received.rejections
            self._signed_out = self._signed_out + 1 if received.signed_out else 0
            self._refusal = self._refusal or self._why_stop(received)
        self._check()

    def _why_stop(self, received: Received) -> str:
        if received.rate_limited:
            return str(too_many_requests(received.rate_limited))
        if received.captcha:
            return (
                f"{received.captcha} shows a CAPTCHA, so the site is left alone. Have it turned "
                "off for this account, or sign in yourself and set browser.storage_state"
            )
        if self._rejections >= MOST_REJECTIONS:
            return (
                f"the site rejected {self._rejections} sign-ins in a row, and more could lock the "
                "account. Check the values behind browser.secrets, and how the test signs in"
            )
        if self._has_only_a_session and self._signed_out >= MOST_REJECTIONS:
            return (
                "the site asks for a password, so browser.storage_state has expired. Save it again"
            )
        return ""
