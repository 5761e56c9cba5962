"""What a version's attempts add up to, and its failures by cause. Void ones count for nothing."""

import math
import random
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from loop.records import Outcome

PASS = math.inf


def seed_stream(run_seed: int, purpose: str) -> Iterator[int]:
    generator = random.Random(f"{run_seed}:{purpose}")
    while True:
        yield generator.randrange(1, 2**31)


def height(outcome: Outcome) -> float:
    """A pass is above every rung, whatever ladder it was scored on."""
    return PASS if outcome.status == "pass" else outcome.rung


class Score:
    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        self.outcomes = [outcome for outcome in outcomes if outcome.status != "void"]
        self.attempts = len(self.outcomes)
        self.passes = sum(outcome.status == "pass" for outcome in self.outcomes)

    @property
    def rate(self) -> float:
        return self.passes / self.attempts if self.attempts else 0

    @property
    def value(self) -> float | None:
        values = [o.value for o in self.outcomes if o.status == "pass" and o.value is not None]
        return statistics.median(values) if values else None

    @property
    def metrics(self) -> dict[str, float]:
        """The medians of the numbers that no verdict rests on."""
        names = dict.fromkeys(name for outcome in self.outcomes for name in outcome.metrics)
        return {
            name: statistics.median(o.metrics[name] for o in self.outcomes if name in o.metrics)
            for name in names
        }

    @property
    def also(self) -> str:
        return ", ".join(f"{name} {value:.6g}" for name, value in self.metrics.items())

    @property
    def stage(self) -> str:
        """The rung that most failures stopped on."""
        stages = Counter(o.stage for o in self.outcomes if o.status == "fail")
        return stages.most_common(1)[0][0] if stages else ""

    @property
    def cause(self) -> str:
        """Why there is no pass, if there is none."""
        groups = [] if self.passes else by_cause(self.outcomes)
        return groups[0][0].error if groups else ""

    def tally(self, bar: float = PASS) -> tuple[int, int]:
        """The attempts that reached this height, and those that did not."""
        hits = sum(height(outcome) >= bar for outcome in self.outcomes)
        return hits, self.attempts - hits

    def lead_on_ladder(self, other: "Score") -> float:
        """From -1 to 1: how often an attempt climbs higher than one of the other's, less lower."""
        pairs = [
            (a.rung > b.rung) - (a.rung < b.rung) for a in self.outcomes for b in other.outcomes
        ]
        return statistics.fmean(pairs) if pairs else 0

    def __str__(self) -> str:
        count = f"{self.passes}/{self.attempts}"
        if self.value is not None:
            return f"{self.value:.6g} ({count})"
        return f"{count} ({self.stage})" if self.stage and not self.passes else count


def by_cause(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """The commonest first. Numbers in an error, such as a seed or a port, are no new cause."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.status != "pass":
            error = re.sub(r"\d+", "#", outcome.error.partition("\n")[0])
            key = outcome.status, outcome.stage, outcome.line, error
            groups.setdefault(key, []).append(outcome)
    return sorted(groups.values(), key=len, reverse=True)


ENOUGH_ALIKE = 4  # failures


def fail_alike(outcomes: Sequence[Outcome]) -> bool:
    """Whether several attempts all stop at one statement with one error, as more of them would."""
    endings = {
        # Without its place, so that an edit further up leaves a statement the same one.
        (o.status, o.stage, o.line.partition(": ")[2], re.sub(r"\d+", "#", o.error))
        for o in outcomes
    }
    return len(outcomes) >= ENOUGH_ALIKE and len(endings) == 1 and outcomes[0].status == "fail"
