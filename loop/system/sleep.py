"""Keeps the machine awake, and notices when this process was paused all the same."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_TICK, _SHORTEST_PAUSE = 0.2, 2  # seconds. A busy machine never keeps a thread waiting so long
_INHIBITOR = (
    ("caffeinate", "-i")
    if sys.platform == "darwin"
    else ("systemd-inhibit", "--what=idle:sleep", "--who=Nightloop", "--why=A run is under way")
)


@contextmanager
def kept_awake() -> Iterator[None]:
    """Where the system allows it. `cat` ends when its input closes, however this process ends."""
    if not shutil.which(_INHIBITOR[0]):
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*_INHIBITOR, "cat"],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    ) as inhibitor:
        try:
            yield
        finally:
            inhibitor.terminate()


def _clocks() -> tuple[float, float, float]:
    return time.time(), time.monotonic(), time.process_time()


class _Heartbeat:
    def __init__(self) -> None:
        self._lock, self._awake, self._paused = threading.Lock(), 0.0, 0.0
        self._last = _clocks()
        threading.Thread(target=self._beat, daemon=True).start()

    def read(self) -> tuple[float, float]:
        """The seconds spent awake, and those spent paused."""
        with self._lock:
            last, self._last = self._last, _clocks()
            wall, steady, work = (now - then for now, then in zip(self._last, last, strict=True))
            # The monotonic clock stands still while a laptop sleeps, and the other can be set back.
            # A long call into C holds up this thread too, but that is work.
            if (gap := max(wall, steady)) >= max(_SHORTEST_PAUSE, 4 * work):
                self._paused += gap
            else:
                self._awake += steady
            return self._awake, self._paused

    def _beat(self) -> None:
        while True:
            time.sleep(_TICK)
            self.read()


@cache
def _heartbeat(process: int) -> _Heartbeat:
    """One a process, since a fork has no threads."""
    return _Heartbeat()


def seconds_paused() -> float:
    """Since the first call: by sleep, Ctrl-Z, or the pause of a virtual machine."""
    return _heartbeat(os.getpid()).read()[1]


def awake_time() -> float:
    """A clock for time limits, which a pause does not use up."""
    return _heartbeat(os.getpid()).read()[0]
