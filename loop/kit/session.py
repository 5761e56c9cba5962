"""One page, with its limits and its judge. A night's attempt and an exported test both are one."""

from collections.abc import Sequence
from typing import Any

from playwright.sync_api import BrowserContext, Error, Locator, Page

from .browser import new_page
from .canvas import Canvas, find_canvas, live_frames, prepare
from .clock import Clock, clock_of
from .game import Game, Input, Observer
from .inputs import Inputs
from .judge import FrameReader, Judge
from .page_errors import PageErrors, place_of
from .redaction import redact
from .server import is_down
from .settings import SessionSettings

ACTION_TIMEOUT_MS = 5000


class Secrets(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise LookupError(f"no secret named {name!r}; the study has: {', '.join(self) or 'none'}")

    def __repr__(self) -> str:
        return f"<secrets {', '.join(self)}>"


class JudgedSession(Observer):
    def __init__(
        self,
        context: BrowserContext,
        settings: SessionSettings,
        reader: FrameReader,
        dead_from: int = 0,
    ) -> None:
        self.settings = settings
        self.inputs = Inputs(settings.max_inputs, settings.keep_out, dead_from)
        context.set_default_navigation_timeout(30_000)
        context.expose_function("__nightloop", self._on_report)
        prepare(context, screen_axes=settings.axes == "screen")
        self.page = page = new_page(context, [self.inputs.script], ACTION_TIMEOUT_MS)
        self.clock = self._make_clock(page)
        self.game = Game(page, settings.canvas, self)
        self.judge = Judge(page, settings.judge, reader, settings.canvas)
        self.page_errors = PageErrors(page)
        # Either fails the test, even if the test catches the error.
        self.violation: str | None = None
        self.overrun: str | None = None

    def open(self, url: str) -> None:
        response = self.page.goto(url)
        if response and is_down(response.status):
            raise Error(f"{place_of(response.url)} answered {response.status}")

    def canvas(self) -> Canvas | None:
        return find_canvas(self.page, self.settings.canvas)

    def is_late(self) -> bool:
        return False

    def before_input(self, action: Input) -> None:
        self.violation = self.violation or self.inputs.objection(action)
        if self.violation or self.overrun:
            raise AssertionError(self.violation or self.overrun)
        self.judge.learn_idle()
        self._aim()
        self._before_counting()
        self.inputs.announce(self.page, self.canvas() if self.inputs.dead_from else None)
        self._sent(action, by_game=True)

    def saw(self, frame: bytes) -> None:
        self.judge.sample_frame(frame)

    def needs_frames(self) -> bool:
        return self.judge.needs_frames()

    def time_passed(self) -> None:
        if self.is_late():
            self.overrun = f"the attempt did not end within {self.settings.timeout:g} s"
            raise AssertionError(self.overrun)
        self.judge.sample_page()

    def last_look(self) -> None:
        """Call it once the test has ended."""
        if not self.judge.met:  # what the last action set off may still be on its way
            self.clock.wait(300)
            self.page.wait_for_load_state(timeout=ACTION_TIMEOUT_MS)
        self.judge.conclude()

    def failure_reason(self) -> str | None:
        """Why a test that returned has not passed."""
        if self.violation or self.overrun:
            return self.violation or self.overrun
        if not self.judge.armed:
            return "the test returned without sending any input to the canvas"
        if not self.judge.met:
            return f"the test returned before the judge was met: {'; '.join(self.judge.unmet())}"
        return None

    def _make_clock(self, page: Page) -> Clock:
        return clock_of(page)

    def _aim(self) -> None:
        """`game` is about to send an input."""

    def _before_counting(self) -> None:
        """An input, from `game` or through `page`, is about to be counted."""

    def _sent(self, action: Input, by_game: bool) -> None:
        """An input has been counted. One that is not `by_game` was sent through `page`."""
        self.judge.arm()

    def _on_report(self, kind: str, x: Any = 0, y: float = 0) -> tuple[int, bool] | None:
        """From watch.js."""
        if kind == "live":
            return self.inputs.state
        if kind == "context lost":
            self.page_errors.fault("the canvas lost its WebGL context")
        elif kind not in ("password", "sign-in") and (action := self.inputs.raw(kind, x, y)):
            self.violation = self.violation or self.inputs.objection(action)
            self._before_counting()
            self.inputs.count += 1
            self._sent(action, by_game=False)
        return None


def showing(page: Page, secrets: Sequence[str]) -> list[Locator]:
    """Where the page shows a secret, so that a screenshot can cover it."""
    found = []
    for frame in live_frames(page)[:6] if secrets else ():
        found += [frame.get_by_text(secret, exact=len(secret) < 5) for secret in secrets]
        fields = frame.locator("input:not([type=password]), textarea")
        values = fields.evaluate_all("all => all.map(e => e.value)")
        found += [fields.nth(n) for n, text in enumerate(values) if redact(text, secrets) != text]
    return found
