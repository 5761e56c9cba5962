"""The judged session of an exported test, which keeps its own time and does its own seeing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import BrowserContext, Error

from ..game import Input
from ..session import JudgedSession
from ..vision.fixture import GameVision, VisionBackend
from ..vision.ocr import Ocr
from ..vision.prompt import Prompt
from .settings import ExportSettings


class ExportSession(JudgedSession):
    def __init__(
        self,
        context: BrowserContext,
        settings: ExportSettings,
        prompt: Prompt,
        reader: VisionBackend,
        ocr: Ocr,
    ) -> None:
        super().__init__(context, settings, self)
        self._prompt, self._reader, self._ocr = prompt, reader, ocr
        motion = reader.name == "local" and prompt.watches_motion
        self.vision = GameVision(self.game, self, prompt.names, self, motion)
        self._deadline = time.monotonic() + settings.timeout
        self.steps: list[str] = []

    def open(self, url: str) -> None:
        try:
            super().open(url)
        except Error as error:
            reason = error.message.splitlines()[0]
            raise ConnectionError(f"the site did not open: {reason}") from None

    def conclude(self) -> None:
        """Fails unless the judge is met."""
        self.time_passed()
        self.last_look()
        if reason := self.failure_reason():
            raise AssertionError(reason)

    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def answered(self, answer: str) -> None:
        if self.steps[-1:] != [step := f"vision: {answer}"]:
            self.steps.append(step)

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        with self._off_the_clock():
            return self._reader.state(frame, self._prompt, earlier)

    def text(self, frame: bytes) -> str:
        with self._off_the_clock():
            return self._ocr.text(frame)

    def sees(self, frame: bytes, text: str) -> bool:
        return self._reader.sees(frame, text)

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """Slow vision is not the game's fault. Enough is charged that a loop still ends."""
        began = time.monotonic()
        yield
        self._deadline += 0.8 * (time.monotonic() - began)

    def _sent(self, action: Input, by_game: bool) -> None:
        super()._sent(action, by_game)
        self.steps.append(action.label)
