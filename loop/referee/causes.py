"""Groups failures, and signs of bugs in the game, by cause."""

import re
from collections.abc import Iterable, Sequence

from loop.records import Outcome

_MOST_BUGS = 5


def by_cause(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """The commonest first. Numbers in an error, such as a seed or a port, are no new cause."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.status != "pass":
            error = re.sub(r"\d+", "#", outcome.error.partition("\n")[0])
            key = outcome.status, outcome.stage, outcome.line, error
            groups.setdefault(key, []).append(outcome)
    return sorted(groups.values(), key=len, reverse=True)


def suspected_bugs(outcomes: Sequence[Outcome]) -> list[str]:
    """The commonest first, each with how often it was seen and a seed that showed it."""
    groups: dict[str, dict[int, str]] = {}
    for index, outcome in enumerate(outcomes):
        for words in outcome.suspicions:
            groups.setdefault(re.sub(r"\d{3,}", "#", words), {})[index] = words
    return [
        f"{words} ({len(group)} of {len(outcomes)} attempts, such as seed {outcomes[index].seed})"
        for group in sorted(groups.values(), key=len, reverse=True)[:_MOST_BUGS]
        for index, words in list(group.items())[:1]
    ]
