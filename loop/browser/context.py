"""The inside of a worker process: a warm browser, and a line to the parent for vision."""

import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Playwright

from loop.browser.chromium import device_options, start_browser
from loop.kit.vision.ocr import Line

_CREDIT = 4  # so many times its time limit may a job spend waiting for answers
_MOST_CHARGED = 4  # seconds of that credit, for one answer


class AnswerWait:
    """The time that a job has waited for answers. A slow vision service is not the job's fault,
    but a job may not ask for ever."""

    def __init__(self) -> None:
        self._seconds = self._charged = 0.0

    def add(self, seconds: float) -> None:
        self._seconds += seconds
        self._charged += min(seconds, _MOST_CHARGED)

    def extended(self, limit: float) -> float:
        return limit + self._seconds - max(0, self._charged - _CREDIT * limit)


class WorkerContext:
    def __init__(self, parent: Connection, playwright: Playwright) -> None:
        self._parent, self._playwright = parent, playwright
        self._chromium: Browser | None = None
        self._started, self._waiting = 0.0, AnswerWait()
        self._asking = threading.Lock()  # the page's events go on while an answer is awaited
        self.skips_draws = True  # on the virtual clock, until this game is seen to need them all

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        return str(self.ask("state", frame, earlier))

    def sees(self, frame: bytes, text: str) -> bool:
        return bool(self.ask("sees", frame, text))

    def read(self, frame: bytes) -> tuple[Line, ...]:
        return tuple(self.ask("read", frame))

    def text(self, frame: bytes) -> str:
        return " ".join(line.text for line in self.read(frame))

    def meter_text(self, picture: bytes) -> str:
        return str(self.ask("meter_text", picture))

    def tell(self, news: str) -> None:
        self.ask("tell", news)

    def keep(self, value: object) -> None:
        """For the parent to fall back on, if the job never ends."""
        self.ask("keep", value)

    def start_clock(self) -> None:
        """The job's time limit runs from here, so a slow browser start is not held against it."""
        self.ask("start_clock")
        self._started, self._waiting = time.monotonic(), AnswerWait()

    def has_used(self, seconds: float) -> bool:
        return time.monotonic() - self._started > self._waiting.extended(seconds)

    @property
    def browser_is_up(self) -> bool:
        return self._chromium is not None and self._chromium.is_connected()

    def device(self, name: str | None, setting: str) -> dict[str, Any]:
        return device_options(self._playwright, name, setting)

    def browser(
        self,
        allow_hosts: Sequence[str] | None,
        url: str = "",
        traces: Path | None = None,
        gpu: bool = False,
        flags: Sequence[str] = (),
    ) -> Browser:
        """The warm one, which keeps the flags that it started with."""
        if self._chromium is None or not self.browser_is_up:
            self._chromium = start_browser(self._playwright, allow_hosts, url, traces, gpu, flags)
        return self._chromium

    def ask(self, *question: object) -> Any:
        with self._asking:
            asked = time.monotonic()
            self._parent.send(("ask", question))
            answer = self._parent.recv()
            self._waiting.add(time.monotonic() - asked)
            return answer
