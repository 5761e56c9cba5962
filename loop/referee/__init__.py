"""Chooses attempts and verdicts. Pure: attempts are run by the `Attempts` that it is handed."""

from typing import Protocol

from loop.referee.comparison import Comparison, Ruling
from loop.referee.trim import Trim


class Referee(Protocol):
    @property
    def least_attempts(self) -> int:
        """An experiment is not begun with room for fewer."""

    def width(self, workers: int) -> int:
        """How many attempts to ask for at once, where one might have been enough."""

    def review(self, comparison: Comparison) -> str:
        """How the champion has collapsed since it was measured, or "" when it has not."""

    def decide(self, comparison: Comparison, trim: Trim) -> Ruling: ...

    def afresh(self, comparison: Comparison) -> int:
        """How many new attempts measure a version that has just been kept."""
