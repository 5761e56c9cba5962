"""Bugs of the game that attempts met: broken invariants, and signs of others."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from loop.records import Outcome

_MOST = 5
_MOST_EXCUSED = 20  # attempts that failed on a game bug, before their share is looked at


@dataclass(frozen=True)
class GameBug:
    words: str  # with how often it was seen, and a seed that showed it
    key: str  # the same whatever its numbers are
    example: Outcome

    def __str__(self) -> str:
        return self.words


def breaches(outcomes: Sequence[Outcome]) -> list[GameBug]:
    """The first of each attempt, since one wrong balance can make the later ones look wrong."""
    return _commonest(outcomes, lambda outcome: outcome.breaches[:1], r"-?\d[\d.,]*")


def suspicions(outcomes: Sequence[Outcome]) -> list[GameBug]:
    return _commonest(outcomes, lambda outcome: outcome.suspicions, r"\d{3,}")


def suspected_bugs(outcomes: Sequence[Outcome]) -> list[str]:
    return [bug.words for bug in suspicions(outcomes)]


def is_nearly_always_broken(outcomes: Sequence[Outcome]) -> bool:
    """Then too few attempts are left to show a pass rate."""
    return sum(o.is_excused for o in outcomes) > max(_MOST_EXCUSED, 0.9 * len(outcomes))


def _commonest(
    outcomes: Sequence[Outcome], said: Callable[[Outcome], Sequence[str]], varying: str
) -> list[GameBug]:
    groups: dict[str, dict[int, str]] = {}
    for index, outcome in enumerate(outcomes):
        for words in said(outcome):
            groups.setdefault(re.sub(varying, "#", words), {})[index] = words
    bugs = []
    for key, group in sorted(groups.items(), key=lambda pair: len(pair[1]), reverse=True)[:_MOST]:
        index, words = next(iter(group.items()))
        seen = f"{len(group)} of {len(outcomes)} attempts, such as seed {outcomes[index].seed}"
        name = hashlib.sha256(key.encode()).hexdigest()[:8]
        bugs.append(GameBug(f"{words} ({seen})", name, outcomes[index]))
    return bugs
