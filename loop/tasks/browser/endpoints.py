"""Notices a part of the site that is down while its first page still answers."""

import re
import threading
from collections.abc import Mapping

from playwright.sync_api import BrowserContext, Request, Response

from loop.browser.site import Site
from loop.kit.conditions import url_matches
from loop.kit.page_errors import place_of
from loop.study.settings import Browser

# Not 500: that is the game's own bug, which a test ought to fail on.
_DOWN = (429, 502, 503, 504, *range(520, 531))
_UNREACHABLE = re.compile(
    r"ERR_(CONNECTION_\w+|EMPTY_RESPONSE|TIMED_OUT|ADDRESS_UNREACHABLE|NETWORK_CHANGED)"
)
_KINDS = ("document", "xhr", "fetch", "script")
_MOST = 1000
Replies = Mapping[str, str]  # by endpoint: how it was down, or "" when it worked


class Listening:
    """In the worker, for one visit."""

    def __init__(self, context: BrowserContext, site: Site, browser: Browser) -> None:
        self._site, self._globs = site, [c.response for c in browser.judge if c.response]
        self.replies: dict[str, str] = {}
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_failure)

    def _on_response(self, response: Response) -> None:
        if response.status < 400 or response.status in _DOWN:
            down = f"answered {response.status}" if response.status in _DOWN else ""
            self._note(response.request, down)

    def _on_failure(self, request: Request) -> None:
        if reason := _UNREACHABLE.search(request.failure or ""):
            self._note(request, f"failed with {reason[0]}")

    def _note(self, request: Request, down: str) -> None:
        judged = any(url_matches(glob, request.url) for glob in self._globs)
        if request.resource_type in _KINDS and (judged or self._site.owns(request.url)):
            name = f"{request.method} {place_of(request.url)}"
            key = "" if judged and not request.is_navigation_request() else name
            key = re.sub(r"(?<=/)[^/]*\d[^/]*", "#", key)  # such as a round's id
            if len(self.replies) < _MOST:
                self.replies[key] = self.replies.get(key) or (down and f"{name} {down}")


class Endpoints:
    """In the parent. Only what has worked can be down, so a wrong turn cannot void an attempt."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worked = {""}  # the reply that the judge waits for
        self._needless: set[str] = set()

    def outage(self, replies: Replies, passed: bool) -> str:
        """What excuses this attempt's failure, or ""."""
        down = {key: words for key, words in replies.items() if words}
        with self._lock:
            if len(self._worked) < _MOST:
                self._worked |= replies.keys() - down.keys()
            if passed:
                self._needless |= (down.keys() & self._worked) - {""}
                return ""
            needed = self._worked - self._needless
        return next((f"the site is down: {down[key]}" for key in down if key in needed), "")
