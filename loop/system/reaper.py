"""Ends what a Nightloop process started, and removes its scratch folders, however it ends.

A small process waits on a pipe that closes when its owner dies. Everything that the owner starts
carries a mark in its environment, by which a daemon that left its process group is still found.
"""

import atexit
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_TOKEN = secrets.token_hex(4)
_ROUNDS = 50  # a process can start another while it is being ended
_DYING_SECONDS = 0.1


def mark(token: str) -> dict[str, str]:
    """The token is in the name, so that a process can carry several marks."""
    return {f"NIGHTLOOP_OWNER_{token}": "1"}


MARK = mark(_TOKEN)


class _Reaper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._held: set[int | str] = set()

    def start(self) -> None:
        with self._lock:
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", __file__, _TOKEN],
                    bufsize=0,
                    cwd="/",
                    env=os.environ | MARK,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                atexit.register(_clear_up, _TOKEN, self._held)

    def hold(self, thing: int | str, held: bool) -> None:
        """`thing` is a process group or a folder."""
        self.start()
        with self._lock:
            (self._held.add if held else self._held.discard)(thing)
            assert self._process and self._process.stdin
            with suppress(OSError):  # it was killed; the next run clears up in its place
                self._process.stdin.write(json.dumps([thing, held]).encode() + b"\n")


_reaper = _Reaper()
start = _reaper.start


def hold(thing: int | Path) -> None:
    """A process group to end, or a folder to remove, unless it is released first."""
    _reaper.hold(thing if isinstance(thing, int) else str(thing), True)


def release(thing: int | Path) -> None:
    _reaper.hold(thing if isinstance(thing, int) else str(thing), False)


def scratch() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder that not even a kill leaves behind."""
    hold(root := scratch_root())
    root.mkdir(mode=0o700, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="", dir=root, ignore_cleanup_errors=True)


def scratch_root() -> Path:
    """The folder that holds every `scratch`."""
    return _scratch_root(tempfile.gettempdir(), _TOKEN)


def has_survivors(token: str) -> bool:
    """Whether a command with this `mark`, whose process group has been ended, left a daemon."""
    if found := _started_by(token, set()):
        time.sleep(_DYING_SECONDS)
    return any(map(_is_alive, found))


def end_marked(token: str) -> None:
    """It waits a little for their ids to go, since a dead process still answers `kill -0`."""
    found = _started_by(token, set())
    _clear_up(token, [])
    psutil.wait_procs(found, timeout=3)


def identity() -> bytes:
    """What `clear_up_after` needs to know of this process."""
    born = psutil.Process().create_time()
    return json.dumps([os.getpid(), born, _TOKEN, tempfile.gettempdir()]).encode()


def living(owner: bytes) -> int | None:
    """The process id in an `identity`, unless that process has ended."""
    with suppress(ValueError, TypeError, psutil.NoSuchProcess):
        pid, born, *_ = json.loads(owner)
        process = psutil.Process(pid)
        if abs(process.create_time() - born) < 2 and _is_alive(process):
            return int(pid)
    return None


def clear_up_after(owner: bytes) -> None:
    """For an owner whose reaper died with it, or has not finished yet."""
    if living(owner):
        return  # the repository is a copy of one whose run goes on
    with suppress(ValueError, TypeError):  # torn by the crash
        _, _, token, temporary = json.loads(owner)
        _clear_up(token, [str(_scratch_root(temporary, token))])


def _scratch_root(temporary: str, token: str) -> Path:
    return Path(temporary, f"nl-{int(token, 16):x}")  # short: Chromium puts a socket under it


def _clear_up(token: str, held: Iterable[int | str]) -> None:
    held = list(held)
    groups = {thing for thing in held if isinstance(thing, int)}
    doomed: set[psutil.Process] = set()
    for _ in range(_ROUNDS):
        if not (doomed := set(filter(_is_alive, doomed | _started_by(token, groups)))):
            break
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)
    for folder in held:
        if isinstance(folder, str):
            shutil.rmtree(folder, ignore_errors=True)


def _started_by(token: str, groups: set[int]) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            marked = mark(token).keys() <= process.environ().keys()
            if process.pid != os.getpid() and (marked or os.getpgid(process.pid) in groups):
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_and_reap(token: str) -> None:
    held: set[int | str] = set()
    for line in sys.stdin:
        with suppress(ValueError):
            thing, is_held = json.loads(line)
            (held.add if is_held else held.discard)(thing)
    _clear_up(token, held)


if __name__ == "__main__":
    _wait_and_reap(sys.argv[1])
