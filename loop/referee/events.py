"""What can happen in an attempt (a state, a win, a loss), and seeds that show each of those."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from loop.records import Outcome

WIN, LOSS, ANY = "a win", "a loss", "any round"
_PAYS_OUT = re.compile("win|won|prize|pay|paid|award", re.IGNORECASE)


def possible_events(states: Iterable[str], meters: Iterable[str]) -> list[str]:
    has_wins = any(map(_PAYS_OUT.search, meters))
    return [*([WIN, LOSS] if has_wins else []), *(f"the state `{state}`" for state in states)]


def events_of(outcome: Outcome) -> set[str]:
    """A win is a round after which a meter with a name such as `win` is above 0."""
    events = set(possible_events(outcome.states, ()))
    for reading in outcome.readings[1:]:
        with suppress(ValueError):  # a meter that could not be read
            if paid := [float(value) for name, value in reading.items() if _PAYS_OUT.search(name)]:
                events.add(WIN if max(paid) > 0 else LOSS)
    return events


def healthy_passes(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.status == "pass" and not outcome.breaches]


def count_events(outcomes: Iterable[Outcome], possible: Sequence[str]) -> dict[str, int]:
    counts = Counter(event for outcome in outcomes for event in events_of(outcome))
    return {event: counts[event] for event in possible}


def one_for_each(outcomes: Sequence[Outcome]) -> dict[str, Outcome]:
    """An attempt for each event that only some show, the rarest first. It shows few other rare
    ones, so that a plain win is not always stood for by a bonus round."""
    events = {outcome.seed: events_of(outcome) for outcome in outcomes}
    counts = Counter(event for seen in events.values() for event in seen)
    rare = sorted((e for e in counts if counts[e] < len(events)), key=lambda e: (counts[e], e))

    def plainest(event: str) -> Outcome:
        showing = (outcome for outcome in outcomes if event in events[outcome.seed])
        return min(showing, key=lambda o: sum(1 / counts[e] for e in events[o.seed]))

    if outcomes and not rare:
        return {ANY: outcomes[0]}
    return {event: plainest(event) for event in rare}


def varied_seeds(outcomes: Iterable[Outcome]) -> list[int]:
    """Of healthy passes, with those first that show the most between them."""
    left, shown, seeds = {o.seed: events_of(o) for o in healthy_passes(outcomes)}, set[str](), []
    while left:
        seeds.append(best := max(left, key=lambda seed: (len(left[seed] - shown), len(left[seed]))))
        shown |= left.pop(best)
    return seeds


def repeats(first: Outcome, again: Outcome) -> bool:
    return all(getattr(first, key) == getattr(again, key) for key in ("status", "path", "readings"))


def events_in_words(seen: Mapping[str, int]) -> str:
    some = ", ".join(f"{event} ({count})" for event, count in seen.items() if count)
    never = " or ".join(event for event, count in seen.items() if not count)
    parts = some and f"Its attempts saw {some}.", never and f"None saw {never}: that is untested."
    return " ".join(filter(None, parts))
