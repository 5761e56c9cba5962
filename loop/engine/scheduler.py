"""Runs attempts side by side, and runs void ones again when the outage is over."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from typing import Protocol

from loop.engine.budget import BRIEF_PATIENCE, Allowance
from loop.errors import EnvironmentFailure, LimitReached, Outage, QuotaSpent
from loop.records import RAN_SHORT, Outcome, Request, Wait
from loop.system.cpu import WorkerLimit
from loop.system.listener import Listener
from loop.system.sleep import seconds_paused
from loop.system.text import counted, one_line, span

_PAUSED = "the machine was paused"  # a void that is no outage
_SLACK, _SETTING_UP = 1.25, 0.02  # an attempt takes longer than its test: times, and seconds
_MOST_PAUSES = 3  # of one request. After that, its own attempts are taken for the cause


class AttemptRunner(Protocol):
    """A `Task`, or a cluster in its place."""

    def attempt(self, request: Request) -> Outcome: ...

    def outage_reason(self) -> str | None: ...


class Scheduler:
    def __init__(
        self,
        task: AttemptRunner,
        executor: Executor,
        workers: int | Callable[[], int],
        listener: Listener,
        worker_limit: WorkerLimit | None = None,
    ) -> None:
        """With a `worker_limit`, `workers` only sizes the referee's steps."""
        self._worker_limit = worker_limit
        self._task, self._executor, self._workers, self.listener = task, executor, workers, listener
        self._backoff, self._has_worked = Backoff(listener.say), False

    @property
    def workers(self) -> int:
        """A cluster's come and go."""
        return max(1, self._workers()) if callable(self._workers) else self._workers

    @property
    def real_workers(self) -> int:
        """As many as a certificate would have."""
        return self._at_once(fast=False)

    def seconds_for(self, attempts: float, like: Sequence[Outcome]) -> float:
        """Of attempts that are not fast. A fast one's `seconds` are what it would have taken."""
        pace = statistics.fmean(o.seconds for o in [o for o in like if not o.fast] or like)
        return attempts * (pace * _SLACK + _SETTING_UP) / max(1, min(attempts, self.real_workers))

    def estimate(self, work: str, attempts: int, like: Sequence[Outcome]) -> str:
        seconds = max(1, self.seconds_for(attempts, like))
        return f"{work}: {counted(attempts, 'attempt')}, about {span(seconds)}"

    def _at_once(self, fast: bool) -> int:
        return self._worker_limit.limits[fast] if self._worker_limit else self.workers

    @property
    def pairs(self) -> int:
        """Timed pairs that can run at once: one a machine."""
        return self.workers if callable(self._workers) else 1

    def stream(
        self, requests: Sequence[Request], may_start: Callable[[int], bool], allowance: Allowance
    ) -> Iterator[tuple[int, Outcome]]:
        """Every outcome as it comes, voids too, with the index of its request.

        `may_start` is told how many attempts are under way. Those still finish when it says no.
        """
        waiting = list(reversed(range(len(requests))))
        running: dict[Future[Outcome], int] = {}
        failure: Exception | None = None
        pauses = Counter[int]()
        spent: QuotaSpent | None = None
        void, fast = "", any(request.fast for request in requests)
        if self._worker_limit:
            self._worker_limit.restart(fast)
        while True:
            if void and not (running or failure):
                self._wait_out(spent or Outage(void), allowance)
                void, spent = "", None
            # After an outage one attempt goes ahead, to see whether it is over.
            while waiting and len(running) < (1 if self._backoff.is_on else self._at_once(fast)):
                if failure or void or not may_start(len(running)):
                    break
                allowance.begin_attempt()
                index = waiting.pop()
                attempt = self._unpaused if pauses[index] < _MOST_PAUSES else self._task.attempt
                running[self._executor.submit(attempt, requests[index])] = index
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                try:
                    outcome = future.result()
                except QuotaSpent as error:
                    spent, outcome = error, Outcome(requests[index].seed, "void", error=str(error))
                except (EnvironmentFailure, LimitReached) as error:
                    failure = error
                    continue
                # One that failed early says little of what the later ones will need.
                is_typical = (waiting or outcome.status == "pass") and not self._backoff.is_on
                if self._worker_limit and is_typical and not void:
                    self._worker_limit.adjust(len(running) + 1)
                yield index, outcome
                if outcome.status == "void":
                    if not outcome.error.startswith((RAN_SHORT, _PAUSED)):
                        void = outcome.error or "an attempt was void"
                    pauses[index] += outcome.error.startswith(_PAUSED)
                    waiting.append(index)
                else:
                    self._has_worked = True
                    self._backoff.end()
        if failure:
            raise failure

    def _unpaused(self, request: Request) -> Outcome:
        """A pause spoils every timing, and runs out timeouts that the task knows nothing of."""
        before = seconds_paused()
        outcome = self._task.attempt(request)
        if paused := seconds_paused() - before:
            return Outcome(request.seed, "void", error=f"{_PAUSED} for {span(paused)}")
        return outcome

    def _wait_out(self, outage: Outage, allowance: Allowance) -> None:
        """Asking the task costs no attempt, and signs in nowhere."""
        if not (allowance.has_worked or self._has_worked):
            allowance = replace(allowance, patience=min(allowance.patience, BRIEF_PATIENCE))
        self._backoff.wait(outage, allowance)
        while (still := self._task.outage_reason()) or time.monotonic() >= allowance.until:
            self._backoff.wait(Outage(still or str(outage)), allowance)


_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 300  # seconds
_QUOTA_PAUSE = 3600  # then it is tried again: the time may be wrong, or the quota raised


class Backoff:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._pause = say, _FIRST_PAUSE
        self._since: float | None = None
        self._excused = 0.0  # seconds spent waiting for a quota, which use up no patience

    @property
    def is_on(self) -> bool:
        return self._since is not None

    def wait(self, outage: Outage, allowance: Allowance) -> None:
        """Returns when it is time to try again. Raises Outage when it is time to give up."""
        now, why = time.monotonic(), str(outage).rstrip(".")
        self._since = now if self._since is None else self._since
        patience = self._since + self._excused + allowance.patience - now
        night, asked = allowance.until - now, outage.wait
        if is_excused := isinstance(outage, QuotaSpent) and allowance.waits_for_quota:
            patience, asked = math.inf, min(asked, _QUOTA_PAUSE)
        if min(patience, night) <= outage.wait:
            end = "limits.hours has no time for more" if night < patience else "gave up"
            raise Outage(f"{why}. Waited {span(now - self._since)}, and {end}")
        pause = min(max(self._pause, asked), patience, night)
        self._say(f"{why}. Trying again in {span(pause)}")
        try:
            time.sleep(pause)
        finally:
            allowance.waited(Wait(one_line(why), time.monotonic() - now))
        self._excused += is_excused * (time.monotonic() - now)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def end(self) -> None:
        if self._since is not None:
            self._say(f"going on, after an outage of {span(time.monotonic() - self._since)}")
        self._since, self._pause, self._excused = None, _FIRST_PAUSE, 0.0
