"""What an experiment costs in a large repository, beside a tiny one.

    python benchmarks/repository_size.py [--experiments N] [--rounds N]

The study is at the repository's root, a shell command is the coder, and every edit is kept. An
experiment's time is the mean from the first verdict to the last, and its CPU time counts git and
the commands too. Memory is the peak of the largest process, start-up included. It needs 4 GB of
disk, and exits 1 when a large repository takes over twice the tiny one's time, or over 200 MB.
"""

import argparse
import multiprocessing
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from loop import api

MOST_RATIO, MOST_MEGABYTES = 2, 200
PROGRAM = """---
edit: [n.txt]
attempts: 2
command: {run: sh measure.sh, metric: n, direction: higher}
---
Raise n.
"""
CODER = "command:echo $(($(cat n.txt) + 1)) >n.txt"


@dataclass(frozen=True)
class Cost:
    start: float  # seconds to the first verdict
    wall: float
    cpu: float
    megabytes: float


def add_nothing(folder: Path) -> None:
    pass


def add_files(folder: Path) -> None:
    for package in range(500):
        (place := folder / f"src/{package}").mkdir(parents=True)
        for file in range(100):
            (place / f"{file}.js").write_text(f"// {package} {file}\n" * 20)


def add_data(folder: Path) -> None:
    for file in range(10):
        (folder / f"{file}.bin").write_bytes(random.Random(file).randbytes(50_000_000))


KINDS = {"tiny": add_nothing, "50,000 files": add_files, "500 MB of data": add_data}


def make_repository(folder: Path, kind: str) -> None:
    folder.mkdir()
    (folder / "program.md").write_text(PROGRAM)
    (folder / "measure.sh").write_text('echo "METRIC n=$(cat n.txt)"\n')
    (folder / "n.txt").write_text("1\n")
    KINDS[kind](folder)
    settings = "user.name=Test", "user.email=test@localhost", "core.compression=0", "gc.auto=0"
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for step in ("init -q", "add -A", "commit -q --no-gpg-sign -m Start"):
        subprocess.run([*git, *step.split()], cwd=folder, check=True)


def night(folder: Path, name: str, experiments: int) -> Cost:
    began, verdicts = time.monotonic(), []

    def note(line: str) -> None:
        if line.startswith("keep "):
            verdicts.append((time.monotonic(), sum(os.times()[:4])))

    api.run(folder, coder=CODER, name=name, experiments=experiments + 1, trial=False, say=note)
    if len(verdicts) != experiments + 1:
        sys.exit(f"The comparison is void: {len(verdicts)} edits were kept in {folder.name}.")
    wall, cpu = ((last - first) / experiments for first, *_, last in zip(*verdicts, strict=True))
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(who).ru_maxrss for who in whose)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(verdicts[0][0] - began, wall, cpu, peak * unit / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--experiments", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    costs: dict[str, list[Cost]] = {kind: [] for kind in KINDS}
    spawn = multiprocessing.get_context("spawn")  # so that no night inherits another's peak
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        for kind in KINDS:
            pool.submit(make_repository, Path(scratch, kind), kind).result()
        for number in range(args.rounds):
            for kind in KINDS:
                run = pool.submit(night, Path(scratch, kind), f"r{number}", args.experiments)
                costs[kind].append(run.result())
                print(f"{kind}: {run.result()}, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
    medians = {
        kind: Cost(*map(statistics.median, zip(*map(astuple, found), strict=True)))
        for kind, found in costs.items()
    }
    tiny, missed = medians["tiny"], False
    print("| repository | to the first verdict | a later experiment | its CPU time | memory |")
    print("|---|---|---|---|---|")
    for kind, cost in medians.items():
        wall, cpu = cost.wall / tiny.wall, cost.cpu / tiny.cpu
        peak = max(each.megabytes for each in costs[kind])
        print(
            f"| {kind} | {cost.start:.1f} s | {cost.wall * 1000:.0f} ms ({wall:.2f}x) "
            f"| {cost.cpu * 1000:.0f} ms ({cpu:.2f}x) | {peak:.0f} MB |"
        )
        missed |= max(wall, cpu) > MOST_RATIO or peak > MOST_MEGABYTES
    sys.exit(missed)


if __name__ == "__main__":
    main()
