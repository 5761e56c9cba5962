"""The `errors` check: what a page logs, throws and fails to fetch."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatch
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Dialog, Error, Page, Request, Response

from loop.playtest.values import Check
from loop.system.text import one_line

_NEVER_HTML = ("image", "script", "stylesheet", "font", "media")
_SHOWN, _KEPT = 3, 200


class ErrorsCheck:
    def __init__(self, page: Page, ignore: Sequence[str], hosts: Sequence[str] | None) -> None:
        self._ignore, self._hosts, self._page = ignore, hosts, page
        self._found: dict[str, bool] = {}  # with whether the tap came first
        self.ignored, self.blocked = Counter[str](), set[str]()
        self._images, self._undrawn = set[str](), set[str]()  # that arrived; that failed
        self.dialogs: list[str] = []
        self.was_tapped = False
        page.on("console", self._logged)
        page.on("pageerror", self._threw)
        page.on("crash", lambda _: self.add("the page crashed"))
        page.on("dialog", self._asked)
        page.context.on("response", self._answered)
        page.context.on("requestfailed", self._failed)

    def add(self, words: str) -> None:
        if pattern := next((p for p in self._ignore if re.search(p, words[:2000])), None):
            self.ignored[pattern] += 1
        elif len(self._found) < _KEPT:
            self._found.setdefault(words[:2000], self.was_tapped)

    def image_failed(self, url: str) -> None:
        self._undrawn.add(url)

    def check(self, tapped: str) -> Check:
        for url in sorted(self._images & self._undrawn):
            self.add(f"{self._short(url)} arrived, but is no image")
        if not self._found:
            return Check("errors", True, f"none, through a tap on {tapped}" if tapped else "none")
        found = [
            f"{'after the tap, ' if late else ''}{words}" for words, late in self._found.items()
        ]
        more = [f"and {len(found) - _SHOWN} more"] if found[_SHOWN:] else []
        return Check(
            "errors", False, "; ".join(found[:_SHOWN] + more), after_tap=all(self._found.values())
        )

    def _logged(self, message: ConsoleMessage) -> None:
        text = message.text
        # The request itself is reported, with its address.
        if message.type not in ("error", "assert") or text.startswith("Failed to load resource"):
            return
        socket = re.match(r"WebSocket connection to '([^']+)'.*ERR_NAME_NOT_RESOLVED", text)
        if not (socket and self._was_blocked(socket[1])):
            self.add(f"console error: {text}")

    def _threw(self, error: Error) -> None:
        place = re.search(r"([^/\s()?]+)(?:\?\S*?)?(:\d+):\d+\)?$", error.stack or "", re.MULTILINE)
        where = f" at {place[1]}{place[2]}" if place else ""
        self.add(f"page error: {error.name or 'thrown'}: {error.message}{where}")

    def _asked(self, dialog: Dialog) -> None:
        if not self.was_tapped:
            self.dialogs.append(one_line(dialog.message, 80))
        dialog.dismiss()

    def _answered(self, response: Response) -> None:
        kind, url = response.request.resource_type, self._short(response.url)
        if urlsplit(response.url).path == "/favicon.ico" and kind == "other":
            return  # the browser's own idea
        if response.status >= 400:
            self.add(f"{url} answered {response.status}")
        elif response.ok and kind in _NEVER_HTML and _is_a_page(response):
            self.add(f"{url} answered with an HTML page, where {kind} was asked for")
        elif response.status == 200 and kind == "image" and _is_a_file(response):
            self._images.add(response.url)

    def _failed(self, request: Request) -> None:
        failure = request.failure or ""
        if "ERR_NAME_NOT_RESOLVED" in failure and self._was_blocked(request.url):
            return
        if "ERR_ABORTED" not in failure:  # as when a page leaves, or has enough of a sound
            self.add(f"{self._short(request.url)} failed with {failure}")

    def _was_blocked(self, url: str) -> bool:
        name = urlsplit(url).hostname or ""
        listed = (urlsplit(h if "//" in h else f"//{h}").hostname for h in self._hosts or ())
        if self._hosts is None or any(fnmatch(name, each or "") for each in listed):
            return False
        self.blocked.add(name)
        return True

    def _short(self, url: str) -> str:
        """The port differs from run to run, and a query may hold a token."""
        parts = urlsplit(url)
        is_own = parts.netloc == urlsplit(self._page.url).netloc or parts.hostname == "127.0.0.1"
        return parts.path if is_own else f"{parts.scheme}://{parts.hostname}{parts.path}"


def _is_a_page(response: Response) -> bool:
    """Servers of one-page apps answer so for any file that they lack. Tracking pixels may too."""
    return _is_a_file(response) and response.headers.get("content-type", "").startswith("text/html")


def _is_a_file(response: Response) -> bool:
    return "." in urlsplit(response.url).path.rpartition("/")[2]
