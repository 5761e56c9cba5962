"""What a version's results against mutants add up to."""

import math
from collections.abc import Iterable

from loop.records import MutantResult
from loop.system.text import counted

_NAMED = 6  # mutants, in one sentence


class Catches:
    def __init__(self, results: Iterable[MutantResult], fresh: bool = False) -> None:
        """The `fresh` ones of a certificate are counted apart from the rest."""
        self.results = [result for result in results if result.fresh == fresh]
        self.caught = [result for result in self.results if result.status == "caught"]
        self.missed = [r for r in self.results if r.status in ("survived", "not_reached")]
        self.count = len(self.caught) + len(self.missed)

    @property
    def rate(self) -> float | None:
        """None when no mutant had an effect."""
        return len(self.caught) / self.count if self.count else None

    @property
    def share(self) -> str:
        return "" if self.rate is None else f"{len(self.caught)}/{self.count}"

    def meets(self, goal: float) -> bool:
        return self.rate is not None and self.rate >= goal

    def gained_over(self, other: "Catches") -> list[MutantResult]:
        """Those that are caught here, and that `other` was seen to miss."""
        missed = {result.mutant.id for result in other.missed}
        return [result for result in self.caught if result.mutant.id in missed]

    def __str__(self) -> str:
        if self.rate is None:
            return "no mutant that had an effect"
        total = counted(self.count, "planted bug")
        return f"{len(self.caught)} of {total} ({math.floor(100 * self.rate + 1e-9)}%)"


def described(results: list[MutantResult], most: int = _NAMED) -> str:
    names = [result.mutant.description for result in results[:most]]
    return "; ".join(names) + (f"; and {len(results) - most} more" if results[most:] else "")


def catch_notes(results: Iterable[MutantResult]) -> list[tuple[str, str]]:
    """What is caught and what is not, each under a label."""
    results = list(results)
    known, fresh = Catches(results), Catches(results, fresh=True)
    notes = [
        ("Caught", known.caught and f"{known}: {described(known.caught, len(results))}."),
        ("Not caught", known.missed and f"{described(known.missed, len(results))}."),
        ("Of bugs that no coder was shown", fresh.results and f"it caught {fresh}."),
        ("Not caught of those", fresh.missed and f"{described(fresh.missed)}."),
    ]
    return [(label, str(text)) for label, text in notes if text]
