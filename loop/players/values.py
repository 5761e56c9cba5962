"""What passes between a game and a player."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Option:
    """A legal move. `facts` are its exact consequences, and never a rank."""

    id: str
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Observation:
    """All that a player is told. `state` is what a person could see, as JSON."""

    state: Mapping[str, Any]
    options: tuple[Option, ...]
    score: float = 0
    rules: str = ""  # the game in a few sentences, with the meaning of each fact


@dataclass(frozen=True)
class Decision:
    choice: str  # an option's id
    probabilities: Mapping[str, float] | None = None  # of this move's choice, not of winning
    confidence: float | None = None
    usd: float = 0  # retries included


class InvalidAnswer(Exception):
    """The player answered, and the answer cannot be played."""

    def __init__(self, reason: str, usd: float = 0) -> None:
        super().__init__(reason)
        self.usd = usd


class Cancelled(Exception):
    """The decision was no longer wanted, so no further request was made for it."""


class Player(Protocol):
    name: str
    provider: str  # where an observation is sent, or "" when it stays in this process

    def choose(self, observation: Observation, cancel: threading.Event | None = None) -> Decision:
        """The caller validates the decision. Raises InvalidAnswer if there is none to validate."""
