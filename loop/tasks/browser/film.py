"""An attempt that keeps the frames that it passes through."""

from contextlib import suppress
from dataclasses import dataclass

from playwright.sync_api import Error

from loop.records import Outcome
from loop.tasks.browser.attempt import Attempt
from loop.tasks.browser.host import Host
from loop.tasks.browser.visit import Look, visiting

_MOST_FRAMES = 400


@dataclass(frozen=True)
class Film:
    attempt: Attempt
    tail_seconds: float  # a test often ends before the round does

    def __call__(self, host: Host) -> tuple[Outcome, list[Look]]:
        with visiting(host, self.attempt.setup) as visit:
            visit.film = []
            outcome = self.attempt.play(visit, host)
            with suppress(Error, AssertionError):  # the test closed its page
                visit.game.wait(self.tail_seconds * 1000 if visit.film else 0)
            return outcome, visit.film[:_MOST_FRAMES]
