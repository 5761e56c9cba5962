"""What goes wrong in a page, its frames and the tabs that it opens."""

import re
from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Error, Page, Request, Response

from .tabs import on_every_tab

T = TypeVar("T")
_KEPT = 200  # of each kind: a game may fail on every frame
_NEVER_HTML = ("image", "script", "stylesheet", "font", "media")


class PageErrors:
    def __init__(self, page: Page, ignore: Sequence[str] = (), is_fenced: bool = False) -> None:
        """A page that `is_fenced` is kept from some hosts, which is no fault of the game's."""
        self._ignore, self._is_fenced = ignore, is_fenced
        self.errors: list[str] = []
        self.faults: list[str] = []  # those of them that point to a bug in the game
        self.failures: list[str] = []  # those, and failed assets: what `errors: fail` fails on
        self.exceptions: list[str] = []
        self.failed_requests: list[Request] = []
        on_every_tab(page, "pageerror", self._on_exception)
        on_every_tab(page, "crash", lambda _: self.fault("the page crashed"))
        on_every_tab(page, "console", self._on_console)
        page.context.on("response", self._on_response)
        page.context.on("requestfailed", self._on_failure)

    def add(self, words: str) -> None:
        if not self._ignored_by(words):
            _keep(self.errors, words)

    def fault(self, words: str) -> None:
        self.add(words)
        if not self._ignored_by(words):
            _keep(self.faults, words)
            _keep(self.failures, words)

    def _ignored_by(self, words: str) -> str | None:
        return next((pattern for pattern in self._ignore if re.search(pattern, words[:2000])), None)

    def _note_asset(self, request: Request, words: str) -> None:
        """Engines load their pictures and sounds by XHR too."""
        kind = request.resource_type
        is_file = kind in ("fetch", "xhr") and request.method == "GET" and is_a_file(request.url)
        is_blocked = self._is_fenced and "ERR_NAME_NOT_RESOLVED" in words
        if (kind in _NEVER_HTML or is_file) and not (is_blocked or self._ignored_by(words)):
            _keep(self.failures, words)

    def _name(self, request: Request) -> str:
        return f"{request.method} {place_of(request.url)}"

    def _describe(self, error: Error) -> str:
        return error.message

    def _on_exception(self, error: Error) -> None:
        _keep(self.exceptions, f"{error.name}: {error.message}".strip(": "))
        self.fault(f"page error: {self._describe(error)}")

    def _on_console(self, message: ConsoleMessage) -> None:
        # A request that failed is reported itself, with its address.
        if message.type in ("error", "assert") and "Failed to load resource" not in message.text:
            self.add(f"console error: {message.text}")

    def _on_response(self, response: Response) -> None:
        request, kind = response.request, response.request.resource_type
        if urlsplit(response.url).path.endswith("/favicon.ico") and kind == "other":
            return  # the browser's own idea
        if response.status >= 400:
            words = f"{self._name(request)} answered {response.status}"
        elif response.ok and kind in _NEVER_HTML and is_a_page(response):
            words = f"{self._name(request)} answered with an HTML page, where {kind} was asked for"
        else:
            return
        self.add(words)
        self._note_asset(request, words)

    def _on_failure(self, request: Request) -> None:
        _keep(self.failed_requests, request)
        # A request is aborted when its page is left, or has had enough of a sound.
        if "ERR_ABORTED" not in (request.failure or ""):
            words = f"{self._name(request)} failed with {request.failure}"
            self._request_failed(request, words)
            self._note_asset(request, words)

    def _request_failed(self, request: Request, words: str) -> None:
        if request.is_navigation_request():  # some games leave for their author's site
            self.errors.insert(0, f"a page or frame went away: {words}")
        else:
            self.add(words)


def _keep(found: list[T], item: T) -> None:
    if len(found) < _KEPT and item not in found:
        found.append(item)


def is_a_page(response: Response) -> bool:
    """Servers of one-page apps answer so for any file that they lack. Tracking pixels may too."""
    return is_a_file(response.url) and response.headers.get("content-type", "").startswith(
        "text/html"
    )


def is_a_file(url: str) -> bool:
    return "." in urlsplit(url).path.rpartition("/")[2]


def reply_line(response: Response) -> str:
    return f"{response.request.method} {place_of(response.url)} answered {response.status}"


def place_of(url: str) -> str:
    """Without the query, which holds tokens, and the port, which changes from night to night."""
    parts = urlsplit(url)
    route = f"#{parts.fragment}" if parts.fragment.startswith("/") else ""
    return f"{parts.hostname or ''}{parts.path}{route}"
