"""Asks a model for the next edit while the last is being measured, when that is likely to pay."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from loop.budget import Budget, Reserve
from loop.coders import Coder, Situation
from loop.coders.model import ModelCoder
from loop.records import Proposal

_LOSSES = 3  # in a row. A keep wastes the answer, and is then unlikely
_SLOW = 5  # seconds that a turn must take to be worth overlapping
_PATIENCE = 3  # times the last turn, that a verdict waits for the answer
_SPARE_USD = 3  # so that vision never waits for the money that the question holds


class Ahead:
    def __init__(self, situation: Situation, budget: Budget) -> None:
        self._situation, self._budget = situation, budget
        self._seconds = 0.0
        self._answer: tuple[int, Proposal] | None = None  # with the champion that it edits

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Around a turn that was not taken ahead."""
        began = time.monotonic()
        yield
        self._seconds = time.monotonic() - began

    def take(self) -> Proposal | None:
        """The edit that was asked for ahead, unless the champion has changed since."""
        answer, self._answer = self._answer, None
        champion = self._situation.notebook.history.champion
        return answer[1] if answer and answer[0] == champion.number else None

    @contextmanager
    def asking(
        self, coder: Coder | None, patch: str, held: Callable[[], Reserve], virtual: bool
    ) -> Iterator[None]:
        """Around the measuring of `patch`. A question that fails is simply asked again later."""
        # A coder that works on this machine would slow whatever is being timed.
        if not (
            isinstance(coder, ModelCoder) and (virtual or coder.is_elsewhere) and self._pays(held)
        ):
            yield
            return
        champion = self._situation.notebook.history.champion.number
        question, future = coder.question(self._situation, patch), Future[tuple[Proposal, float]]()

        def ask() -> None:
            try:
                future.set_result(question())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        yield
        seconds = min(_PATIENCE * self._seconds, self._budget.seconds_left - held().seconds)
        if wait([future], max(0, seconds)).done and not future.exception():
            proposal, usd = future.result()
            self._budget.meter.coder_spent(usd)
            self._answer = champion, proposal

    def _pays(self, held: Callable[[], Reserve]) -> bool:
        budget, history = self._budget, self._situation.notebook.history
        limits = budget.limits
        return (
            self._seconds >= _SLOW
            and _LOSSES <= history.plateau < (limits.plateau or math.inf) - 1
            and history.experiment_count + 1 < (limits.experiments or math.inf)
            and budget.usd_left - held().usd >= _SPARE_USD
        )
