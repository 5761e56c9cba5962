"""One visit, with its limits and its judge. A night's attempt and an exported test both are one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from playwright.sync_api import BrowserContext, Error, Locator, Page

from .browser import new_page
from .canvas import Canvas, live_frames, prepare
from .clock import Clock, clock_of
from .game import Game, Input, Observer
from .inputs import Inputs
from .judge import FrameReader, Judge
from .meters import Meters
from .page_errors import PageErrors, place_of
from .redaction import redact
from .refusals import Refusals
from .replies import ExchangeRecorder, GameReplies
from .server import is_down
from .settings import SessionSettings
from .vision.meter_ocr import MeterReader

ACTION_TIMEOUT_MS = 5000
_FRAME_GAPS = Path(__file__).with_name("frame_gaps.js").read_text()
_RAW_ROUND = "a round began with input through `page`. Use `game`, so that the meters can be read"
_NO_INPUT = (
    "the test returned without sending any input to the game. If an HTML control plays it, press "
    "that with `game.click`"
)
_MET_TOO_EARLY = (
    ". It was met earlier, by HTML that the test worked through `page` on its way to the canvas. "
    "If that plays the game, use `game.click`"
)
_ON_HTML = ("press on an HTML control", "Enter in a field", "wheel")  # as watch.js reports them


class Secrets(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise LookupError(f"no secret named {name!r}; the study has: {', '.join(self) or 'none'}")

    def __repr__(self) -> str:
        return f"<secrets {', '.join(self)}>"


class SessionReader(FrameReader, Protocol):
    def meter_text(self, picture: bytes) -> str: ...


class JudgedSession(Observer):
    def __init__(
        self,
        context: BrowserContext,
        settings: SessionSettings,
        reader: SessionReader,
        dead_from: int = 0,
    ) -> None:
        self.settings = settings
        self.inputs = Inputs(settings, dead_from)
        context.set_default_navigation_timeout(30_000)
        context.expose_function("__nightloop", self._on_report)
        prepare(context, screen_axes=settings.axes == "screen")
        self.page = page = new_page(context, [_FRAME_GAPS, self.inputs.script], ACTION_TIMEOUT_MS)
        self.clock = self._make_clock(page)
        self.game = Game(page, settings.canvas, self)
        self.exchanges = ExchangeRecorder(page, lambda: self.inputs.count)
        self.replies = GameReplies(self.game, self.exchanges, lambda: self.inputs.count)
        self.judge = Judge(page, settings.judge, reader, settings.canvas, self.exchanges)
        self.page_errors = PageErrors(
            page, settings.ignore_errors, settings.allow_hosts is not None
        )
        self.refusals = Refusals(context, settings, self.page_errors.add)
        self.meters = Meters(settings, MeterReader(reader.meter_text), self.canvas, self.clock)
        self.round = 1  # the one that the judge is watching
        self.rounds_settled = 0
        self._is_on_the_way_in, self._was_met_on_the_way_in = True, False
        # Either fails the test, even if the test catches the error.
        self.violation: str | None = None
        self.overrun: str | None = None

    def open(self, url: str) -> None:
        response = self.refusals.open(self.page, url)
        if response and is_down(response.status):
            raise Error(f"{place_of(response.url)} answered {response.status}")

    def canvas(self) -> Canvas | None:
        return self.game._canvas_now()

    def is_late(self) -> bool:
        return False

    @property
    def rounds_done(self) -> int:
        """Those in which the judge was met."""
        return self.round - 1 + self.judge.met

    @property
    def is_met(self) -> bool:
        """The judge, in every round."""
        return self.rounds_done == self.settings.rounds

    def round_settled(self) -> None:
        """Once a round, after its judge was met: before the next input is counted, or at the end.

        The round's number is `rounds_settled`. Input through `page` cannot be held back, so after
        it this comes at the test's next call of the kit.
        """
        self.meters.settle(self.rounds_settled)

    def before_input(self, action: Input) -> None:
        self._end_the_way_in()
        self._prepare(action)
        if self._has_a_round_to_end:  # the judge was met meanwhile
            self._prepare(action)
        self._before_counting()
        self.inputs.announce(self.page, self.canvas() if self.inputs.is_shared else None)
        self._sent(action, by_game=True)

    def after_input(self) -> None:
        self.inputs.end(self.page)

    def saw(self, frame: bytes) -> None:
        self.judge.sample_frame(frame)

    def needs_frames(self) -> bool:
        return self.judge.needs_frames()

    def inputs_sent(self) -> int:
        return self.inputs.count

    def answer_awaited(self) -> None:
        self.judge.sample_page()

    def time_passed(self) -> None:
        if self.is_late():
            what = f"round {self.round}" if self.settings.rounds > 1 else "the attempt"
            self.overrun = f"{what} did not end within {self.settings.timeout:g} s"
            raise AssertionError(self.overrun)
        self.inputs.share(self.page)
        self.exchanges.catch_up()
        self._settle(self.round - 1)
        self.judge.sample_page()

    def last_look(self) -> None:
        """Call it once the test has ended, however it ended."""
        try:
            # What the last action set off, a reply or an error, may still be on its way.
            if not self.judge.met or self.settings.errors == "fail":
                self.clock.wait(300)
                self.game.tab().wait_for_load_state(timeout=ACTION_TIMEOUT_MS)
            self.exchanges.catch_up()
            self.judge.conclude()
        finally:
            self._settle(self.rounds_done)

    def failure_reason(self) -> str | None:
        """Why a test that returned has not passed. A breach of an invariant is not its failure."""
        if self.violation or self.overrun:
            return self.violation or self.overrun
        if not self.inputs.count:
            return _NO_INPUT
        if self.inputs.count <= (opening := self.settings.opening_inputs):
            return f"no round began: the test sent no more than the {opening} `opening_inputs`"
        if self._is_before_the_game:
            return "no round began: the meters could not be read before any of the test's inputs"
        rounds = self.settings.rounds
        if not self.judge.met:
            when = f" in round {self.round} of {rounds}" if rounds > 1 else ""
            unmet = "; ".join(self.judge.unmet())
            early = _MET_TOO_EARLY if self._was_met_on_the_way_in else ""
            return f"the test returned before the judge was met{when}: {unmet}{early}"
        if not self.is_met:
            return f"the test returned after {self.rounds_done} of {rounds} rounds"
        return self.fatal_error

    @property
    def fatal_error(self) -> str | None:
        if self.settings.errors == "fail" and self.page_errors.failures:
            return f"`errors: fail` is set, and the game had one: {self.page_errors.failures[0]}"
        return None

    def restart_timeout(self) -> None:
        """`timeout` runs from now."""

    def _end_the_way_in(self) -> None:
        """HTML that was worked through `page` before any other input, such as a Start button, only
        led to the game. What it set off must not pass for the round, nor count towards it."""
        if self._is_on_the_way_in and self.inputs.count and self.round == 1:
            self._was_met_on_the_way_in = self.judge.met
            self.inputs.before_this_round = self.inputs.count
            self.judge.disarm()
        self._is_on_the_way_in = False

    def _prepare(self, action: Input) -> None:
        """For an input from `game`, which waits while the last round is ended."""
        self.exchanges.catch_up()
        if self.round < self.settings.rounds or self._awaits_meters:
            self.judge.conclude()
        if not (self.violation or self.overrun):
            self._settle(self.rounds_done)
            self._next_round()
        self.violation = self.violation or self.inputs.objection(action)
        if self.violation or self.overrun:
            raise AssertionError(self.violation or self.overrun)
        if self.inputs.count >= self.settings.opening_inputs:
            if self._awaits_meters:
                self.meters.before_input()
            if not self._is_before_the_game:
                self.judge.learn_idle()
        self._aim()

    @property
    def _is_before_the_game(self) -> bool:
        """Leaving a title screen changes the picture too. Only the meters tell it from a round."""
        return self.settings.judges_by_changes and self.round == 1 and self.meters.lacks_a_start

    @property
    def _awaits_meters(self) -> bool:
        return bool(self.settings.meters) and self.rounds_settled < self.round

    @property
    def _has_a_round_to_end(self) -> bool:
        return self.judge.met and self.rounds_settled < self.round

    def _settle(self, rounds: int) -> None:
        while self.rounds_settled < rounds:
            self.rounds_settled += 1
            if self.settings.meters:  # waiting for them is not the test's doing
                self.restart_timeout()
            self.round_settled()

    def _next_round(self) -> None:
        """After the last, the judge stays as it is."""
        if self.judge.met and self.round < self.settings.rounds:
            self.round += 1
            self.inputs.before_this_round = self.inputs.count
            self.judge.start_afresh()
            self.restart_timeout()

    def _make_clock(self, page: Page) -> Clock:
        return clock_of(page)

    def _aim(self) -> None:
        """`game` is about to send an input."""

    def _before_counting(self) -> None:
        """An input, from `game` or through `page`, is about to be counted."""

    def _sent(self, action: Input, by_game: bool) -> None:
        """An input has been counted. One that is not `by_game` was sent through `page`."""
        if self.inputs.count > self.settings.opening_inputs and not self._is_before_the_game:
            self.judge.arm()

    def _on_report(self, kind: str, x: Any = 0, y: float = 0) -> int | None:
        """From watch.js."""
        if kind == "count":
            return self.inputs.count
        if kind == "context lost":
            self.page_errors.fault("the canvas lost its WebGL context")
        elif kind not in ("password", "sign-in") and (action := self.inputs.raw(kind, x, y)):
            if kind not in _ON_HTML:
                self._end_the_way_in()
            # Nothing can be asked of the page from here, so the meters cannot be read in time.
            if self.settings.meters and (self._has_a_round_to_end or not self.inputs.count):
                self.violation = self.violation or _RAW_ROUND
            self._next_round()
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
