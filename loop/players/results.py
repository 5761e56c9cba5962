"""What games came to, and whether they ended on things that nobody could have seen."""

import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from loop.players.trace import Trace
from loop.system.text import counted

_MOST_UNSEEN_PERCENT = 3


@dataclass(frozen=True)
class Deaths:
    total: int  # games that ended on a thing which the adapter's struck() named
    unseen: int  # of those, where no view that had reached the bot held that thing

    @classmethod
    def of(cls, ends: Iterable[str | None]) -> Self:
        """Each game's end is "seen", "unseen", or None when nothing was struck."""
        deaths = [end for end in ends if end]
        return cls(len(deaths), deaths.count("unseen"))

    @property
    def is_unfair(self) -> bool:
        return 100 * self.unseen > _MOST_UNSEEN_PERCENT * self.total

    def as_json(self) -> dict[str, object]:
        return {"deaths": self.total, "unseen_deaths": self.unseen, "unfair": self.is_unfair}

    def __str__(self) -> str:
        share = f" ({self.unseen / self.total:.1%})" if self.unseen else ""
        verdict = f". That is over {_MOST_UNSEEN_PERCENT}%: the game is unfair" * self.is_unfair
        deaths = counted(self.total, "death")
        return f"{deaths}, {self.unseen} on something never seen{share}{verdict}"


def plain(number: float) -> float:
    """So that a whole score is written as 12, not 12.0."""
    return int(number) if float(number).is_integer() else number


@dataclass(frozen=True)
class GameResult:
    seed: int
    build: str
    score: float
    end: str
    finished: bool
    stuck: bool
    ticks: int
    decisions: int
    substitutions: int
    by_person: int
    ended_by_person: bool
    usd: float
    errors: tuple[str, ...]
    death: str | None  # the bot's, in a frames game: on something "seen" or "unseen"
    taps_taken: int  # in a frames game, by something that lay over it
    trace: Path
    replay: Path

    @classmethod
    def of(cls, trace: Trace, trace_file: Path, replay: Path) -> Self:
        return cls(
            seed=trace.seed,
            build=trace.url,
            score=plain(trace.score),
            end=trace.end,
            finished=trace.finished,
            stuck=trace.stuck,
            ticks=trace.length,
            decisions=trace.decisions,
            substitutions=trace.substitutions,
            by_person=trace.by_person,
            ended_by_person=trace.ended_by_person,
            usd=trace.usd,
            errors=tuple(trace.errors),
            death=None if trace.ended_by_person else trace.notes.get("death"),
            taps_taken=trace.notes.get("taken", 0),
            trace=trace_file,
            replay=replay,
        )

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"trace": str(self.trace), "replay": str(self.replay)}


@dataclass
class Series:
    """One player's games. A paused game has no score, but its moves and its cost count."""

    player: str
    games: list[GameResult] = field(default_factory=list)

    @property
    def finished(self) -> list[GameResult]:
        return [game for game in self.games if game.finished]

    @property
    def scores(self) -> list[float]:
        return [game.score for game in self.finished]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def median(self) -> float | None:
        return statistics.median(self.scores) if self.scores else None

    @property
    def worst(self) -> GameResult:
        return min(self.finished or self.games, key=lambda game: (game.score, not game.stuck))

    @property
    def has_played(self) -> bool:
        return any(game.ticks for game in self.games)

    @property
    def has_moved(self) -> bool:
        """The move on which a game stuck is a tick too."""
        return any(game.ticks > game.stuck for game in self.games)

    @property
    def is_all_substitutions(self) -> bool:
        return bool(self.total("substitutions")) and not self.total("decisions")

    @property
    def deaths(self) -> Deaths:
        return Deaths.of(game.death for game in self.games)

    @property
    def label(self) -> str:
        """A score that others helped to make is not the player's alone."""
        helpers = {"the baseline": "substitutions", "a person": "by_person"}
        scored = Series(self.player, self.finished or self.games)
        names = [name for name, moves in helpers.items() if scored.total(moves)]
        if names == ["a person"] and not scored.total("decisions"):
            return "a person"
        return f"{self.player} with {' and '.join(names)}" if names else self.player

    def total(self, name: str) -> Any:
        return sum(getattr(game, name) for game in self.games)

    def as_json(self) -> dict[str, Any]:
        totals = ("decisions", "usd", "substitutions", "by_person", "ticks", "stuck", "taps_taken")
        return {
            "scores": self.scores,
            "mean": self.mean,
            **{name: self.total(name) for name in totals},
            "deaths": self.deaths.total,
            "unseen_deaths": self.deaths.unseen,
            "unfair": self.deaths.is_unfair,
            "median": self.median,
            "player": self.player,
            "label": self.label,
            "games": [game.as_json() for game in self.games],
        }
