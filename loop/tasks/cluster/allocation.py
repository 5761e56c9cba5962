"""What an attempt that leaves the driver is given: a worker, and money that it may spend."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from loop.errors import LimitReached
from loop.models import Ledger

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


_FIRST = 0.1  # dollars: also what a lost attempt costs


@dataclass(frozen=True)
class Grant:
    call: str
    usd: float | None  # None where there is no limit
    is_the_rest: bool = False


class SpendGrants:
    def __init__(self, ledger: Ledger, model: str) -> None:
        self._ledger, self._model, self._lock = ledger, model, threading.Lock()
        self._usual = _FIRST

    def grant(self) -> Grant:
        """It waits for attempts under way when they hold the money."""
        ledger = self._ledger
        with self._lock:
            try:
                call = ledger.reserve(self._model, usd := self._usual)
                return Grant(call, None if ledger.limit_usd is None else usd)
            except LimitReached:
                rest = max(0, (ledger.limit_usd or 0) - ledger.spent - 1e-9)
                return Grant(ledger.reserve(self._model, rest), rest, is_the_rest=True)

    def settle(self, grant: Grant, usd: float | None, ran_short: bool = False) -> None:
        """`usd` is None when the worker was lost, and may have spent it all."""
        whole = self._usual if grant.usd is None else grant.usd
        self._ledger.settle(grant.call, whole if usd is None else usd)
        if ran_short and grant.is_the_rest:
            raise LimitReached(
                "usd",
                f"${self._ledger.spent:.4f} of ${self._ledger.limit_usd:g} is spent, and the rest "
                "is too little for an attempt. Raise limits.usd or pass --usd to go on.",
            )
        if ran_short:
            self._usual = max(self._usual, 2 * whole)
