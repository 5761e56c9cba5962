"""One run of the test: its page, its limits and its judge."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import BrowserContext, Error

from ..canvas import prepare
from ..game import Game, Input, Observer
from ..inputs import Inputs
from ..judge import Judge
from ..vision.fixture import GameVision, VisionBackend
from ..vision.ocr import Ocr
from ..vision.prompt import Prompt
from .settings import ExportSettings


class Play(Observer):
    def __init__(
        self,
        context: BrowserContext,
        settings: ExportSettings,
        prompt: Prompt,
        reader: VisionBackend,
        ocr: Ocr,
    ) -> None:
        self._settings, self._prompt, self._reader, self._ocr = settings, prompt, reader, ocr
        self._inputs = Inputs(settings.max_inputs, settings.keep_out)
        context.expose_function("__nightloop", self._on_report)
        prepare(context, screen_axes=settings.axes == "screen")
        context.add_init_script(self._inputs.script)
        self.page = page = context.new_page()
        page.set_default_timeout(5000)
        page.set_default_navigation_timeout(30_000)
        self.game = Game(page, settings.canvas, self)
        motion = reader.name == "local" and prompt.watches_motion
        self.vision = GameVision(self.game, self, prompt.names, self, motion)
        self._judge = Judge(page, settings.judge, self, settings.canvas)
        self._broken = ""  # a limit fails the test even if the test catches the error
        self._deadline = time.monotonic() + settings.timeout
        self.steps: list[str] = []

    def open(self, seed: int) -> None:
        self._deadline = time.monotonic() + self._settings.timeout
        try:
            response = self.page.goto(self._settings.url.replace("{seed}", str(seed)))
        except Error as error:
            raise ConnectionError(
                f"the site did not open: {error.message.splitlines()[0]}"
            ) from None
        if response and (response.status >= 500 or response.status == 429):
            raise ConnectionError(f"the site is down: {response.url} answered {response.status}")

    def conclude(self) -> None:
        """Fails unless the judge is met."""
        self.time_passed()
        if not self._judge.met:  # what the last action set off may still be on its way
            self.page.wait_for_timeout(300)
            self.page.wait_for_load_state(timeout=5000)
        self._judge.conclude()
        if self._broken:
            raise AssertionError(self._broken)
        if not self._judge.armed:
            raise AssertionError("the test returned without sending any input to the canvas")
        if not self._judge.met:
            raise AssertionError(f"the judge was not met: {'; '.join(self._judge.unmet())}")

    def before_input(self, action: Input) -> None:
        self._broken = self._broken or self._inputs.objection(action)
        if self._broken:
            raise AssertionError(self._broken)
        self._judge.learn_idle()
        self._inputs.announce(self.page, None)
        self._sent(action)

    def saw(self, frame: bytes) -> None:
        self._judge.sample_frame(frame)

    def answered(self, answer: str) -> None:
        if self.steps[-1:] != [step := f"vision: {answer}"]:
            self.steps.append(step)

    def time_passed(self) -> None:
        if time.monotonic() > self._deadline:
            self._broken = f"the test did not end within {self._settings.timeout:g} s"
            raise AssertionError(self._broken)
        self._judge.sample_page()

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

    def _on_report(self, kind: str, x: Any = 0, y: float = 0) -> None:
        is_input = kind in ("pointer", "key", "press over the canvas")
        if is_input and (action := self._inputs.raw(kind, x, y)):
            self._broken = self._broken or self._inputs.objection(action)
            self._inputs.count += 1
            self._sent(action)

    def _sent(self, action: Input) -> None:
        self.steps.append(action.label)
        self._judge.arm()
