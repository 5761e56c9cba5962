"""How many attempts a minute, beside the original method?

    python benchmarks/attempts.py speed [--slot DIR]    # DIR holds a build of asiryk/slot-game
    python benchmarks/attempts.py clocks                # 200 seeds on each
    python benchmarks/attempts.py growth                # the tenth hundred against the first

It exits 1 when a target is missed.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from attempts_games import rigged, write_practice, write_slot
from attempts_rivals import Eyes, Floor, Visitor, original, xdist

from loop.engine.budget import Allowance
from loop.records import Files, Outcome, Request
from loop.run.wiring import ReadyTask
from loop.system.cpu import cores
from loop.tasks.browser.task import BrowserTask

_ROUNDS = 2


def held(what: str, ok: bool) -> bool:
    print(f"{'met' if ok else 'MISSED'}: {what}", flush=True)
    return ok


def attempts(
    ready: ReadyTask, files: Files, seeds: Sequence[int], virtual: bool = True
) -> list[Outcome]:
    requests = [Request(files, seed, fast=virtual) for seed in seeds]
    done = dict(ready.scheduler.stream(requests, lambda running: True, Allowance()))
    return [done[index] for index in sorted(done)]


def speed(folder: Path, target: float, rival: str, with_xdist: bool) -> bool:
    """The ways take turns on the same seeds. Nightloop's workers and the floor's start warm."""
    eyes, workers = Eyes(folder), cores() + 1
    with rigged(folder) as (ready, files):
        assert isinstance(ready.task, BrowserTask)
        visitor = Visitor(folder, ready.task.setup.site.template)
        with closing(Floor(visitor, workers)) as floor:
            ways: dict[str, tuple[int, Callable[[Sequence[int]], int]]] = {
                "original": (5, partial(original, visitor, eyes=eyes)),
                "Nightloop": (
                    16,
                    lambda s: sum(o.status == "pass" for o in attempts(ready, files, s)),
                ),
                "floor": (15, floor.run),
            }
            for name, (_, way) in ways.items():
                way(range(-1 if name == "original" else -workers, 0))
            turns = [*ways.items()] * _ROUNDS
            if with_xdist:  # once, and for longer, since it starts its workers each time
                turns.append(("xdist", (18, partial(xdist, visitor, workers=workers))))
            made, passes, seconds = Counter[str](), Counter[str](), defaultdict[str, float](float)
            for name, (count, way) in turns:
                began = time.monotonic()
                passes[name] += way(range(made[name], made[name] + count))
                seconds[name] += time.monotonic() - began
                made[name] += count
    rates = {name: 60 * made[name] / seconds[name] for name in made}
    for name, rate in rates.items():
        ratio = rate / rates["original"]
        score = f"{passes[name]}/{made[name]}"
        print(f"{folder.name:6} {name:10} {rate:6.1f} a minute  x{ratio:.1f}  {score}")
    ratio, has_passed = rates["Nightloop"] / rates[rival], passes["Nightloop"] == made["Nightloop"]
    words = f"{folder.name}: {ratio:.2f} times the {rival}, for {target:.2f}"
    return held(words, ratio >= target and has_passed)


def clocks(folder: Path, seeds: int) -> bool:
    with rigged(folder) as (ready, files):
        sides = [attempts(ready, files, range(seeds), virtual) for virtual in (False, True)]
    endings = [[(o.status, o.rung, o.path) for o in side] for side in sides]
    same = sum(a == b for a, b in zip(*endings, strict=True))
    print(f"(status, rung, path) on the real clock: {dict(Counter(endings[0]))}")
    return held(f"{same} of {seeds} end the same, for 99%", same >= 0.99 * seeds)


def growth(old: Path, new: Path) -> bool:
    """One harness's tenth hundred takes turns with another's first, on the same seeds.

    So a machine that is slower after half an hour slows both. Each has made three attempts or more,
    so that neither pays for starting its workers.
    """
    seconds, passes = [0.0, 0.0], 0
    with rigged(old) as aged:
        for start in range(0, 900, 100):
            began = time.monotonic()
            passes += sum(o.status == "pass" for o in attempts(*aged, range(start, start + 100)))
            pace = (time.monotonic() - began) / 100
            print(f"to {start + 100}: {pace:.2f} s an attempt, {passes} passed", flush=True)
        with rigged(new) as fresh:
            attempts(*fresh, range(-cores() - 1, 0))
            for turn, start in enumerate(range(900, 1000, 10)):
                for side in (turn % 2, 1 - turn % 2):
                    began = time.monotonic()
                    made = attempts(*(aged, fresh)[side], range(start, start + 10))
                    seconds[side] += time.monotonic() - began
                    passes += sum(o.status == "pass" for o in made)
    late, early = (total / 100 for total in seconds)
    print(f"{late:.2f} s an attempt at 1,000, {early:.2f} at 100; {passes} of 1100 passed")
    return held(f"{late / early:.2f} times as long, for 1.1", late <= 1.1 * early)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "clocks", "growth"))
    parser.add_argument("--slot", type=Path)
    parser.add_argument("--xdist", action="store_true", help="time pytest-xdist too")
    parser.add_argument("--seeds", type=int, default=200, help="for clocks")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if given.part == "speed":
            results = [speed(write_practice(scratch / "2d", "2d"), 2 / 3, "floor", given.xdist)]
            games = [write_practice(scratch / "webgl", "webgl")]
            games += [write_slot(scratch / "slot", given.slot)] if given.slot else []
            results += [speed(game, 4, "original", given.xdist) for game in games]
        elif given.part == "clocks":
            results = [clocks(write_practice(scratch / "2d", "2d"), given.seeds)]
        else:
            results = [growth(*(write_practice(scratch / k, "2d") for k in ("old", "new")))]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
