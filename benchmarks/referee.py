"""Drives the referee through simulated nights, beside `simple` and GEPA, and checks its targets.

python benchmarks/referee.py --nights 500
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from nights import NightResult, World, run_night
from rivals import best_of_ten, with_gepa

GOAL = 0.95
Limits = dict[str, int]


def product(
    world: World, night: int, limits: Limits, referee: str, workers: int = 1
) -> NightResult:
    return run_night(
        world, night, workers, referee=referee, goal={"pass_rate": GOAL}, limits=limits
    )


RULES: dict[str, Callable[[World, int, Limits], NightResult]] = {
    "`adaptive`": partial(product, referee="adaptive"),
    "`adaptive`, 3 workers": partial(product, referee="adaptive", workers=3),
    "`simple`": partial(product, referee="simple"),
    "`simple`, done at 10/10": best_of_ten,
    "GEPA": with_gepa,
}
USUAL = ("`adaptive`", "`simple`", "GEPA")


@dataclass(frozen=True)
class Scenario:
    title: str
    world: World
    rules: tuple[str, ...] = USUAL
    limits: Limits = field(default_factory=lambda: {"attempts": 600})
    targets: tuple[float, float, float] | None = None  # final rate, no-effect keeps, wrong claims


SCENARIOS = [
    Scenario("Seeds fix 90%", World(0.9), tuple(RULES), targets=(0.97, 0.02, 0.05)),
    Scenario("Seeds fix nothing", World(0), tuple(RULES), targets=(0.93, 0.05, 0.05)),
    Scenario("Trades, seeds fix 90%", World(0.9, trading=0.5)),
    Scenario("Drift, seeds fix 90%", World(0.9, drift=0.4)),
    Scenario("Drift, seeds fix nothing", World(0, drift=0.4)),
    Scenario("All equal at 50%", World(0, (0, 1, 0, 0), start=0.5), limits={"experiments": 20}),
    Scenario(
        "All equal at 94.9%", World(0, (0, 1, 0, 0), start=0.949), USUAL[:2], {"attempts": 600}
    ),
]


def count(scenario: Scenario, rule: str, number: int) -> tuple[float, Counter[str]]:
    night = RULES[rule](scenario.world, number, scenario.limits)
    counts = Counter(attempts=night.attempts, crowned=int(bool(night.kept)))
    if night.claimed is not None:
        wrong = night.claimed and night.final.rate < GOAL
        counts.update(claims=1, certified=night.claimed, wrong=wrong)
    for parent, child in night.made:
        kind = (
            "gain" if child.rate > parent.rate else "same" if child.rate == parent.rate else "loss"
        )
        counts.update({kind: 1, f"{kind} kept": child.serial in night.kept})
    return night.final.rate, counts


def measure(scenario: Scenario, rule: str, nights: int, pool: ProcessPoolExecutor) -> list[str]:
    """Prints a row, and returns the targets that it missed."""
    results = list(pool.map(partial(count, scenario, rule), range(nights), chunksize=10))
    finals, total = [final for final, _ in results], sum((c for _, c in results), Counter())

    def share(part: str, whole: str) -> str:
        return f"{total[part] / total[whole]:.1%}" if total[whole] else "-"

    final, error = statistics.fmean(finals), statistics.stdev(finals) / nights**0.5
    cells = [
        *(scenario.title, rule, f"{final:.3f} ± {error:.3f}"),
        *(share(f"{kind} kept", kind) for kind in ("same", "loss", "gain")),
        *(share("certified", "claims"), share("wrong", "claims")),
        *(f"{total['crowned'] / nights:.0%}", f"{total['attempts'] / nights:.0f}"),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    if not scenario.targets or rule != "`adaptive`":
        return []
    least, most_kept, most_wrong = scenario.targets
    met = {
        f"a final rate of at least {least}": final >= least,
        f"at most {most_kept:.0%} of no-effect edits kept": total["same kept"]
        <= most_kept * total["same"],
        f"at most {most_wrong:.0%} of nights certified wrongly": total["wrong"]
        <= most_wrong * nights,
    }
    return [f"{scenario.title}: {target}" for target, ok in met.items() if not ok]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=500)
    nights = max(2, parser.parse_args().nights)
    columns = (
        *("world", "rule", "true final rate", "no effect, kept", "worse, kept", "better, kept"),
        *("nights certified", "wrongly", "nights with a keep", "attempts"),
    )
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    with ProcessPoolExecutor() as pool:
        missed = [m for s in SCENARIOS for rule in s.rules for m in measure(s, rule, nights, pool)]
    print("\n" + ("\n".join(f"Missed. {miss}" for miss in missed) or "Every target is met."))
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
