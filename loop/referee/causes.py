"""Groups failures by cause."""

import re
from collections.abc import Iterable

from loop.records import Outcome


def by_cause(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """The commonest first. Numbers in an error, such as a seed or a port, are no new cause."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.status != "pass":
            error = re.sub(r"\d+", "#", outcome.error.partition("\n")[0])
            key = outcome.status, outcome.stage, outcome.line, error
            groups.setdefault(key, []).append(outcome)
    return sorted(groups.values(), key=len, reverse=True)
