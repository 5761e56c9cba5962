"""The whole story of one attempt, for a peek: its frames, states, numbers and replies."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

from playwright.sync_api import Error

from loop.kit import pixels
from loop.kit.game import Input
from loop.kit.page_errors import place_of
from loop.records import Evidence, Still
from loop.system.text import one_line
from loop.tasks.browser.evidence import gather, shots_of
from loop.tasks.browser.filmstrip import SAME_SCREEN
from loop.tasks.browser.survey import is_a_file
from loop.tasks.browser.visit import SeenFrame, Visit

_TAIL_MS = 2000  # a draft often ends with the press whose effect its author wants to see
_MOST_REPLIES = 16


def whole_story(visit: Visit) -> Evidence:
    with suppress(Error, AssertionError):  # the page has gone, or the attempt's time has
        if visit.canvas():
            visit.clock.wait(_TAIL_MS)
            visit.game.look()
    evidence = gather(visit, about_html=not visit.inputs.count)
    frames = [
        SeenFrame(
            still.seconds,
            still.frame,
            still.answer,
            [(mark.number, Input(mark.label, mark.points)) for mark in still.marks],
        )
        for still in _without_repeats(visit.stills())
    ]
    notes = {"Meters": _meters(visit), "Replies": _replies(visit)}
    return replace(
        evidence,
        notes=(*evidence.notes, *((title, text) for title, text in notes.items() if text)),
        shots=(*shots_of(frames), *(shot for shot in evidence.shots if not shot.frame)),
    )


def _without_repeats(stills: Sequence[Still]) -> list[Still]:
    """A frame that no input followed is left out, if the next shows the same."""
    return [
        still
        for still, after in zip_longest(stills, stills[1:])
        if still.marks
        or not after
        or still.answer != after.answer
        or pixels.difference(still.frame, after.frame) > SAME_SCREEN
    ]


def _meters(visit: Visit) -> str:
    return "\n".join(
        f"{f'after round {number}' if number else 'before round 1'}: "
        + ", ".join(f"{name} {value}" for name, value in reading.items())
        for number, reading in enumerate(visit.meters.readings)
    )


def _replies(visit: Visit) -> str:
    said = [e for e in visit.exchanges.log if e.text and (e.after_input or not is_a_file(e.url))]
    return "\n".join(
        f"after input {one.after_input}, {place_of(one.url)}"
        + (f" was sent {one_line(one.sent, 120)}, and" if one.sent else "")
        + f" answered {one_line(one.text, 600)}"
        for one in said[-_MOST_REPLIES:]
    )
