"""Notices a dialog that the vision prompt has not seen, over a state that it has."""

import re
from collections.abc import Callable, Sequence

from . import pixels
from .gallery import Gallery
from .ocr import Line, find_phrase
from .panels import area, new_panels, veiled
from .prompt import State
from .regions import WHOLE, Edges, contains

_TROUBLE = (
    *("connection lost", "lost connection", "connection error", "connection failed"),
    *("no connection", "no internet", "disconnected", "reconnecting", "network error"),
    *("session expired", "session has expired", "timed out", "went wrong", "server error"),
    *("error occurred", "error has occurred", "unexpected error", "under maintenance"),
    *("insufficient funds", "insufficient balance", "please reload", "please refresh"),
)
_LARGE = 0.08  # of the canvas; a reel symbol or a falling piece is smaller
_FEWEST_LETTERS = 5


def interrupted(
    frame: bytes, state: State, gallery: Gallery, read: Callable[[], Sequence[Line]]
) -> bool:
    """`read` gives the frame's words. It is slow, so a pictured state calls it only on a doubt."""
    look = gallery.looks.get(state)
    if (look is None or gallery.prompt.worded) and _trouble(read(), state, gallery):
        return True
    if look is None:
        return False
    grid = pixels.grid(frame)

    def strange(panel: Edges) -> bool:
        foreign = look.foreign(grid)
        height, width = foreign.shape
        left, top, right, bottom = (
            round(v * n) for v, n in zip(panel, (width, height) * 2, strict=True)
        )
        if area(panel) >= _LARGE and foreign[top:bottom, left:right].mean() > 0.5:
            return True
        return _new_letters(read(), panel, state, gallery) >= _FEWEST_LETTERS

    covered = veiled(grid, look) or any(map(strange, new_panels(grid, look)))
    return covered and not _unpictured_variant(read, state, gallery)


def _known(phrase: str, state: State, gallery: Gallery) -> bool:
    # Words that the prompt quotes for another state are known, wherever they show.
    quoted = [Line(p, WHOLE) for s in gallery.prompt.states for p in (*s.phrases, *s.absent)]
    return bool(find_phrase(phrase, quoted)) or any(
        find_phrase(phrase, gallery.lines(example)) for example in gallery.examples[state]
    )


def _trouble(lines: Sequence[Line], state: State, gallery: Gallery) -> bool:
    return any(
        find_phrase(phrase, lines)
        and not find_phrase(phrase, [Line(f"{state.name} {state.text}", WHOLE)])
        and not _known(phrase, state, gallery)
        for phrase in _TROUBLE
    )


def _new_letters(lines: Sequence[Line], panel: Edges, state: State, gallery: Gallery) -> int:
    return sum(
        len(word)
        for line in lines
        if contains(panel, (line.box[0] + line.box[2]) / 2, (line.box[1] + line.box[3]) / 2)
        for word in set(re.findall(r"[^\W\d_]{3,}", line.text))
        if not _known(word, state, gallery)
    )


def _unpictured_variant(read: Callable[[], Sequence[Line]], state: State, gallery: Gallery) -> bool:
    """Whether the examples show some of the state's phrases, and the frame only others."""
    if len(state.phrases) < 2:
        return False
    examples = [gallery.lines(example) for example in gallery.examples[state]]
    pictured = {p for p in state.phrases if any(find_phrase(p, lines) for lines in examples)}
    shown = {p for p in state.phrases if find_phrase(p, read())}
    return bool(pictured and shown and not pictured & shown)
