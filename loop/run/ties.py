"""Finds the reverted ties that a later keep took in, so that their discoveries get credit."""

import re
from collections import Counter
from dataclasses import dataclass

from loop.notebook.reading import StoredRun

_COMMENT = re.compile(r"\s(#|//) .*")


@dataclass(frozen=True)
class TakenIn:
    by: int  # the kept experiment
    is_whole: bool

    def __str__(self) -> str:
        return f"{'' if self.is_whole else 'partly '}used in {self.by}"


def ties_taken_in(run: StoredRun) -> dict[int, TakenIn]:
    """Those of whose new lines a keep added at least half. A tie that was stacked on another is
    judged by the lines that it added to it."""
    records = [r for r in run.history.records if r.tied or r.verdict == "keep"]
    added = {n: _added(patch) for n, patch in run.patches(r.number for r in records).items()}
    found: dict[int, TakenIn] = {}
    for keep in (record.number for record in records if record.verdict == "keep"):
        credited = Counter[str]()
        for tie in (r.number for r in records if r.verdict == "revert" and r.number < keep):
            own = added[tie] - credited
            taken = own & (added[keep] - credited)
            if tie not in found and taken and 2 * taken.total() >= own.total():
                found[tie] = TakenIn(keep, taken == own)
                credited += taken
    return found


def _added(patch: str) -> Counter[str]:
    lines = (line for line in patch.split("\n") if line[:1] == "+" and line[:4] != "+++ ")
    bare = (_COMMENT.sub("", line[1:].strip()).strip() for line in lines)
    return Counter(line for line in bare if any(map(str.isalnum, line)))
