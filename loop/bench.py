"""Runs attempts side by side, and runs void ones again."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Certificate, Outcome, Record, Request
from loop.tasks import Task

_PAUSES = (0.5, 2, 5)  # seconds before each new try of a void attempt


class Listener:
    """Told how a run is going."""

    def say(self, text: str) -> None: ...

    def doing(self, what: str, attempts: int = 0) -> None: ...

    def attempted(self, outcome: Outcome, rival: bool) -> None: ...

    def recorded(self, entry: Record | Certificate) -> None: ...


class Bench:
    def __init__(self, task: Task, executor: Executor, workers: int, listener: Listener) -> None:
        self._task, self._executor = task, executor
        self.workers, self.listener = workers, listener

    def stream(
        self, requests: Sequence[Request], may_start: Callable[[int], bool]
    ) -> Iterator[tuple[int, Outcome]]:
        """Every outcome as it comes, voids too, with the index of its request.

        `may_start` is told how many attempts are under way. Those still finish when it says no.
        """
        waiting = list(reversed(range(len(requests))))
        running: dict[Future[Outcome], int] = {}
        voids = [0] * len(requests)
        trouble: Exception | None = None
        while True:
            while waiting and not trouble and len(running) < self.workers:
                if not may_start(len(running)):
                    break
                index = waiting.pop()
                running[self._executor.submit(self._task.attempt, requests[index])] = index
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                try:
                    outcome = future.result()
                except (EnvironmentFailure, LimitReached) as error:
                    trouble = error
                    continue
                yield index, outcome
                if outcome.status == "void" and voids[index] < len(_PAUSES) and not trouble:
                    time.sleep(_PAUSES[voids[index]])
                    voids[index] += 1
                    waiting.append(index)
                elif outcome.status == "void":
                    trouble = trouble or EnvironmentFailure(outcome.error)
        if trouble:
            raise trouble
