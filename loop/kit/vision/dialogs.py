"""Notices a dialog that the vision prompt has not seen, over a state that it has."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from .. import pixels
from ..regions import WHOLE, Edges, contains
from .examples import Examples
from .ocr import Line, find_phrase, match_phrase
from .panels import area, new_panels, out_of_place, veiled
from .prompt import State

_TROUBLE = (
    *("connection lost", "lost connection", "connection error", "connection failed"),
    *("no connection", "no internet", "disconnected", "reconnecting", "network error"),
    *("session expired", "session has expired", "timed out", "went wrong", "server error"),
    *("error occurred", "error has occurred", "unexpected error", "under maintenance"),
    *("insufficient funds", "insufficient balance", "please reload", "please refresh"),
)
_LARGE = 0.12  # of the canvas; a falling piece or a lit row of symbols is smaller
_FEWEST_LETTERS = 5
_SENTENCE = 20  # letters; more than a passing cheer has


def interrupted(
    frame: bytes, state: State, examples: Examples, read: Callable[[], Sequence[Line]]
) -> bool:
    """`read` gives the frame's words. It is slow, so a pictured state calls it only on a doubt."""
    look = examples.looks.get(state)
    if (look is None or examples.prompt.worded) and _trouble(read(), state, examples):
        return True
    if look is None:
        return False
    if examples.prompt.worded and not state.phrases and _written_over(read(), state, examples):
        return True
    grid = pixels.grid(frame)

    def strange(panel: Edges) -> bool:
        if area(panel) >= _LARGE and out_of_place(grid, look, panel):
            return True
        return _new_letters(read(), panel, state, examples) >= _FEWEST_LETTERS

    covered = [WHOLE] if veiled(grid, look) else []
    covered += filter(strange, new_panels(grid, look))
    if not covered:
        return False
    own = _unpictured_phrases(read, state, examples)
    return not all(any(_holds(panel, line) for line in own) for panel in covered)


def _holds(panel: Edges, line: Line) -> bool:
    left, top, right, bottom = line.box
    return contains(panel, (left + right) / 2, (top + bottom) / 2)


def _known(phrase: str, state: State, examples: Examples) -> bool:
    # Words that the prompt quotes for another state are known, wherever they show.
    quoted = [Line(p, WHOLE) for s in examples.prompt.states for p in (*s.phrases, *s.absent)]
    return bool(find_phrase(phrase, quoted)) or any(
        find_phrase(phrase, examples.lines(example)) for example in examples.frames[state]
    )


def _trouble(lines: Sequence[Line], state: State, examples: Examples) -> bool:
    """The state's own words are none: a stray Q before "CONNECTION LOST" is not "no connection"."""
    own = {word for p in state.phrases if (found := match_phrase(p, lines)) for word in found.words}
    return any(
        (match := match_phrase(phrase, lines))
        and not (match.error and own.intersection(match.words))
        and not find_phrase(phrase, [Line(f"{state.name} {state.text}", WHOLE)])
        and not _known(phrase, state, examples)
        for phrase in _trouble_in(tuple(line.text for line in lines if len(line.text) > 1))
    )


@lru_cache(maxsize=256)
def _trouble_in(texts: tuple[str, ...]) -> list[str]:
    lines = [Line(text, WHOLE) for text in texts]
    return [phrase for phrase in _TROUBLE if find_phrase(phrase, lines)]


def _written_over(lines: Sequence[Line], state: State, examples: Examples) -> bool:
    """Whether a new sentence stands where the examples have neither words nor random content."""
    steady = examples.looks[state].steady
    height, width = steady.shape
    fixed = [n for n in lines if steady[int(n.box[1] * height), int(n.box[0] * width)]]
    if sum(len(line.text) for line in fixed) < _SENTENCE:
        return False
    old = [line for example in examples.frames[state] for line in examples.lines(example)]
    new = [line for line in fixed if not any(_holds(known.box, line) for known in old)]
    return _new_letters(new, WHOLE, state, examples) >= _SENTENCE


def _new_letters(lines: Sequence[Line], panel: Edges, state: State, examples: Examples) -> int:
    return sum(
        len(word)
        for line in lines
        if _holds(panel, line)
        for word in set(re.findall(r"[^\W\d_]{3,}", line.text))
        if not _known(word, state, examples)
    )


def _unpictured_phrases(
    read: Callable[[], Sequence[Line]], state: State, examples: Examples
) -> list[Line]:
    """Phrases of the state that no example shows. They may come on a panel of their own."""
    if len(state.phrases) < 2:
        return []
    pictured = [examples.lines(example) for example in examples.frames[state]]
    unpictured = [p for p in state.phrases if not any(find_phrase(p, old) for old in pictured)]
    return [line for phrase in unpictured if (line := find_phrase(phrase, read()))]
