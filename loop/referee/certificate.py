"""The certificate: what a champion shows on fresh attempts that took no part in choosing it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from loop.records import MutantResult, Outcome
from loop.referee.catches import Catches
from loop.referee.history import History
from loop.referee.odds import Tally, as_few_hits, hits_needed, interval, streak_chance, winnings
from loop.referee.score import Score
from loop.study.settings import Settings

_RISK = 0.05  # of any wrong certificate in a whole run
_LONGEST = 8  # times the attempts that a flawless champion needs
_REFUTED = 0.03
_FAIR_CHANCE = 0.15


@dataclass(frozen=True)
class GoalTarget:
    """A pass rate or, with a direction, a metric's median."""

    goal: float
    direction: str | None = None
    catch_rate: float | None = None

    @classmethod
    def of(cls, settings: Settings) -> "GoalTarget | None":
        goal = settings.goal
        if goal and goal.value is not None and settings.command:
            return cls(goal.value, settings.command.direction)
        return cls(goal.pass_rate, None, goal.catch_rate) if goal and goal.pass_rate else None

    @property
    def share(self) -> float:
        """Of attempts that must be hits."""
        return 0.5 if self.direction else self.goal

    @property
    def streak(self) -> int:
        """What the first champion to try needs, if it never misses."""
        return hits_needed((0, 0), self.share, _risk(1))

    def is_hit(self, outcome: Outcome) -> bool:
        return outcome.status == "pass" and (not self.direction or self._reaches(outcome.value))

    def tally(self, outcomes: Iterable[Outcome]) -> Tally:
        counted = [outcome for outcome in Score(outcomes).outcomes if not outcome.is_excused]
        hits = sum(map(self.is_hit, counted))
        return hits, len(counted) - hits

    def looks_met(self, score: Score) -> bool:
        return self._reaches(score.value if self.direction else score.rate)

    def is_certified(self, history: History) -> bool:
        return any(
            c.granted and self._reaches(c.goal) and self.catches_enough(c.mutants)
            for c in history.champion_certificates
        )

    def catches_enough(self, mutants: Iterable[MutantResult]) -> bool:
        return not self.catch_rate or Catches(mutants).meets(self.catch_rate)

    def _reaches(self, value: float | None) -> bool:
        if value is None:
            return False
        return value <= self.goal if self.direction == "lower" else value >= self.goal

    def __str__(self) -> str:
        if self.direction:
            return f"a median of {self.goal:g} or {self.direction}"
        catching = f" with a catch rate of {self.catch_rate * 100:g}%" if self.catch_rate else ""
        return f"a pass rate of at least {self.goal * 100:g}%{catching}"


class Claim:
    """A champion's case for the goal. It only grows: no retry forgets an earlier failure."""

    def __init__(self, target: GoalTarget, history: History, new: Sequence[Outcome] = ()) -> None:
        self._target, self._history = target, history
        self._earlier = history.champion_certificates
        earlier = (outcome for entry in self._earlier for outcome in entry.outcomes)
        self._tally = target.tally([*history.honest(history.champion, earlier), *new])
        self._all = Score([*history.champion_outcomes, *new])
        tried = (c.champion for c in history.certificates if Score(c.outcomes).attempts)
        self._risk = _risk(len({history.champion.number, *tried}))
        self.needed = hits_needed(self._tally, target.share, self._risk)

    @property
    def is_open(self) -> bool:
        """Neither shown nor ruled out, and it could be shown in a bearable number of attempts."""
        share, tally = self._target.share, self._target.tally(self._all.outcomes)
        longest = _LONGEST * hits_needed((0, 0), share, self._risk)
        return (
            0 < self.needed <= longest - sum(self._tally)
            and tally[0] > 0
            and as_few_hits(tally, share) > _REFUTED
        )

    def is_within(self, room: float) -> bool:
        """Whether there is a fair chance of showing the goal with so many more attempts."""
        if not self.is_open or self.needed > room:
            return False
        return streak_chance(self._target.tally(self._all.outcomes), self.needed) >= _FAIR_CHANCE

    def is_due(self, room: float) -> bool:
        """Worth holding up the search for. After each setback the search gets twice as long."""
        if not self._earlier:
            return self._target.looks_met(self._all) and self.is_open
        last = self._earlier[-1]
        waited = len(self._history.records) - 1 - max(last.after, last.champion)
        ready = self._target.looks_met(self._all) and self.is_going_well
        affordable = self.is_within(room) or (self.is_open and room >= _LONGEST * self.needed)
        return (ready or waited >= 2 ** len(self._earlier)) and affordable

    @property
    def is_going_well(self) -> bool:
        return winnings(self._tally, self._target.share) > 0

    @property
    def interval(self) -> tuple[float, float]:
        """Rounded outwards, so that it never says more than was shown."""
        low, high = interval(self._tally, self._risk)
        low = math.floor(low * 1000) / 1000
        return low if self.needed else max(low, self._target.share), math.ceil(high * 1000) / 1000

    def __str__(self) -> str:
        target, (low, high) = replace(self._target, catch_rate=None), self.interval
        tally = f"{self._tally[0]}/{sum(self._tally)} fresh attempts"
        span = f"interval {low * 100:g}% to {high * 100:g}%"
        if target.direction:
            span += " of attempts reach it"
        if not self.needed:
            return f"{tally} show {target} ({span}), with 95% confidence over the whole run."
        if target.direction:
            return f"{tally} reach {target.goal:g}, too few to show it of the median ({span})."
        shown = f"at least {math.floor(round(low * 100, 6))}%"
        return f"{tally} show {shown} ({span}), short of the goal of {target.goal * 100:g}%."


def _risk(claimant: int) -> float:
    """The nth champion to try gets 1/2, 1/6, 1/12... of the run's risk, and those add up to 1."""
    return _RISK / (claimant * (claimant + 1))
