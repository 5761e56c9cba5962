"""A real Dask scheduler and workers on loopback, each worker in a folder of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_QUIET = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@dataclass
class Dask:
    folder: Path
    address: str = ""
    processes: list[subprocess.Popen[bytes]] = field(default_factory=list)  # the scheduler first

    def start(self, name: str, *arguments: str, **env: str) -> Path:
        (home := self.folder / name).mkdir(parents=True)
        with (home / "log").open("wb") as log:
            self.processes.append(
                subprocess.Popen(
                    [sys.executable, "-P", "-m", "dask", *arguments, *_QUIET],
                    cwd=home,
                    env=os.environ | {"TMPDIR": str(home), "WORKER": name} | env,
                    stdout=log,
                    stderr=log,
                )
            )
        return home

    def add_workers(self, count: int, threads: int = 1, nanny: bool = False, **env: str) -> None:
        flags = (
            "worker",
            self.address,
            "--nanny" if nanny else "--no-nanny",
            "--nthreads",
            str(threads),
        )
        homes = [self.start(f"w{len(self.processes)}", *flags, **env) for _ in range(count)]
        for home in homes:
            _await(home / "log", "Registered to")


def _await(file: Path, words: str) -> str:
    deadline = time.monotonic() + 120
    while not (file.exists() and words in (text := file.read_text())):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{file} never said {words}")
        time.sleep(0.05)
    return text


@contextmanager
def dask_cluster(folder: Path) -> Iterator[Dask]:
    dask = Dask(folder)
    try:
        home = dask.start("scheduler", "scheduler", "--port", "0", "--scheduler-file", "it.json")
        dask.address = json.loads(_await(home / "it.json", "\n}"))["address"]
        yield dask
    finally:
        for process in dask.processes:
            with suppress(psutil.Error):  # a nanny's worker is its child
                for child in psutil.Process(process.pid).children():
                    if "multiprocessing" in " ".join(child.cmdline()):
                        child.kill()
            process.kill()
            process.wait()
