"""A candidate against a floor, on the same seeds and builds."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from loop.players.results import Series
from loop.referee.metric import LEAST_PAIRS


@dataclass(frozen=True)
class Difference:
    """The candidate's score less the floor's."""

    mean: float
    interval: tuple[float, float] | None  # Student's, at 95%


def difference_of(by_seed: Sequence[float]) -> Difference:
    from scipy.special import stdtrit  # slow to import

    mean, seeds = statistics.fmean(by_seed), len(by_seed)
    # Scores are often whole numbers, and a few equal differences do not show that all are equal.
    if len(set(by_seed)) == 1 and seeds < LEAST_PAIRS:
        return Difference(mean, None)
    reach = float(stdtrit(seeds - 1, 0.975)) * statistics.stdev(by_seed) / math.sqrt(seeds)
    return Difference(mean, (mean - reach, mean + reach))


@dataclass(frozen=True)
class PlayerComparison:
    """Of two series that have finished the same games."""

    floor: Series
    candidate: Series
    margin: float = 0
    needs_every_build: bool = False

    @property
    def difference(self) -> Difference:
        """A seed is one sample on however many builds, since like builds repeat its luck."""
        floors = {(game.build, game.seed): game.score for game in self.floor.games}
        gaps: dict[int, list[float]] = {}
        for game in self.candidate.games:
            gaps.setdefault(game.seed, []).append(game.score - floors[game.build, game.seed])
        return difference_of([statistics.fmean(each) for each in gaps.values()])

    @property
    def builds(self) -> dict[str, "PlayerComparison"]:
        def on(build: str, series: Series) -> Series:
            return Series(series.player, [game for game in series.games if game.build == build])

        return {
            build: PlayerComparison(on(build, self.floor), on(build, self.candidate), self.margin)
            for build in dict.fromkeys(game.build for game in self.floor.games)
        }

    @property
    def is_ahead(self) -> bool:
        return self.candidate.has_moved and self.difference.mean > self.margin

    @property
    def builds_won(self) -> int:
        return sum(build.is_ahead for build in self.builds.values())

    @property
    def shortfall(self) -> str:
        """Why the candidate does not clear the floor, or ""."""
        interval, lost = self.difference.interval, len(self.builds) - self.builds_won
        if not self.candidate.has_played:
            return "none of its games started"
        if not self.candidate.has_moved:
            return "every game stuck on its first move"
        if self.candidate.is_all_substitutions:
            return "the baseline made every one of its moves"
        if not self.is_ahead:
            return f"the difference is not above {self.margin:g}"
        if not interval:
            return f"every seed gave the same difference, and to trust that takes {LEAST_PAIRS}"
        if interval[0] <= self.margin:
            return f"the interval includes {self.margin:g}, so its lead may be luck"
        if lost and self.needs_every_build:
            return f"it did not win {lost} of the {len(self.builds)} builds"
        if self.candidate.deaths.is_unfair:
            return "the game is unfair to it"
        return ""

    def as_json(self) -> dict[str, Any]:
        return {
            "cleared": not self.shortfall,
            "reason": self.shortfall or None,
            "difference": self.difference.mean,
            "interval": self.difference.interval,
            "margin": self.margin,
            "builds_won": self.builds_won,
            "builds": [
                {
                    "build": name,
                    "floor": build.floor.mean,
                    "candidate": build.candidate.mean,
                    "difference": build.difference.mean,
                    "interval": build.difference.interval,
                    "won": build.is_ahead,
                }
                for name, build in self.builds.items()
            ],
            "worst": str(self.candidate.worst.replay),
        }
