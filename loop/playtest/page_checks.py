"""The checks that watch a page through a whole visit: its errors, and the user's invariants."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatch
from urllib.parse import urlsplit

from playwright.sync_api import ConsoleMessage, Dialog, Error, Page, Request, Response

from loop.kit.canvas import find_canvas, live_frames
from loop.kit.judge import FrameReader, Judge
from loop.kit.page_errors import PageErrors, is_a_file, is_a_page
from loop.playtest.dock import TOOLS
from loop.playtest.oracle import Invariant
from loop.playtest.values import Check, Target
from loop.system.text import counted, one_line

_SHOWN, _KEPT = 3, 200


class ErrorsCheck(PageErrors):
    def __init__(self, page: Page, ignore: Sequence[str], hosts: Sequence[str] | None) -> None:
        super().__init__(page, ignore)
        self._hosts, self._page = hosts, page
        self._found: dict[str, bool] = {}  # with whether the tap came first
        self.ignored, self.blocked = Counter[str](), set[str]()
        self._images, self._undrawn = set[str](), set[str]()  # that arrived; that failed
        self.dialogs: list[str] = []
        self.was_tapped = False
        page.on("dialog", self._asked)

    def add(self, words: str) -> None:
        if pattern := self._ignored_by(words):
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


RAISED = "it raised"
_EVENTS = ("response", "websocket", "changes")  # these are counted up to the visit's end

_EXPECTED = {  # and with `never`
    "visible": ("`{}` to be visible", "nothing visible to match `{}`"),
    "js": ("`{}` to be true", "`{}` to be false"),
    "url": ("an address that matches {}", "an address that does not match {}"),
    "reads": ("text on the screen to match /{}/", "no text on the screen to match /{}/"),
    "changes": ("the board's region {} to change", "the board's region {} not to change"),
}


def _expected(invariant: Invariant) -> str:
    if wordings := _EXPECTED.get(invariant.kind):
        value = list(invariant.changes) if invariant.changes else getattr(invariant, invariant.kind)
        return wordings[invariant.never].format(value)
    return f"{'it never to happen ' * invariant.never}that {invariant.describe()}"


class Invariants:
    """Make it before the page loads."""

    def __init__(self, page: Page, target: Target, eyes: FrameReader) -> None:
        invariants, board, self._address = target.invariants, target.rules.board, target.address
        self._invariants, self._eyes, self._page, self._board = invariants, eyes, page, board
        self._watch = Judge(page, invariants, eyes, board)
        self._watch.arm()
        self._checks = {
            each: Check(each.label, True, "`sees` is for the review's model", covered=False)
            for each in invariants
            if each.sees
        }

    def sample(self, screen: bytes, after_tap: bool) -> bool:
        """Whether all hold that must by now. Called again, it replaces what it last found."""
        fine = True
        for each in self._invariants:
            if each.sees or not self._is_due(each, after_tap):
                continue
            earlier = self._checks.get(each)
            if not (earlier and not earlier.ok and earlier.after_tap != after_tap):
                self._checks[each] = self._check(each, screen, after_tap)
                fine &= self._checks[each].ok
        return fine

    def before_tap(self) -> None:
        self._watch.learn_idle()

    def checks(self, invariants: Sequence[Invariant]) -> list[Check]:
        return [self._checks[each] for each in invariants]

    def _is_due(self, invariant: Invariant, after_tap: bool) -> bool:
        if invariant.after_tap or invariant.kind in _EVENTS:
            return after_tap
        return invariant.never or not after_tap

    def _check(self, invariant: Invariant, screen: bytes, after_tap: bool) -> Check:
        try:
            holds = self._holds(invariant, screen)
            ok, found = holds != invariant.never, self._found(invariant, holds, screen)
        except Error as error:
            reason = one_line(error.message.partition("\n")[0])
            ok, found = False, f"{RAISED} {reason}"
        when = "after the tap, " if after_tap else ""
        detail = f"{when}expected {_expected(invariant)}, {'and' if ok else 'but'} {found}"
        detail += "" if ok else f", at {self._address}"
        return Check(invariant.label, ok, detail, after_tap=after_tap)

    def _found(self, invariant: Invariant, holds: bool, screen: bytes) -> str:
        if invariant.visible:
            return f"found {self._matches(invariant.visible, holds)}"
        if invariant.reads:
            text = self._eyes.text(screen)
            match = re.search(invariant.reads, text, re.IGNORECASE)
            text = one_line(text[max(match.start() - 40, 0) :] if match else text, 120)
            return f'read "{text}"' if text else "read no text"
        if invariant.url:
            return f"found {self._page.url.partition('?')[0]}"
        if invariant.js:
            return f"found it {'true' if holds else 'false'}"
        if invariant.changes:
            return f"found it {'changed' if holds else 'unchanged'}"
        return f"found {self._watch.times_met(invariant) or 'none'}"

    def _matches(self, selector: str, is_visible: bool) -> str:
        every = [frame.locator(selector) for frame in live_frames(self._page)]
        if is_visible:
            script = f"found => found.slice(0, {_SHOWN}).map(({TOOLS})().name)"
            names = [n for each in every for n in each.filter(visible=True).evaluate_all(script)]
            return ", ".join(names) or "one, for a moment"
        hidden = sum(each.count() for each in every)
        return f"only {counted(hidden, 'hidden element')}" if hidden else "nothing that matches"

    def _holds(self, invariant: Invariant, screen: bytes) -> bool:
        if invariant.reads:
            return bool(re.search(invariant.reads, self._eyes.text(screen), re.IGNORECASE))
        if invariant.changes and (board := find_canvas(self._page, self._board)):
            self._watch.sample_changes(board.photograph())
        if invariant.kind in _EVENTS:
            return self._watch.holds(invariant)
        return self._watch.is_true_now(invariant)
