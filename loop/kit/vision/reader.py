"""The `local` vision back end: quoted phrases by OCR, then linked frames, then motion."""

from collections import deque
from collections.abc import Sequence
from functools import cache

import numpy as np

from .. import pixels
from ..regions import Edges
from .dialogs import interrupted
from .examples import Examples
from .ocr import Line, Ocr, PhraseMatch, find_phrase, match_phrase
from .prompt import NO_STATE, UNKNOWN, Prompt, State

_SAME_LETTERING = 0.7  # a correlation
_SAME_SCREEN = 0.02  # the share of cells that may stray


def by_words(states: Sequence[State], lines: Sequence[Line]) -> list[State]:
    """The states that the words on screen suggest most; several when they suggest them equally."""
    shown = _shown(states, lines)
    scores = {}
    for state in states:
        found = {p: shown[p].line for p in state.phrases if p in shown}
        if found and not shown.keys() & state.absent:
            # A dialog leaves the words behind it readable, but its own title is larger.
            height = max(line.box[3] - line.box[1] for line in found.values())
            scores[state] = len(found), height, max(map(len, found))
    best = max(scores.values(), default=None)
    return [state for state, score in scores.items() if score == best]


def _shown(states: Sequence[State], lines: Sequence[Line]) -> dict[str, PhraseMatch]:
    """The quoted phrases on screen. Words that spell one phrase are no misreading of another."""
    phrases = {phrase for state in states for phrase in (*state.phrases, *state.absent)}
    matches = {phrase: match for phrase in phrases if (match := match_phrase(phrase, lines))}
    return {
        phrase: match
        for phrase, match in matches.items()
        if not any(m.error < match.error and m.words == match.words for m in matches.values())
    }


class LocalReader:
    name = "local"

    def __init__(self, ocr: Ocr) -> None:
        self._ocr = ocr
        self._learnt: deque[Examples] = deque(maxlen=8)

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        examples = self._examples(prompt)
        read = cache(lambda: self._ocr.read(frame, prompt.shortest_text))
        found = _candidates(frame, earlier, read() if prompt.worded else (), examples)
        if len(found) > 1:
            found = [state for state in found if _moves_as_stated(state, frame, earlier)]
        if len(found) != 1 or found[0].name == NO_STATE:
            return UNKNOWN
        return UNKNOWN if interrupted(frame, found[0], examples, read) else found[0].name

    def sees(self, frame: bytes, text: str) -> bool:
        raise NotImplementedError("`sees` needs a vision model; `reads` works without one")

    def _examples(self, prompt: Prompt) -> Examples:
        for examples in list(self._learnt):
            if examples.prompt == prompt:
                return examples
        examples = Examples(prompt, self._ocr)
        self._learnt.append(examples)
        return examples


def _candidates(
    frame: bytes, earlier: bytes | None, lines: Sequence[Line], examples: Examples
) -> list[State]:
    shown = _shown(examples.prompt.states, lines)
    possible = [
        state
        for state in examples.prompt.states
        if not shown.keys() & state.absent
        and not any(m.region and m.holds(frame, earlier) is False for m in state.motions)
    ]
    if suggested := by_words(possible, lines):
        if len(suggested) == 1:
            return suggested
        alike = examples.likest(frame, suggested)
        return alike if alike else [s for s in suggested if _moves_as_stated(s, frame, earlier)]
    alike = _by_picture(frame, possible, examples)
    by_motion = [
        state
        for state in possible
        if not state.phrases and state not in examples.looks
        if _moves_as_stated(state, frame, earlier)
    ]
    # Frames are blind where they vary, which is just where a region is worth watching.
    watched = [s for s in by_motion if any(m.region and m.moving for m in s.motions)]
    if watched and all(s.motions and not any(m.moving for m in s.motions) for s in alike):
        return watched
    return alike or by_motion


def _moves_as_stated(state: State, frame: bytes, earlier: bytes | None) -> bool:
    motions = [motion for motion in state.motions if motion.region] or state.motions
    return bool(motions) and all(motion.holds(frame, earlier) for motion in motions)


def _by_picture(frame: bytes, states: Sequence[State], examples: Examples) -> list[State]:
    """For a frame on which OCR read no state's phrase."""
    alike = examples.likest(frame, states)
    lacking = [s for s in alike if s.phrases and not _may_be_unreadable(frame, s, examples)]
    if not lacking:
        return alike
    if len(alike) == 1 and _same_screen(frame, alike[0], examples):
        return []
    return _by_picture(frame, [s for s in states if s not in lacking], examples)


def _same_screen(frame: bytes, state: State, examples: Examples) -> bool:
    return bool(examples.looks[state].stray(pixels.grid(frame)).mean() < _SAME_SCREEN)


def _may_be_unreadable(frame: bytes, state: State, examples: Examples) -> bool:
    """Whether the state's phrase may be there unread. If it is gone, no likeness is enough."""
    for example in examples.frames[state]:
        found = [line for p in state.phrases if (line := find_phrase(p, examples.lines(example)))]
        if any(_likeness(frame, example, line.box) > _SAME_LETTERING for line in found):
            return True
        if not found and _same_screen(frame, state, examples):
            return True
    return False


def _likeness(a: bytes, b: bytes, region: Edges) -> float:
    """The correlation of two frames' strokes in a region, which fading and tinting leave high."""
    x, y = (np.diff(pixels.grid(f, region)[:, ::2], axis=1).astype(float).ravel() for f in (a, b))
    return float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y) or 1))
