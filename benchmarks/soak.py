"""Long nights with faults injected: does a run stay whole, tidy, small and quick?

    python benchmarks/soak.py [quick|flaky|browser] [--size N]

It exits 1 when a target is missed. It signals only processes that its own run started.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
from soak_studies import Plan, browser_night, quick_night

from loop.notebook.reading import read_run
from loop.referee.history import History
from loop.study.program import load_study

MOST_SLOWDOWN = 1.5
MOST_GROWTH = 1.1  # of memory, from the first quarter of the last start to its last quarter


@dataclass
class Watched:
    faults: Counter[str] = field(default_factory=Counter)
    memory: list[tuple[float, float]] = field(default_factory=list)  # MB: the driver, all
    strays: int = 0
    status: int = 0


def watch(plan: Plan, scratch: Path) -> Watched:
    tag, watched, faults = uuid.uuid4().hex, Watched(), list(plan.faults)
    env = os.environ | {"TMPDIR": str(scratch), "PYTHON_SOAK": tag}  # workers inherit PYTHON*
    command = [sys.executable, "-P", "-m", "loop", "run", "--seed", "1"]
    while True:
        with (plan.folder.parent / "log").open("ab") as log:
            run = psutil.Popen(command, cwd=plan.folder, env=env, stdout=log, stderr=log)
        family: set[psutil.Process] = set()
        watched.memory, stopped = [], False
        while run.poll() is None:
            time.sleep(0.5)
            with suppress(psutil.Error):
                now = run.children(recursive=True)
                family = {p for p in {*family, *now} if _is_alive(p)}
                own = run.memory_info().rss / 1e6
                watched.memory.append((own, own + sum(map(_megabytes, now))))
                if faults and plan.progress() >= faults[0].at and faults[0].strike(run):
                    watched.faults[(fault := faults.pop(0)).name] += 1
                    if stopped := fault.stops_the_run:
                        run.wait()
        time.sleep(2 if run.returncode == -signal.SIGKILL else 0)  # the reaper's turn
        watched.strays += sum(map(_is_alive, family | _tagged(tag)))
        if not stopped:
            watched.status = run.returncode
            return watched


def _megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return float(process.memory_full_info().uss) / 1e6
    return 0


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _tagged(tag: str) -> set[psutil.Process]:
    every = psutil.process_iter(["environ"])
    return {p for p in every if (p.info["environ"] or {}).get("PYTHON_SOAK") == tag}


def is_whole(folder: Path, history: History) -> bool:
    trailers = "--format=%(trailers:key=Nightloop-Experiment,valueonly)"
    log = subprocess.check_output(
        ["git", "log", "--reverse", trailers, "nightloop/soak"], cwd=folder
    )
    numbers = [record.number for record in history.records]
    checked = subprocess.run(
        ["git", "fsck", "--strict", "--no-dangling"], cwd=folder, capture_output=True
    )
    return (
        list(map(int, log.split())) == numbers == [*range(len(numbers))] and not checked.returncode
    )


def soak(make: Callable[[Path, int], Plan], size: int) -> bool:
    with tempfile.TemporaryDirectory() as name:
        (scratch := Path(name, "tmp")).mkdir()
        plan, started = make(Path(name, "study"), size), time.monotonic()
        watched = watch(plan, scratch)
        history = read_run(load_study(plan.folder)).history
        verdicts = Counter(record.verdict for record in history.records)
        print(
            f"{history.experiment_count} experiments {dict(verdicts)}, "
            f"{history.attempts} attempts, "
            f"{sum(o.status == 'void' for o in history.played)} of them void, "
            f"in {(time.monotonic() - started) / 60:.1f} min\nfaults: {dict(watched.faults)}"
        )
        checks = {
            f"exit status {watched.status}": watched.status == 0,
            "every fault was injected": watched.faults.total() == len(plan.faults),
            "whole notebook": is_whole(plan.folder, history),
            f"{watched.strays} stray processes": not watched.strays,
            f"scratch files left: {(left := [p.name for p in scratch.iterdir()])}": not left,
            **plan.verify(history),
            **_memory(watched.memory),
            **_cost(history),
        }
        if watched.status:
            print(*Path(name, "log").read_text().splitlines()[-20:], sep="\n")
    for words, held in checks.items():
        print(f"{'ok    ' if held else 'MISSED'} {words}")
    return all(checks.values())


def _memory(samples: list[tuple[float, float]]) -> dict[str, bool]:
    checks, quarter = {}, max(1, len(samples) // 4)
    for name, series in zip(("driver", "all processes"), zip(*samples, strict=True), strict=True):
        first, last = map(statistics.median, (series[:quarter], series[-quarter:]))
        words = f"memory, {name}: {first:.0f} to {last:.0f} MB, x{last / first:.2f}"
        checks[words] = last <= MOST_GROWTH * first
    return checks


def _cost(history: History) -> dict[str, bool]:
    seconds = [record.seconds for record in history.records[1:]]
    count, checks = min(100, len(seconds) // 2), {}
    for average in (statistics.mean, statistics.median):
        first, last = average(seconds[:count]), average(seconds[-count:])
        words = f"{first:.3f} s to {last:.3f} s, x{last / first:.2f}"
        checks[f"{average.__name__} of the first and last {count} experiments: {words}"] = (
            last <= MOST_SLOWDOWN * first
        )
    return checks


def main() -> None:
    nights: dict[str, tuple[Callable[[Path, int], Plan], int]] = {
        "quick": (quick_night, 2000),
        "flaky": (partial(quick_night, flaky=True), 2000),
        "browser": (browser_night, 1000),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("night", nargs="?", choices=nights)
    parser.add_argument("--size", type=int, help="experiments, or browser attempts")
    given = parser.parse_args()
    chosen = [nights[given.night]] if given.night else nights.values()
    results = [soak(make, given.size or size) for make, size in chosen]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
