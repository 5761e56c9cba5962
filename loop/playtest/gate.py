"""The rung that blocks merges: the oracle's settings, with no model and no key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from loop.playtest.coverage import not_covered
from loop.playtest.junit import junit
from loop.playtest.oracle import Oracle
from loop.playtest.results import FOLDER, JUNIT, Results, open_results, visit_json
from loop.playtest.studio import Studio, open_studio
from loop.playtest.values import Screenshot, Target
from loop.system.files import write_whole

Say = Callable[[str], None]


@dataclass(frozen=True)
class GateOptions:
    """What either rung is asked to do."""

    oracle: Oracle
    games: Sequence[str]  # none for all
    out: Path | None
    workers: int | None
    env: Mapping[str, str]
    say: Say

    def folder(self, rung: str) -> Path:
        return self.out or self.oracle.path.parent / FOLDER / rung


@dataclass(frozen=True)
class Gated:
    shots: list[Screenshot]
    not_covered: list[str]
    results: Results


def run_gate(order: GateOptions, junit_path: Path | None = None) -> Gated:
    games = order.oracle.library.chosen(order.games)
    shots: list[Screenshot] = []
    with open_results(order.folder("gate"), "gate") as results:
        results.begin()
        if junit_path:
            junit_path.unlink(missing_ok=True)  # or CI could publish the last run's
        with open_studio(order.oracle, order.env, order.workers) as studio:
            targets = studio.targets(games)
            try:
                for shot in shoot_all(studio, targets, results, order.say):
                    shots.append(shot)  # one by one, so that an interrupt keeps them
            finally:
                shots = in_order(shots, targets)
                gaps = not_covered(order.oracle, shots, by_model=False)
                visits = [visit_json(shot) for shot in shots]
                results.write(
                    {"complete": len(shots) == len(targets), "visits": visits, "not_covered": gaps}
                )
        write_whole(junit_path or results.folder / JUNIT, junit(shots, results.screenshot))
    return Gated(shots, gaps, results)


def shoot_all(
    studio: Studio, targets: Sequence[Target], results: Results, say: Say
) -> Iterator[Screenshot]:
    total = str(len(targets))
    for done, shot in enumerate(studio.shoot(targets), 1):
        results.keep(shot)
        failed = ", ".join(check.name for check in shot.failures)
        outcome = f"FAILED {failed}" if failed else "ok"
        say(f"[{done:>{len(total)}}/{total}] {shot.target}: {outcome} ({shot.seconds:.1f} s)")
        yield shot


def in_order(shots: Sequence[Screenshot], targets: Sequence[Target]) -> list[Screenshot]:
    places = {target.stem: place for place, target in enumerate(targets)}
    return sorted(shots, key=lambda shot: places[shot.target.stem])


def nobody_answered(shots: Sequence[Screenshot]) -> bool:
    """Then the fault is the site's or the network's, and no game's."""
    return all(shot.unreachable for shot in shots)
