"""The source of every difference between layouts."""

from random import Random
from typing import TypeVar

T = TypeVar("T")


class Variety:
    """Makes one part's choices. Layout 0 always takes the first option; the rest draw from N."""

    def __init__(self, layout: int, part: str) -> None:
        self._rng = Random(f"{part}:{layout}") if layout else None

    def one(self, *options: T) -> T:
        return self._rng.choice(options) if self._rng else options[0]

    def number(self, usual: int, low: int, high: int) -> int:
        return self._rng.randint(low, high) if self._rng else usual

    def order(self, *items: T) -> list[T]:
        return self._rng.sample(items, len(items)) if self._rng else list(items)

    def name(self, *options: str) -> str:
        """An id for markup: a readable one, or the kind that a bundler generates."""
        if self._rng and self._rng.random() < 0.4:
            return f"{self._rng.choice('cfx')}-{self._rng.getrandbits(24):06x}"
        return self.one(*options)
