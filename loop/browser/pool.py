"""Worker processes, seen from the parent, which owns every deadline."""

import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from loop.browser.context import AnswerWait, WorkerContext
from loop.browser.messages import read_values
from loop.system import reaper
from loop.system.confinement import Confinement
from loop.system.processes import end_tree, read_output, start_tree
from loop.system.sleep import awake_time

T = TypeVar("T")
Answers = Mapping[str, Callable[..., Any]]  # what a job may ask the parent, by name
_START_SECONDS = 90
_JOBS = 100  # then a worker is replaced, since Chromium and pytest grow with use
_GRACE_SECONDS = 10  # for a job that has stopped itself to gather its evidence
# A list of what may pass, because no list of what holds a key is ever complete.
_PASSED_ON = (
    *("PATH", "HOME", "LANG", "LC_", "TZ", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH", "PYTHON"),
    *("SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "OPENBLAS_"),
    *("PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_NODEJS_PATH", "NIGHTLOOP_BROWSER"),
)


class WorkerLost(Exception):
    """The job hung or took its process down."""

    def __init__(
        self, message: str, started: bool, killed: bool = False, timed_out: bool = False
    ) -> None:
        super().__init__(message)
        self.started, self.killed, self.timed_out = started, killed, timed_out


class _Worker:
    def __init__(self, confinement: Confinement | None) -> None:
        self._scratch = reaper.scratch()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115  (closed by `close`)
        self._line, theirs = Pipe()
        _bound_each_transfer(self._line)
        self.jobs = 0
        env = {k: v for k, v in os.environ.items() if k.upper().startswith(_PASSED_ON)}
        command = [sys.executable, "-P", "-m", "loop.browser.worker", str(theirs.fileno())]
        self._read: Callable[[bytes], Any] = read_values if confinement else pickle.loads
        if confinement:
            scratch = Path(self._scratch.name)
            env |= confinement.stand_in_home(scratch, env)
            # The browser needs the network, so the worker gives up its own only once that is apart.
            command += [] if confinement.network else ["offline"]
            command = replace(confinement, network=True).writing(scratch).around(command)
        self.process = start_tree(
            command,
            pass_fds=[theirs.fileno()],
            env=env | {"TMPDIR": self._scratch.name, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
        )
        theirs.close()

    def run(self, job: Callable[[WorkerContext], T], seconds: float, answers: Answers) -> T:
        deadline, started, waiting = awake_time() + _START_SECONDS, False, AnswerWait()
        self.jobs += 1
        self._send(job)
        while True:
            if not self._line.poll(max(0, deadline - awake_time())):
                if awake_time() < deadline:  # the machine was paused
                    continue
                what = f"did not end within {seconds:g} s" if started else "could not start"
                raise WorkerLost(what, started, timed_out=True)
            try:
                kind, value = self._read(self._line.recv_bytes())
            except pickle.UnpicklingError as refused:
                raise WorkerLost(f"sent what it may not: {refused}", started) from None
            except (EOFError, OSError):
                last = read_output(self._log).strip().rpartition("\n")[2]
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(1)
                killed = self.process.returncode == -signal.SIGKILL
                words = "was killed" if killed else f"ended its process. {last}".strip()
                raise WorkerLost(words, started, killed) from None
            if kind == "done":
                result: T = value
                return result
            if kind == "raise":
                raise value
            asked = awake_time()
            if value[0] == "start_clock":
                deadline, started, waiting = asked + seconds + _GRACE_SECONDS, True, AnswerWait()
                self._send(None)
                continue
            self._send(answers[value[0]](*value[1:]))
            before = waiting.extended(seconds)
            waiting.add(awake_time() - asked)
            deadline += waiting.extended(seconds) - before
            if awake_time() > deadline:
                raise WorkerLost(f"did not end within {seconds:g} s", started, timed_out=True)

    def _send(self, value: object) -> None:
        try:
            self._line.send(value)
        except OSError:
            raise WorkerLost("lost its process", started=False) from None

    def close(self) -> None:
        end_tree(self.process)
        self._line.close()
        self._log.close()
        self._scratch.cleanup()


def _bound_each_transfer(line: Connection) -> None:
    """A frozen worker must not hold the parent in the middle of a message."""
    with socket.socket(fileno=os.dup(line.fileno())) as same:
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            same.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _START_SECONDS, 0))


class Pool:
    """Starts a worker when none is idle, so its size is the number of threads that use it."""

    def __init__(self, confinement: Confinement | None = None) -> None:
        self._confinement, self._lock = confinement, threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def run(self, job: Callable[[WorkerContext], T], seconds: float, answers: Answers) -> T:
        with self._lock:
            if self._closed:
                raise WorkerLost("was stopped", started=False)
            worker = self._idle.pop() if self._idle else _Worker(self._confinement)
            self._busy.add(worker)
        reusable = False
        try:
            result = worker.run(job, seconds, answers)
            reusable = worker.jobs < _JOBS
            return result
        finally:
            with self._lock:
                self._busy.discard(worker)
                if reusable := reusable and not self._closed:
                    self._idle.append(worker)
            if not reusable:
                worker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, busy, self._idle = self._idle, list(self._busy), []
        for worker in busy:
            end_tree(worker.process)  # the thread that waits on it cleans up
        for worker in idle:
            worker.close()
