"""Counts who answered an attempt's vision questions. An attempt asks them all on one thread."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

_counts: ContextVar[Counter[str]] = ContextVar("counts")


@contextmanager
def counting_answers() -> Iterator[Counter[str]]:
    token = _counts.set(counts := Counter[str]())
    try:
        yield counts
    finally:
        _counts.reset(token)


def count_answer(by: Literal["model", "reader", "cache"]) -> None:
    _counts.get(Counter())[by] += 1
