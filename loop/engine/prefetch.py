"""Asks a model for the next edit while the last is being measured, when that is likely to pay."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from loop.coders import Coder, CoderContext
from loop.coders.model import ModelCoder
from loop.engine.budget import Reserve
from loop.engine.night import Night
from loop.records import Proposal

_LOSSES = 3  # in a row. A keep wastes the answer, and is then unlikely
_SLOW = 5  # seconds that a turn must take to be worth overlapping
_PATIENCE = 3  # times the last turn, that the answer is waited for
_SPARE_USD = 3  # so that vision never waits for the money that the question holds


class ProposalPrefetcher:
    def __init__(self, night: Night, context: CoderContext, held: Callable[[], Reserve]) -> None:
        self._night, self._context, self._held = night, context, held
        self._seconds = 0.0
        self._asked: tuple[int, Future[Proposal]] | None = None  # with the champion that it edits

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Around a turn that was not taken ahead."""
        began = time.monotonic()
        yield
        self._seconds = time.monotonic() - began

    def ask(self, coder: Coder | None, patch: str) -> None:
        """`patch` is about to be measured."""
        if not (isinstance(coder, ModelCoder) and self._pays()):
            return
        if not (self._night.runs_fast or coder.is_elsewhere):
            return  # a coder that works on this machine would slow whatever is being timed
        question, future = coder.question(self._context, patch), Future[Proposal]()

        def ask() -> None:
            try:
                proposal, usd = question()
            except Exception as error:
                future.set_exception(error)
            else:
                self._night.budget.usage.coder_spent(usd)
                future.set_result(proposal)

        self._asked = self._night.history.champion.number, future
        threading.Thread(target=ask, daemon=True).start()

    def take(self) -> Proposal | None:
        """None when the champion has changed, or the question failed and must be asked again."""
        asked, self._asked = self._asked, None
        if not asked or asked[0] != self._night.history.champion.number:
            return None
        seconds = min(
            _PATIENCE * self._seconds, self._night.budget.seconds_left - self._held().seconds
        )
        done = wait([asked[1]], max(0, seconds)).done
        return next((future.result() for future in done if not future.exception()), None)

    def _pays(self) -> bool:
        budget, history = self._night.budget, self._night.history
        limits = budget.limits
        return (
            self._seconds >= _SLOW
            and _LOSSES <= history.plateau < (limits.plateau or math.inf) - 1
            and history.experiment_count + 1 < (limits.experiments or math.inf)
            and budget.usd_left - self._held().usd >= _SPARE_USD
        )
