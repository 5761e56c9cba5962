"""Starts other programs so that they can be ended whole."""

import copy
import os
import signal
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

from loop.errors import EnvironmentFailure
from loop.system import reaper
from loop.system.confinement import Confinement
from loop.system.sleep import awake_time

MOST_OUTPUT = 50_000_000  # bytes
_KEPT_BYTES = 200_000
Process = subprocess.Popen[bytes]
# A git hook or alias sets these, and they would send a command's git to the user's own index.
GIT_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


@dataclass(frozen=True)
class Finished:
    status: int | None  # None when it was ended for passing a limit
    stdout: str
    stderr: str
    overrun: str = ""  # which limit, as in "it ..."
    unscrubbed: tuple[str, str] = field(default=("", ""), repr=False)  # to parse, and never to show


def start_tree(command: str | Sequence[str], env: Mapping[str, str], **options: Any) -> Process:
    """A process that leads its own group, and cannot outlive this one."""
    reaper.start()
    process = subprocess.Popen(
        command, env={**env, **reaper.MARK}, start_new_session=True, **options
    )
    reaper.hold(process.pid)
    return process


def end_tree(process: Process) -> None:
    """Chromium leaves its parent's group, so descendants are listed first."""
    descendants = []
    if process.returncode is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.wait()
    reaper.release(process.pid)


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def read_output(file: IO[bytes]) -> str:
    """All of it, or its two ends when it is long."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    data = file.read(_KEPT_BYTES)
    if size > 2 * _KEPT_BYTES:
        data += b"\n[...]\n"
        file.seek(-_KEPT_BYTES, os.SEEK_END)
    return (data + file.read(_KEPT_BYTES)).decode(errors="replace")


class Shell:
    """Runs shell commands, and ends those still running when it is closed."""

    def __init__(self, env: Mapping[str, str], scrub: Callable[[str], str]) -> None:
        """What a command prints goes through `scrub` before anything can cut a secret in two."""
        # `nightloop` in a command must work when its environment was never activated.
        path = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        env = {name: value for name, value in env.items() if name not in GIT_REDIRECTS}
        # From a scratch folder git must find no repository, even if one holds the temporary folder.
        ceilings = filter(None, [str(reaper.scratch_root()), env.get("GIT_CEILING_DIRECTORIES")])
        self._env = {**env, "PATH": path, "GIT_CEILING_DIRECTORIES": os.pathsep.join(ceilings)}
        self.scrub = scrub
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._running: set[Process] = set()
        self._confinement: Confinement | None = None

    def confined(self, confinement: Confinement, without: Collection[str] = ()) -> "Shell":
        """A view of this shell, which closes with it. Its commands lack the variables `without`."""
        view = copy.copy(self)
        view._confinement = confinement
        view._env = {name: value for name, value in self._env.items() if name not in without}
        return view

    def start(
        self,
        command: str,
        folder: Path,
        stdout: IO[bytes],
        stderr: IO[bytes],
        stdin: IO[bytes] | None = None,
        **env: str,
    ) -> Process:
        words = ["/bin/sh", "-c", command]
        with self._lock:
            if self._closed.is_set():
                raise EnvironmentFailure("the run has stopped")
            process = start_tree(
                self._confinement.around(words) if self._confinement else words,
                self._env | {"PWD": str(folder)} | env,
                cwd=folder,
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
            self._running.add(process)
        return process

    def run(
        self, command: str, folder: Path, timeout: float, stdin: str = "", **env: str
    ) -> Finished:
        # Files, not pipes: a pipe stays open for as long as any grandchild lives.
        new = tempfile.TemporaryFile
        with new() as given, new() as out, new() as err:
            given.write(stdin.encode())
            given.seek(0)
            process = self.start(command, folder, out, err, given, **env)
            try:
                overrun = _overrun(process, timeout, out, err)
            finally:
                self.end(process)
            status = None if overrun else process.returncode
            said = read_output(out), read_output(err)
            return Finished(status, self.scrub(said[0]), self.scrub(said[1]), overrun, said)

    def read(self, output: IO[bytes]) -> str:
        return self.scrub(read_output(output))

    def end(self, process: Process) -> None:
        end_tree(process)
        self._running.discard(process)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        for process in list(self._running):
            self.end(process)


def _overrun(process: Process, timeout: float, *outputs: IO[bytes]) -> str:
    """Waits for its end, or for a limit."""
    deadline = awake_time() + timeout
    while process.returncode is None:
        if (left := deadline - awake_time()) <= 0:
            return f"did not finish in {timeout:g} s"
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(left, 0.05))
        if sum(map(size_of, outputs)) > MOST_OUTPUT:
            return f"printed more than {MOST_OUTPUT // 10**6} MB"
    return ""
