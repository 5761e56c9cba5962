"""The certificate: an unbroken run of fresh attempts that took no part in choosing the champion."""

import math
from dataclasses import dataclass

from loop.records import History, Outcome
from loop.referee.score import Score
from loop.settings import Settings

_RISK = 0.05


@dataclass(frozen=True)
class Target:
    """A pass rate or, with a direction, a metric's median."""

    goal: float
    direction: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Target | None":
        goal = settings.goal
        if goal and goal.value is not None and settings.command:
            return cls(goal.value, settings.command.direction)
        return cls(goal.pass_rate) if goal and goal.pass_rate else None

    @property
    def streak(self) -> int:
        """So many in a row happen at most one time in twenty to a version that misses the goal."""
        return math.ceil(math.log(_RISK) / math.log(0.5 if self.direction else self.goal))

    def extends_streak(self, outcome: Outcome) -> bool:
        return outcome.status == "pass" and (not self.direction or self._reaches(outcome.value))

    def looks_met(self, score: Score) -> bool:
        return self._reaches(score.value if self.direction else score.rate)

    def is_certified(self, history: History) -> bool:
        return any(c.granted and self._reaches(c.goal) for c in history.champion_certificates)

    def is_due(self, history: History) -> bool:
        """A champion gets one try at a goal: trying until it passes would certify anything."""
        return (
            self.looks_met(Score(history.champion_outcomes))
            and not self.is_certified(history)
            and not any(c.goal == self.goal for c in history.champion_certificates)
        )

    def judge(self, outcomes: list[Outcome]) -> tuple[bool, str]:
        counted = Score(outcomes).outcomes
        good = sum(map(self.extends_streak, counted))
        tally = f"{good}/{len(counted)} fresh attempts"
        if good < max(len(counted), self.streak):
            return False, f"{tally}; {self} takes {self.streak} in a row."
        return True, f"{tally} show {self}, with 95% confidence."

    def _reaches(self, value: float | None) -> bool:
        if value is None:
            return False
        return value <= self.goal if self.direction == "lower" else value >= self.goal

    def __str__(self) -> str:
        if self.direction:
            return f"a median of {self.goal:g} or {self.direction}"
        return f"a pass rate of at least {self.goal * 100:g}%"
