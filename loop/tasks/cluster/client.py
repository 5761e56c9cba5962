"""The driver's side of a cluster: it sends attempts, watches for lost workers, and pays."""

import logging
import re
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from loop.errors import BadInput, EnvironmentFailure, QuotaSpent, SiteRefused
from loop.records import RAN_SHORT, Outcome, Request, digest
from loop.study.settings import Settings
from loop.system.text import one_line
from loop.tasks.cluster import worker as remote
from loop.tasks.cluster.allocation import SpendGrants, WorkerSlots
from loop.tasks.cluster.bundle import StudyBundle, source_digest

_CONNECT_SECONDS, _JOIN_SECONDS, _BEAT_SECONDS = 10, 20, 1
_SLACK_SECONDS = 300  # for the bundle, `serve` and a browser
_LOSSES = 3  # of a worker under one attempt, which is then taken for the cause


class _Lost(Exception):
    pass


class Cluster:
    """It stands in for a task's `attempt` and `trouble`."""

    def __init__(self, address: str, bundle: StudyBundle, grants: SpendGrants | None) -> None:
        command = bundle.settings.command
        self._address, self._bundle, self._grants = address, bundle, grants
        self.slots, self._seconds = (
            WorkerSlots(bool(command and command.metric)),
            _longest(bundle.settings),
        )
        self._client: Any = None
        self._threads: dict[str, int] = {}
        self._vetted: set[str] = set()
        self._losses: deque[object] = deque(maxlen=100)
        self._lock, self.closed = threading.Lock(), threading.Event()

    def attempt(self, request: Request) -> Outcome:
        with self.slots.taking(request.seed) as worker:
            if worker is None:
                return Outcome(request.seed, "void", error=self._no_worker)
            grant, reply = self._grants.grant() if self._grants else None, None
            try:
                reply = self._send(worker, request, grant.usd if grant else None)
            except _Lost as lost:
                return self._after_a_loss(request, f"the worker {worker} {lost}")
            finally:
                if self._grants and grant:
                    spent = reply.usd if reply else None
                    self._grants.settle(grant, spent, bool(reply and reply.ran_short))
        outcome = reply.outcome or Outcome(request.seed, "void", error=RAN_SHORT)
        if isinstance(reply.problem, QuotaSpent):
            raise reply.problem
        if problem := reply.problem:
            words = f"on the worker {worker}: {problem}"
            if isinstance(problem, SiteRefused) or not self.slots.has_other_than(worker):
                raise type(problem)(words)
            self.slots.shun(worker)
            outcome = replace(outcome, error=one_line(f"{words}. It gets no more attempts", 400))
        self.slots.voids[worker] = self.slots.voids[worker] + 1 if outcome.status == "void" else 0
        return replace(outcome, worker=worker)

    def outage_reason(self) -> str:
        try:
            self.look()
        except EnvironmentFailure as failure:
            return str(failure)
        return "" if self.slots.count else self._no_worker

    def look(self) -> None:
        """Connects if need be, and sees which workers there are."""
        with self._lock:
            try:
                if self._client is None or self._client.status != "running":
                    self._connect()
                self._threads = self._client.nthreads(callback_timeout=_CONNECT_SECONDS)
            except Exception as error:  # Dask has no common class for a broken connection
                self._threads = {}
                self.slots.update({})
                raise EnvironmentFailure(
                    f"the Dask scheduler at {self._address} does not answer "
                    f"({one_line(str(error) or type(error).__name__)})"
                ) from None
            self.slots.update(self._threads)

    def renew(self, seconds: float) -> None:
        with suppress(Exception):  # a worker that cannot be reached lets the lease run out
            self._client.run(
                remote.renew, self._bundle.token, seconds, on_error="ignore", callback_timeout=3
            )

    def close(self) -> None:
        self.closed.set()
        self.renew(0)
        with suppress(Exception):
            self._client.close(timeout=3)

    @property
    def _no_worker(self) -> str:
        return f"the cluster at {self._address} has no worker"

    def _connect(self) -> None:
        from distributed import Client

        self._client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)

    def _send(self, worker: str, request: Request, usd: float | None) -> remote.WorkerReply:
        if worker not in self._vetted and (objection := self._validate(worker)):
            return remote.WorkerReply(problem=EnvironmentFailure(objection))
        token = self._bundle.token
        reply: remote.WorkerReply = self._call(worker, remote.attempt, token, None, request, usd)
        if reply == remote.WorkerReply():
            reply = self._call(worker, remote.attempt, token, self._bundle, request, usd)
        return reply

    def _validate(self, worker: str) -> str:
        def installed() -> str:  # a local function travels whole, so it needs no Nightloop there
            try:
                from loop.tasks.cluster.bundle import source_digest
            except ImportError:
                return ""
            return source_digest()

        if (theirs := self._call(worker, installed)) != source_digest():
            what = "another version of Nightloop" if theirs else "no Nightloop"
            return f"it has {what}. Install the driver's there"
        self._vetted.add(worker)
        return ""

    def _call(self, worker: str, function: Callable[..., object], *arguments: object) -> Any:
        deadline, key = time.monotonic() + self._seconds, f"nightloop-{uuid.uuid4().hex}"
        client, sent, answer = self._client, list[Any](), Future[Any]()

        def send() -> None:
            try:
                # In a partial, since Dask would search plain arguments for tasks of its own.
                sent.append(client.submit(partial(function, *arguments), key=key, workers=[worker]))
                answer.set_result(sent[0].result(timeout=self._seconds + _SLACK_SECONDS))
            except Exception as error:
                answer.set_exception(error)

        # A call that is under way when the client closes never returns, and must hold nothing up.
        threading.Thread(target=send, daemon=True).start()
        try:
            while not wait([answer], 0.25).done:
                if self.closed.is_set() or worker not in self._threads:
                    raise _Lost("was lost")
                if time.monotonic() > deadline:
                    self.slots.shun(worker)
                    raise _Lost(f"gave no answer in {self._seconds:g} s, and gets no more")
            return answer.result()
        except (CancelledError, OSError):
            raise _Lost("was lost, or could not go on") from None
        except Exception as error:
            if type(error).__module__.startswith("distributed"):
                raise _Lost("was lost") from None
            raise
        finally:
            for future in sent:
                with suppress(Exception):
                    future.release()

    def _after_a_loss(self, request: Request, words: str) -> Outcome:
        self._losses.append(key := (digest(request.files), request.seed, request.dead_from))
        if list(self._losses).count(key) < _LOSSES:
            return Outcome(request.seed, "void", error=words)
        error = f"its worker was lost each of the {_LOSSES} times that it was tried"
        failure = Outcome(request.seed, "fail", 0, "failed", error, dead_from=request.dead_from)
        return replace(failure, ending="stopped") if request.dead_from else failure


def _longest(settings: Settings) -> float:
    """A worker holds each attempt to its own limits, so this is only for one that is frozen."""
    if command := settings.command:
        return command.timeout + command.setup_timeout * bool(command.setup) + _SLACK_SECONDS
    assert settings.browser
    return 12 * settings.browser.timeout + _SLACK_SECONDS


@contextmanager
def open_cluster(
    address: str, bundle: StudyBundle, grants: SpendGrants | None
) -> Iterator[Cluster]:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise EnvironmentFailure(
            "--cluster needs Dask. Install Nightloop with its extra: pip install '.[cluster]'"
        ) from None
    if not re.fullmatch(r"((tcp|tls)://)?[^\s/]+:\d{1,5}", address):
        raise BadInput(f'--cluster "{address}": give the scheduler\'s, such as tcp://10.0.0.5:8786')
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a loss is told as a void attempt
    cluster = Cluster(address, bundle, grants)

    def watch() -> None:
        while not cluster.closed.wait(_BEAT_SECONDS):
            cluster.outage_reason()

    def beat() -> None:
        while not cluster.closed.wait(remote.LEASE_SECONDS / 5):
            cluster.renew(remote.LEASE_SECONDS)

    try:
        cluster.look()
        deadline = time.monotonic() + _JOIN_SECONDS
        while trouble := cluster.outage_reason():
            if time.monotonic() > deadline:
                raise EnvironmentFailure(f"{trouble}. Start one with: dask worker {address}")
            time.sleep(0.5)
        for job in (watch, beat):
            threading.Thread(target=job, daemon=True).start()
        yield cluster
    finally:
        cluster.close()
