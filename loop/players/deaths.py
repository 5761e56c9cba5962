"""Whether a frames game kills with things that nobody could have seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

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
