"""The `local` vision back end: quoted phrases by OCR, linked frames by similarity."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from . import pixels
from .ocr import Line, Ocr, find_phrase
from .prompt import UNKNOWN, Prompt, State

_STRANGE = 0.6  # a frame that differs this much from an example is another screen altogether
_CLOSE = 0.3
_ALONE = 0.15  # with one pictured state, nothing says which regions matter


def by_words(states: Sequence[State], lines: Sequence[Line]) -> list[State]:
    """The states that the words on screen suggest most; several when they suggest them equally."""
    scores = {}
    for state in states:
        found = {p: line for p in state.phrases if (line := find_phrase(p, lines))}
        if found and not _ruled_out(state, lines):
            # A dialog leaves the words behind it readable, but its own title is larger.
            height = max(line.box[3] - line.box[1] for line in found.values())
            scores[state] = len(found), height, max(map(len, found))
    best = max(scores.values(), default=None)
    return [state for state, score in scores.items() if score == best]


def _ruled_out(state: State, lines: Sequence[Line]) -> bool:
    return any(find_phrase(phrase, lines) for phrase in state.absent)


def _by_frames(frame: bytes, states: Sequence[State], prompt: Prompt) -> str:
    examples = [
        (state.name, prompt.frames[link])
        for state in prompt.states
        for link in state.frames
        if link in prompt.frames
    ]
    between = np.zeros(pixels.SIZE[::-1], bool)
    within = between.copy()
    for (name_a, a), (name_b, b) in combinations(examples, 2):
        (within if name_a == name_b else between)[pixels.differing(a, b)] = True
    telling = between & ~within
    allowed = {state.name for state in states}
    distances = []
    for name, example in examples:
        differs = pixels.differing(frame, example)
        if name not in allowed or (differs & ~within).mean() > _STRANGE:
            continue
        if telling.any():
            distances.append((differs[telling].mean() / _CLOSE, name))
        else:
            distances.append(((differs & ~within).mean() / _ALONE, name))
    distance, name = min(distances, default=(1, UNKNOWN))
    rival = min((d for d, other in distances if other != name), default=np.inf)
    return name if distance < 1 and distance < rival else UNKNOWN


class LocalReader:
    name = "local"

    def __init__(self, ocr: Ocr) -> None:
        self._ocr = ocr

    def state(self, frame: bytes, prompt: Prompt) -> str:
        worded = any(state.phrases or state.absent for state in prompt.states)
        lines = self._ocr.read(frame) if worded else ()
        suggested = by_words(prompt.states, lines)
        if len(suggested) == 1:
            return suggested[0].name
        # A state that quotes words which are not there is not on screen, however alike it looks.
        wordless = [s for s in prompt.states if not s.phrases and not _ruled_out(s, lines)]
        return _by_frames(frame, suggested or wordless, prompt)

    def sees(self, frame: bytes, text: str) -> bool:
        raise NotImplementedError("`sees` needs a vision model; `reads` works without one")
