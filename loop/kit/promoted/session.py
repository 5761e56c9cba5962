"""The judged session of an exported test, which keeps its own time and does its own seeing."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from playwright.sync_api import BrowserContext, Error

from ..game import Input
from ..redaction import redact
from ..session import JudgedSession
from ..vision.fixture import GameVision, VisionBackend
from ..vision.meter_ocr import read_meter
from ..vision.ocr import Ocr
from ..vision.prompt import Prompt
from .film import Film, Moment
from .settings import ExportSettings


class ExportSession(JudgedSession):
    settings: ExportSettings

    def __init__(
        self,
        context: BrowserContext,
        settings: ExportSettings,
        prompt: Prompt,
        reader: VisionBackend,
        ocr: Ocr,
        seed: int,
    ) -> None:
        super().__init__(context, settings, self)
        self._prompt, self._reader, self._ocr = prompt, reader, ocr
        motion = reader.name == "local" and prompt.watches_motion
        self.vision = GameVision(self.game, self, prompt.names, self, motion, settings.decimal_mark)
        self._deadline = time.monotonic() + settings.timeout
        self.film, self._began = Film(seed), time.monotonic()
        self._latest, self._asked = Moment(b"", -math.inf), b""
        self._numbers: list[str] = []
        self._private = settings.private_values()

    def open(self, url: str) -> None:
        self.refusals.waits_for_the_test = True
        try:
            super().open(url)
        except Error as error:
            reason = error.message.splitlines()[0]
            raise ConnectionError(f"the site did not open: {reason}") from None

    def conclude(self) -> None:
        """For a test that returned. Fails unless the judge is met and the invariants held."""
        self.time_passed()
        self.last_look()
        breaches = [f"the game has a bug: {breach.words}" for breach in self.meters.breaches]
        if reasons := [*breaches, *filter(None, [self.failure_reason()])]:
            raise AssertionError("\n".join(reasons))

    def conclude_a_failure(self) -> None:
        """The meters may tell why the test failed."""
        if self.settings.meters:
            with suppress(Error):  # the page has gone
                self.last_look()

    def findings(self) -> list[str]:
        """What was read and checked, beyond the judge."""
        lines = []
        for number, reading in enumerate(self.meters.readings):
            values = ", ".join(f"{name} {value}" for name, value in reading.items())
            when = f"After round {number}" if number else "Before round 1"
            lines.append(f"{when}: {values or 'no meter was read'}")
        if self.rounds_settled:
            lines += [f"Checked after each round: {text}" for text in self.settings.invariants]
        lines += [f"Game bug: {breach.words}" for breach in self.meters.breaches]
        lines += self._numbers[-20:]
        if self.settings.rounds > 1:
            lines.append(
                f"The judge was met in {self.rounds_done} of {self.settings.rounds} rounds"
            )
        lines += [f"Seen in the page: {error[:300]}" for error in self.page_errors.errors[:8]]
        if self.settings.errors == "fail" and not self.page_errors.failures:
            lines.append("Checked: no exception, crash, lost WebGL context or failed asset")
        return lines

    def restart_timeout(self) -> None:
        self._deadline = time.monotonic() + self.settings.timeout

    def read_number(self, words: str) -> None:
        self._numbers.append(words)

    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def answered(self, answer: str) -> None:
        self.film.add(Moment(self._asked, self._seconds, seen=answer))

    def saw(self, frame: bytes) -> None:
        super().saw(frame)
        self._latest = Moment(frame, self._seconds)

    def end_film(self, screenshot: bytes = b"") -> None:
        """With the canvas as it is now, or else with this picture of the page."""
        with suppress(Error):  # the page has gone
            screenshot = canvas.photograph() if (canvas := self.canvas()) else screenshot
        self.film.add(Moment(screenshot, self._seconds))

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        self._asked = frame
        with self._off_the_clock():
            return self._reader.state(frame, self._prompt, earlier)

    def text(self, frame: bytes) -> str:
        with self._off_the_clock():
            return self._ocr.text(frame)

    def meter_text(self, picture: bytes) -> str:
        with self._off_the_clock():
            return read_meter(self._ocr, picture)

    def sees(self, frame: bytes, text: str) -> bool:
        return self._reader.sees(frame, text)

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """Slow vision is not the game's fault. Enough is charged that a loop still ends."""
        began = time.monotonic()
        yield
        self._deadline += 0.8 * (time.monotonic() - began)

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 1)

    def _aim(self) -> None:
        if self._seconds - self._latest.seconds > 1:  # as in a night
            self.game.look()

    def _sent(self, action: Input, by_game: bool) -> None:
        super()._sent(action, by_game)
        label = redact(action.label, self._private)
        self.film.add(Moment(self._latest.frame, self._seconds, "", label, action.points))
