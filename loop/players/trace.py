"""The record of one game, tick by tick."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, computed_field

from loop.errors import BadInput
from loop.players.values import Option
from loop.system.files import write_whole

FORMAT = 1
_TAKEOVER_MS = 1000  # in which a bot cannot undo what a person has handed it


class Tick(BaseModel):
    """What was seen, and what was then done. A game's last tick has no choice."""

    model_config = ConfigDict(frozen=True)

    state: Any
    score: float
    ms: int  # of the game's time
    options: tuple[Option, ...] = ()
    choice: str | None = None
    by: Literal["player", "baseline", "person"] = "player"
    invalid: str = ""  # why the baseline stood in
    probabilities: dict[str, float] | None = None
    confidence: float | None = None
    latency_ms: float | None = None
    usd: float = 0
    picture: str = ""  # JPEG in base64, for a game that has no replay script


class Trace(BaseModel):
    format: int = FORMAT
    game: str
    kind: Literal["turns", "frames"] = "turns"
    url: str
    player: str
    seed: int
    end: str = ""  # why the game ended, or why it is paused
    finished: bool = False
    stuck: bool = False  # it stopped responding, or stopped scoring
    usd: float = 0  # with answers that were never played
    errors: list[str] = []  # that the page threw
    notes: dict[str, Any] = {}  # what a kind of game adds
    ticks: list[Tick] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float:
        return self.ticks[-1].score if self.ticks else 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def decisions(self) -> int:
        """The player's own."""
        return sum(tick.choice is not None and tick.by == "player" for tick in self.ticks)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def substitutions(self) -> int:
        return sum(tick.by == "baseline" for tick in self.ticks)

    @property
    def by_person(self) -> int:
        return sum(tick.by == "person" for tick in self.ticks)

    @property
    def ended_by_person(self) -> bool:
        """It ended on a person's move or, in real time, while or just after a person played."""
        if not (self.finished and self.by_person):
            return False
        if (until := self.notes.get("by_hand_until")) is not None:
            return bool(self.ticks[-1].ms - until <= _TAKEOVER_MS)
        return [tick.by for tick in self.ticks if tick.choice is not None][-1] == "person"

    @property
    def length(self) -> int:
        """In ticks. The last one only shows where the game stands."""
        return max(len(self.ticks) - 1, 0)

    def as_json(self) -> str:
        """A tick leaves out the fields that it does not use."""
        head = self.model_dump_json(exclude={"ticks"})
        ticks = ",\n".join(tick.model_dump_json(exclude_defaults=True) for tick in self.ticks)
        return f'{head[:-1]},"ticks":[\n{ticks}\n]}}\n'


def write_trace(trace: Trace, path: Path) -> None:
    write_whole(path, trace.as_json().encode())


def read_trace(path: Path) -> Trace:
    try:
        values = json.loads(path.read_bytes())
        if values["format"] > FORMAT:
            raise BadInput(f"{path} was written by a newer Nightloop. Upgrade to read it")
        return Trace.model_validate(values)
    except (ValueError, KeyError, TypeError, ValidationError):
        raise BadInput(f"{path} is damaged, or is not a trace. Move it away") from None
