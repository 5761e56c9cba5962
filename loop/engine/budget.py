"""When a run must stop. Limits count the whole run, across resumes and workers."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from loop.engine.usage import Usage
from loop.errors import LimitReached
from loop.notebook.notebook import Notebook
from loop.records import Wait
from loop.study.settings import Limits

BRIEF_PATIENCE = 8  # seconds, for an outage that somebody is watching


class OutOfRoom(LimitReached):
    """Of attempts or of time. The certificate may still have its turn."""


@dataclass(frozen=True)
class Allowance:
    """What the attempts behind one entry of the notebook may use."""

    attempts: float = math.inf
    until: float = math.inf  # by time.monotonic
    patience: float = BRIEF_PATIENCE  # seconds for which an outage is waited out
    has_worked: bool = False  # until then a void is a mistake more often than an outage
    waits_for_quota: bool = False  # however long that takes, within `until`
    begin_attempt: Callable[[], None] = lambda: None
    waited: Callable[[Wait], None] = lambda wait: None


@dataclass(frozen=True)
class Reserve:
    """What the search must leave for the certificate."""

    attempts: int = 0
    seconds: float = 0
    usd: float = 0


@dataclass(frozen=True)
class Budget:
    limits: Limits
    notebook: Notebook
    usage: Usage
    unattended: bool = True  # nobody is waiting for an answer, so an outage can be waited out

    @property
    def attempts_left(self) -> float:
        most = self.limits.attempts or math.inf
        return most - self.notebook.history.attempts - self.usage.attempts

    @property
    def seconds_left(self) -> float:
        most = (self.limits.hours or math.inf) * 3600
        return most - self.notebook.history.seconds - self.usage.seconds

    @property
    def usd_left(self) -> float:
        return math.inf if self.limits.usd is None else self.limits.usd - self.usage.usd

    def limit_reached(self, wanted: int, held: Reserve) -> LimitReached | None:
        """The limit that leaves no room for another experiment of `wanted` attempts."""
        limits, history = self.limits, self.notebook.history
        if limits.experiments is not None and history.experiment_count >= limits.experiments:
            return self.reached("experiments")
        if self.seconds_left <= held.seconds:
            return self.reached("hours")
        if limits.plateau and history.plateau >= limits.plateau:
            return self.reached("plateau")
        if self.usage.usd and self.usd_left <= held.usd:  # 0 forbids paid calls, not free ones
            return self.reached("usd")
        if limits.disk and not self.notebook.fits_in(limits.disk * 1e6):
            return self.reached("disk")
        return self.attempts_reached(wanted + held.attempts)

    def attempts_reached(self, wanted: int) -> LimitReached | None:
        message = f"limits.attempts ({self.limits.attempts}) leaves no room for {wanted} more"
        return OutOfRoom("attempts", message) if self.attempts_left < wanted else None

    def reached(self, name: str) -> LimitReached:
        return LimitReached(name, f"limits.{name} ({getattr(self.limits, name):g}) is reached")

    def allowance(self, held: Reserve | None = None) -> Allowance:
        held, patience = held or Reserve(), self.limits.outage
        return Allowance(
            attempts=self.attempts_left - held.attempts,
            until=time.monotonic() + self.seconds_left - held.seconds,
            patience=patience if self.unattended else min(patience, BRIEF_PATIENCE),
            has_worked=bool(self.notebook.history.records),
            waits_for_quota=self.unattended,
            begin_attempt=self.usage.begin_attempt,
            waited=self.usage.waited,
        )
