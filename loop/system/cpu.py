"""How many attempts run at once on this machine, from how busy its cores are."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

_WINDOW = 4  # seconds of load behind each step
_FULL = 0.95
_GROWTH = 2.5  # times as many workers, at one step
_WORKER_BYTES = 700_000_000
_MOST, _A_CORE = 16, 5  # an attempt in real time mostly waits
_GROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """Those that this process may use, in a container too."""
    return max(1, math.ceil(min(len(_allowed()), _quota())))


def _allowed() -> list[int]:
    with suppress(AttributeError):  # macOS has no affinity
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _quota() -> float:
    with suppress(OSError, ValueError):
        quota, period = (_GROUP / "cpu.max").read_text().split()
        return int(quota) / int(period)
    return math.inf


def busy_seconds() -> float:
    """How long the average core has worked, for anyone. Only its rise means something."""
    allowed = _allowed()
    if _quota() < len(allowed):
        with suppress(OSError, ValueError, IndexError):
            return int((_GROUP / "cpu.stat").read_text().split()[1]) / 1e6 / _quota()
    times = [t for n, t in enumerate(psutil.cpu_times(percpu=True)) if n in allowed]
    idle = sum(t.idle + getattr(t, "iowait", 0) for t in times) / max(1, len(times))
    return time.monotonic() - float(idle)


class WorkerLimit:
    """Full cores can change the result of an attempt in real time, so room is left for it. They
    cannot change that of a fast one, which keeps its own time, and so those fill them."""

    def __init__(
        self,
        busy: Callable[[], float] = busy_seconds,
        now: Callable[[], float] = time.monotonic,
        count: int = 0,
    ) -> None:
        self._busy, self._now, count = busy, now, count or cores()
        fit = int(psutil.virtual_memory().available // _WORKER_BYTES)
        self.most = max(1, min(_MOST, _A_CORE * count, fit))
        start = min(4, count, self.most)
        self.limits = {False: start, True: min(count + 2, self.most)}  # by whether they are fast
        self._is_fast, self._mark = False, (now(), busy())

    def restart(self, fast: bool) -> None:
        """The load so far says nothing of the attempts that begin now."""
        self._is_fast, self._mark = fast, (self._now(), self._busy())

    def adjust(self, running: int) -> None:
        """Call it when an attempt ends, with how many were running, that one included."""
        (began, before), count = self._mark, self.limits[self._is_fast]
        if (seconds := self._now() - began) < _WINDOW:
            return
        load = (self._busy() - before) / seconds
        if self._is_fast:
            count += load < 0.85 and running >= count
        else:
            fit = int(running * _FULL / max(load, _FULL / _GROWTH))
            count = count - 1 if load > _FULL else max(count, fit)
        self.limits[self._is_fast] = max(1, min(self.most, count))
        self.restart(self._is_fast)
