"""Chooses attempts and verdicts. Pure: attempts are run by the `Measure` that it is handed."""

from typing import Protocol

from loop.records import Trim
from loop.referee.track import Decision, Track


class Referee(Protocol):
    @property
    def least_attempts(self) -> int:
        """An experiment is not begun with room for fewer."""

    def width(self, workers: int) -> int:
        """How many attempts to ask for at once, where one might have been enough."""

    def review(self, track: Track) -> str:
        """How the champion has collapsed since it was measured, or "" when it has not."""

    def decide(self, track: Track, trim: Trim) -> Decision: ...

    def afresh(self, track: Track) -> int:
        """How many new attempts measure a version that has just been kept."""
