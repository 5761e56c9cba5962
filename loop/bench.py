"""Runs attempts side by side, and runs void ones again when the outage is over."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from typing import Protocol

from loop.allowance import BRIEF_PATIENCE, Allowance
from loop.errors import EnvironmentFailure, LimitReached, Outage
from loop.load import Governor
from loop.outages import Vigil
from loop.records import RAN_SHORT, Certificate, Outcome, Record, Request


class Listener:
    """Told how a run is going."""

    def say(self, text: str) -> None: ...

    def doing(self, what: str, attempts: int = 0) -> None: ...

    def attempted(self, outcome: Outcome, rival: bool) -> None: ...

    def recorded(self, entry: Record | Certificate) -> None: ...


class Runner(Protocol):
    """A `Task`, or a cluster in its place."""

    def attempt(self, request: Request) -> Outcome: ...

    def trouble(self) -> str: ...


class Bench:
    def __init__(
        self,
        task: Runner,
        executor: Executor,
        workers: int | Callable[[], int],
        listener: Listener,
        governor: Governor | None = None,
    ) -> None:
        """A `governor` says how many run at once. `workers` then only sizes the referee's steps."""
        self._governor = governor
        self._task, self._executor, self._workers, self.listener = task, executor, workers, listener
        self._vigil, self._has_worked = Vigil(listener.say), False

    @property
    def workers(self) -> int:
        """A cluster's come and go."""
        return max(1, self._workers()) if callable(self._workers) else self._workers

    @property
    def real_workers(self) -> int:
        """As many as a certificate would have."""
        return self._at_once(virtual=False)

    def _at_once(self, virtual: bool) -> int:
        return self._governor.limits[virtual] if self._governor else self.workers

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
        trouble: Exception | None = None
        void, virtual = "", any(request.virtual for request in requests)
        if self._governor:
            self._governor.restart(virtual)
        while True:
            if void and not (running or trouble):
                self._wait_out(void, allowance)
                void = ""
            # After an outage one attempt goes ahead, to see whether it is over.
            while waiting and len(running) < (1 if self._vigil.is_on else self._at_once(virtual)):
                if trouble or void or not may_start(len(running)):
                    break
                allowance.begin_attempt()
                index = waiting.pop()
                running[self._executor.submit(self._task.attempt, requests[index])] = index
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                if self._governor and waiting and not (void or self._vigil.is_on):
                    self._governor.adjust()
                try:
                    outcome = future.result()
                except (EnvironmentFailure, LimitReached) as error:
                    trouble = error
                    continue
                yield index, outcome
                if outcome.status == "void":
                    if outcome.error != RAN_SHORT:
                        void = outcome.error or "an attempt was void"
                    waiting.append(index)
                else:
                    self._has_worked = True
                    self._vigil.end()
        if trouble:
            raise trouble

    def _wait_out(self, why: str, allowance: Allowance) -> None:
        """Asking the task costs no attempt, and signs in nowhere."""
        if not (allowance.has_worked or self._has_worked):
            allowance = replace(allowance, patience=min(allowance.patience, BRIEF_PATIENCE))
        self._vigil.wait(Outage(why), allowance)
        while (still := self._task.trouble()) or time.monotonic() >= allowance.until:
            self._vigil.wait(Outage(still or why), allowance)
