"""The inside of a worker process: a warm browser, and a line to the parent for vision."""

import difflib
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser as Chromium
from playwright.sync_api import BrowserContext, Error, Playwright

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.browser import fence, launch
from loop.kit.vision.ocr import Line
from loop.study.settings import Viewport
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.sign_in import SignInReport
from loop.tasks.browser.traces import workbench

CREDIT = 4  # so many times its time limit may a job spend waiting for answers


class BrowserMissing(EnvironmentFailure):
    pass


class WorkerContext:
    def __init__(self, parent: Connection, playwright: Playwright) -> None:
        self._parent, self._playwright = parent, playwright
        self._chromium: Chromium | None = None
        self._started = self._waited = 0.0
        self.skips_draws = True  # on the virtual clock, until this game is seen to need them all

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        return str(self._ask("state", frame, earlier))

    def sees(self, frame: bytes, text: str) -> bool:
        return bool(self._ask("sees", frame, text))

    def read(self, frame: bytes) -> tuple[Line, ...]:
        return tuple(self._ask("read", frame))

    def text(self, frame: bytes) -> str:
        return " ".join(line.text for line in self.read(frame))

    def tell(self, news: str) -> None:
        self._ask("tell", news)

    def received(self, how: SignInReport) -> None:
        self._ask("received", how)

    def received_so_far(self, how: SignInReport) -> None:
        self._ask("received_so_far", how)

    def keep(self, value: object) -> None:
        """For the parent to fall back on, if the job never ends."""
        self._ask("keep", value)

    def start_clock(self) -> None:
        """The job's time limit runs from here, so a slow browser start is not held against it."""
        self._ask("start_clock")
        self._started, self._waited = time.monotonic(), 0

    def has_used(self, seconds: float) -> bool:
        """A slow vision service is not the job's fault, but a job may not ask for ever."""
        return time.monotonic() - self._started > seconds + min(self._waited, CREDIT * seconds)

    @property
    def browser_is_up(self) -> bool:
        return self._chromium is not None and self._chromium.is_connected()

    def screen(self, device: str | None, size: Viewport | None, setting: str) -> dict[str, Any]:
        """A context's options. `setting` is what an error calls the device."""
        devices = self._playwright.devices
        if device and device not in devices:
            close = difflib.get_close_matches(device, devices, n=1, cutoff=0)
            raise BadInput(
                f'{setting} "{device}" is not a Playwright device. Did you mean "{close[0]}"?'
            )
        return {**devices.get(device, {}), **({"viewport": size.model_dump()} if size else {})}

    def chromium(self, flags: Sequence[str], traces: Path | None = None) -> Chromium:
        """The warm one, which keeps the flags that it started with."""
        if self._chromium is None or not self.browser_is_up:
            try:
                bench = traces and workbench(traces)
                self._chromium = launch(self._playwright, *flags, traces=bench)
            except (Error, FileNotFoundError) as error:
                reason = str(error).partition("\n")[0]
                raise BrowserMissing(f"the browser did not start: {reason}") from None
        return self._chromium

    def new_context(self, setup: Setup) -> BrowserContext:
        settings, session = setup.browser, setup.session
        screen = self.screen(settings.device, settings.viewport, "program.md: browser.device")
        options: dict[str, Any] = {**screen, "storage_state": session}
        chromium = self.chromium(fence(settings.allow_hosts, setup.site.template), setup.traces)
        try:
            return chromium.new_context(**options)
        except Error as error:
            if session and self.browser_is_up:
                reason = error.message.partition("\n")[0]
                raise BadInput(f"browser.storage_state cannot be loaded: {reason}") from None
            raise

    def _ask(self, *question: object) -> Any:
        asked = time.monotonic()
        self._parent.send(("ask", question))
        answer = self._parent.recv()
        self._waited += time.monotonic() - asked
        return answer
