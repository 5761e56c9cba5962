"""Where the main thread may be interrupted, and where it must be."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _is_main() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C takes effect when the block ends."""
    heard: list[int] = []
    endings = ENDINGS if _is_main() else ()
    before = {end: signal.signal(end, lambda number, _: heard.append(number)) for end in endings}
    try:
        yield
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)
        for number in dict.fromkeys(heard):
            signal.raise_signal(number)


@contextmanager
def alarm(seconds: float, error: Callable[[], BaseException]) -> Iterator[None]:
    """Raises the error inside the block when the time is up, whatever the block is waiting for."""
    if math.isinf(seconds) or not _is_main():
        yield
        return

    def ring(*_: object) -> None:
        raise error()

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 0.001), 1e8))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
