"""Runs attempts side by side, and runs void ones again."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Certificate, Files, Outcome, Record, Request
from loop.tasks import Task

_PAUSES = (0.5, 2, 5)  # seconds before each new try of a void attempt


class Listener:
    """Told how a run is going."""

    def say(self, text: str) -> None: ...

    def doing(self, what: str, attempts: int = 0) -> None: ...

    def attempted(self, outcome: Outcome) -> None: ...

    def recorded(self, entry: Record | Certificate) -> None: ...


class Bench:
    def __init__(self, task: Task, executor: Executor, workers: int, listener: Listener) -> None:
        self._task, self._executor, self._workers = task, executor, workers
        self._listener = listener

    def measure(
        self,
        files: Files,
        seeds: Sequence[int],
        log: list[Outcome],
        goes_on: Callable[[Outcome], bool] = lambda outcome: True,
    ) -> list[Outcome]:
        """The outcomes that are not void. `log` gets every one, even when this raises."""
        counted = []
        for outcome in self._stream(files, seeds, goes_on):
            log.append(outcome)
            self._listener.attempted(outcome)
            if outcome.status != "void":
                counted.append(outcome)
        return counted

    def _stream(
        self, files: Files, seeds: Sequence[int], goes_on: Callable[[Outcome], bool]
    ) -> Iterator[Outcome]:
        waiting = list(reversed(seeds))
        running: set[Future[Outcome]] = set()
        voids = dict.fromkeys(seeds, 0)
        trouble: Exception | None = None
        while waiting or running:
            while waiting and len(running) < self._workers:
                running.add(
                    self._executor.submit(self._task.attempt, Request(files, waiting.pop()))
                )
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                try:
                    outcome = future.result()
                except (EnvironmentFailure, LimitReached) as error:
                    trouble = error
                    continue
                yield outcome
                if outcome.status != "void":
                    if not goes_on(outcome):
                        waiting.clear()
                elif voids[outcome.seed] < len(_PAUSES) and not trouble:
                    time.sleep(_PAUSES[voids[outcome.seed]])
                    voids[outcome.seed] += 1
                    waiting.append(outcome.seed)
                else:
                    trouble = trouble or EnvironmentFailure(outcome.error)
            if trouble:  # attempts under way still finish, and still count
                waiting.clear()
        if trouble:
            raise trouble
