"""Which worker an attempt goes to."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_REMEMBERED = 1000  # seeds


class WorkerSlots:
    def __init__(self, timed: bool) -> None:
        """A `timed` attempt has its worker to itself, and the other of its pair follows it."""
        self._timed, self._changed = timed, threading.Condition()
        self._slots: dict[str, int] = {}
        self._taken: Counter[str] = Counter()
        self.voids: Counter[str] = Counter()  # in a row. Such a worker is the last to be tried
        self._shunned: set[str] = set()
        self._home: OrderedDict[int, str] = OrderedDict()

    def has_other_than(self, worker: str) -> bool:
        return bool(self._slots.keys() - {worker})

    @property
    def count(self) -> int:
        return sum(self._slots.values())

    def update(self, threads: Mapping[str, int]) -> None:
        with self._changed:
            usable = (worker for worker in sorted(threads) if worker not in self._shunned)
            self._slots = {worker: 1 if self._timed else threads[worker] for worker in usable}
            self._changed.notify_all()

    def shun(self, worker: str) -> None:
        with self._changed:
            self._shunned.add(worker)
            self.update(self._slots)

    @contextmanager
    def taking(self, seed: int) -> Iterator[str | None]:
        """None when there is no worker at all."""
        with self._changed:
            self._changed.wait_for(lambda: not self._slots or self._free(seed))
            free = self._free(seed)
            worker = min(free, key=lambda name: (self.voids[name], self._taken[name]), default=None)
            if worker:
                self._taken[worker] += 1
            if worker and self._timed:
                self._home[seed] = worker
                if len(self._home) > _REMEMBERED:
                    self._home.popitem(last=False)
        try:
            yield worker
        finally:
            with self._changed:
                self._taken -= Counter([worker] if worker else [])
                self._changed.notify_all()

    def _free(self, seed: int) -> list[str]:
        home = self._home.get(seed)
        wanted = [home] if home and home in self._slots else self._slots
        return [worker for worker in wanted if self._taken[worker] < self._slots[worker]]
