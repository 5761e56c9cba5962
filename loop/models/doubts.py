"""Answers that were late, refused or cut off, for whoever must not rely on those.

A vision answer is a plain word that passes through caches and wrappers, so a doubt goes beside it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


@contextmanager
def collecting_doubts() -> Iterator[list[str]]:
    """About the answers that this thread gets within the block."""
    doubts: list[str] = []
    token = _collectors.set((*_collectors.get(), doubts))
    try:
        yield doubts
    finally:
        _collectors.reset(token)


def report_doubt(words: str) -> None:
    for doubts in _collectors.get():
        doubts.append(words)
    if not _collectors.get():
        log.warning("%s", words)
