"""The `errors` check: what a page logs, throws and fails to fetch."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatch
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Dialog, Error, Page, Request, Response

from loop.kit.page_errors import PageErrors, is_a_file, is_a_page
from loop.playtest.values import Check
from loop.system.text import one_line

_SHOWN, _KEPT = 3, 200


class ErrorsCheck(PageErrors):
    def __init__(self, page: Page, ignore: Sequence[str], hosts: Sequence[str] | None) -> None:
        super().__init__(page)
        self._ignore, self._hosts, self._page = ignore, hosts, page
        self._found: dict[str, bool] = {}  # with whether the tap came first
        self.ignored, self.blocked = Counter[str](), set[str]()
        self._images, self._undrawn = set[str](), set[str]()  # that arrived; that failed
        self.dialogs: list[str] = []
        self.was_tapped = False
        page.on("dialog", self._asked)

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

    def _name(self, request: Request) -> str:
        return self._short(request.url)

    def _describe(self, error: Error) -> str:
        place = re.search(r"([^/\s()?]+)(?:\?\S*?)?(:\d+):\d+\)?$", error.stack or "", re.MULTILINE)
        where = f" at {place[1]}{place[2]}" if place else ""
        return f"{error.name or 'thrown'}: {error.message}{where}"

    def _on_console(self, message: ConsoleMessage) -> None:
        socket = re.match(r"WebSocket connection to '([^']+)'.*ERR_NAME_NOT_RESOLVED", message.text)
        if not (socket and self._was_blocked(socket[1])):
            super()._on_console(message)

    def _on_response(self, response: Response) -> None:
        super()._on_response(response)
        is_image = response.request.resource_type == "image" and is_a_file(response.url)
        if response.status == 200 and is_image and not is_a_page(response):
            self._images.add(response.url)

    def _request_failed(self, request: Request, words: str) -> None:
        if not ("ERR_NAME_NOT_RESOLVED" in words and self._was_blocked(request.url)):
            self.add(words)

    def _asked(self, dialog: Dialog) -> None:
        if not self.was_tapped:
            self.dialogs.append(one_line(dialog.message, 80))
        dialog.dismiss()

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
