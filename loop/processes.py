"""Starts other programs so that they can be ended whole."""

import os
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

_KEPT_BYTES = 200_000


@dataclass(frozen=True)
class Finished:
    status: int | None  # None when it ran out of time
    stdout: str
    stderr: str


def end_tree(process: "subprocess.Popen[bytes]") -> None:
    """For a process that leads its own group. Chromium leaves that group, so it is listed first."""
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

    def __init__(self, env: Mapping[str, str]) -> None:
        # `nightloop` in a command must work when its environment was never activated.
        path = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        self._env = {**env, "PATH": path}
        self._running: set[subprocess.Popen[bytes]] = set()

    def start(
        self,
        command: str,
        folder: Path,
        stdout: IO[bytes],
        stderr: IO[bytes],
        stdin: IO[bytes] | None = None,
        **env: str,
    ) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=self._env | {"PWD": str(folder)} | env,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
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
                status: int | None = process.wait(timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                self.end(process)
            return Finished(status, read_output(out), read_output(err))

    def end(self, process: "subprocess.Popen[bytes]") -> None:
        end_tree(process)
        self._running.discard(process)

    def close(self) -> None:
        for process in list(self._running):
            self.end(process)
