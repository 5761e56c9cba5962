"""Answers that the model's trouble may have spoiled, for whoever must not rely on those.

A vision answer is a plain word that passes through caches and wrappers, so a doubt goes beside it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Doubt:
    words: str
    is_only_late: bool = False  # the answer itself is sound


_collectors: ContextVar[tuple[list[Doubt], ...]] = ContextVar("collectors", default=())


@contextmanager
def collecting_doubts() -> Iterator[list[Doubt]]:
    """About the answers that this thread gets within the block."""
    doubts: list[Doubt] = []
    token = _collectors.set((*_collectors.get(), doubts))
    try:
        yield doubts
    finally:
        _collectors.reset(token)


def report_doubt(doubt: Doubt) -> None:
    for doubts in _collectors.get():
        doubts.append(doubt)
    if not _collectors.get():
        log.warning("%s", doubt.words)
