"""What an audit finds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class AuditCheck:
    name: str
    verdict: Literal["pass", "fail", "unknown"]  # what could not be tried has not passed
    detail: str
    seed: int | None = None
    tick: int | None = None
    pictures: tuple[Path, ...] = ()

    def as_json(self) -> dict[str, object]:
        return {
            "check": self.name,
            "verdict": self.verdict,
            "detail": self.detail,
            "seed": self.seed,
            "tick": self.tick,
            "pictures": [str(path) for path in self.pictures],
        }
