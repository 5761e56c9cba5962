"""How often is a noisy metric's verdict right, and does the gain's interval hold the truth?

    python benchmarks/metrics.py [--edits 1000]

The engine and the referee are the product's own. It exits 1 when a target is missed.
"""

import argparse
import math
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

from nights import FILE, Site, Version, World, make_loop

from loop.records import Outcome, Proposal, Request
from loop.referee.metric import gain_of
from loop.study.settings import Command

COMMAND = {"run": "-", "metric": "seconds", "direction": "lower"}
MOST_LUCK, LEAST_POWER = 0.05, 0.9


def _heavy(chance: random.Random) -> float:
    """Student's t with two degrees of freedom, which has no variance."""
    return chance.gauss() / math.sqrt(chance.expovariate(1))


@dataclass(frozen=True)
class Noise:
    draw: Callable[[random.Random], float] = random.Random.gauss  # times 5%
    stalls: float = 0  # the share of attempts that take 2 to 10 times as long
    drift: float = 0  # an attempt
    second: float = 0  # what the second of a pair gains from a warm cache


NOISES = {
    "5% noise": Noise(),
    "and heavy tails": Noise(_heavy),
    "and stalls in 5% of attempts": Noise(stalls=0.05),
    "and 1% faster with each attempt": Noise(drift=-0.01),
    "and 1% slower with each attempt": Noise(drift=0.01),
    "and 10% faster on a seed just run": Noise(second=0.1),
}


class Machine(Site):
    """A version's `rate` is its true time."""

    def __init__(self, noise: Noise, number: int) -> None:
        super().__init__(World(0), number)
        self._noise, self._last = noise, 0

    def attempt(self, request: Request) -> Outcome:
        noise, chance = self._noise, self._chance
        self.attempts += 1
        value = Version.of(request.files[FILE]).rate * (1 + noise.drift) ** self.attempts
        value *= math.exp(0.05 * max(-100, min(100, noise.draw(chance))))
        value *= chance.uniform(2, 10) if chance.random() < noise.stalls else 1
        value *= 1 - noise.second * (request.seed == self._last)
        self._last = request.seed
        return Outcome(request.seed, "pass", 1, value=value)


def judged(noise: Noise, gain: float, number: int) -> tuple[bool, int]:
    """Whether the edit was kept, and the attempts that its verdict took."""
    first = Version(1)
    loop = make_loop(Machine(noise, number), first, number, command=COMMAND)
    loop.ensure_baseline("")
    edit = replace(first, rate=1 - gain, serial=1).text.encode() + b" "  # never less code
    record = loop.experiment(Proposal("", changes={FILE: edit}), "")
    return record.verdict == "keep", 2 * len(record.rivals)


def covered(noise: Noise, gain: float, number: int) -> bool:
    machine, pairs = Machine(noise, number), []
    for seed in range(1, 13):
        order = 1 if seed % 2 else -1
        both = [Request({FILE: Version(time).text.encode()}, seed) for time in (1 - gain, 1)]
        new, old = [machine.attempt(request) for request in both[::order]][::order]
        pairs.append((new, old))
    found = gain_of(pairs, Command.model_validate(COMMAND), is_exact=False)
    return bool(found and found.interval[0] <= gain <= found.interval[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=1000)
    numbers, missed = range(parser.parse_args().edits), False
    print("| noise | no effect, kept | 10% gain, kept | attempts for each | interval holds |")
    for name, noise in NOISES.items():
        none, real = ([judged(noise, gain, n) for n in numbers] for gain in (0, 0.1))
        luck, power = (statistics.fmean(kept for kept, _ in side) for side in (none, real))
        cost = ", ".join(f"{statistics.fmean(n for _, n in side):.0f}" for side in (none, real))
        held = statistics.fmean(covered(noise, 0.1, n) for n in numbers)
        print(f"| {name} | {luck:.1%} | {power:.1%} | {cost} | {held:.1%} |")
        missed |= luck > MOST_LUCK or (noise == Noise() and power < LEAST_POWER)
    sys.exit(missed)


if __name__ == "__main__":
    main()
