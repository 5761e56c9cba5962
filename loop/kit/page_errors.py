"""What goes wrong in a page and its frames."""

from typing import TypeVar
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Error, Page, Request, Response

T = TypeVar("T")
_KEPT = 200  # of each kind: a game may fail on every frame
_NEVER_HTML = ("image", "script", "stylesheet", "font", "media")


class PageErrors:
    def __init__(self, page: Page) -> None:
        self.errors: list[str] = []
        self.faults: list[str] = []  # those of them that point to a bug in the game
        self.exceptions: list[str] = []
        self.failed_requests: list[Request] = []
        page.on("pageerror", self._on_exception)
        page.on("crash", lambda _: self.fault("the page crashed"))
        page.on("console", self._on_console)
        page.context.on("response", self._on_response)
        page.context.on("requestfailed", self._on_failure)

    def add(self, words: str) -> None:
        _keep(self.errors, words)

    def fault(self, words: str) -> None:
        self.add(words)
        _keep(self.faults, words)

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
            self.add(f"{self._name(request)} answered {response.status}")
        elif response.ok and kind in _NEVER_HTML and is_a_page(response):
            self.add(
                f"{self._name(request)} answered with an HTML page, where {kind} was asked for"
            )

    def _on_failure(self, request: Request) -> None:
        _keep(self.failed_requests, request)
        # A request is aborted when its page is left, or has had enough of a sound.
        if "ERR_ABORTED" not in (request.failure or ""):
            self._request_failed(request, f"{self._name(request)} failed with {request.failure}")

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
