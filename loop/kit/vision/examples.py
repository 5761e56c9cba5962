"""What the reader learns from one prompt's example frames, each part when it is first needed."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from .. import pixels
from .appearance import Appearance, TieBreak
from .ocr import Line, Ocr
from .prompt import Prompt, State

_STRANGE = 0.6  # a frame that strays this much from a state is another screen altogether
_ALONE = 0.15  # with one pictured state, nothing says which regions matter


class Examples:
    """Thread-safe: at worst two threads work out the same thing."""

    def __init__(self, prompt: Prompt, ocr: Ocr) -> None:
        self.prompt, self._ocr = prompt, ocr
        self.frames = {
            state: [prompt.frames[link] for link in state.frames if link in prompt.frames]
            for state in prompt.states
        }
        self.looks = {
            state: Appearance([pixels.grid(frame) for frame in frames])
            for state, frames in self.frames.items()
            if frames
        }
        self._varies = ~np.logical_and.reduce([look.steady for look in self.looks.values()])
        self._duels: dict[frozenset[State], TieBreak] = {}
        self._lines: dict[bytes, Sequence[Line]] = {}

    def lines(self, example: bytes) -> Sequence[Line]:
        if example not in self._lines:
            self._lines[example] = self._ocr.read(example)
        return self._lines[example]

    def likest(self, frame: bytes, states: Sequence[State]) -> list[State]:
        """Those of the states that the frame is close to and that lose no duel among them."""
        grid = pixels.grid(frame)
        limit = _STRANGE if len(self.looks) > 1 else _ALONE
        close = [s for s in states if s in self.looks and self.looks[s].stray(grid).mean() < limit]
        losers = set()
        for pair in combinations(close, 2):
            survivors = self._tie_break(*pair).survivors(grid)
            losers |= {state for state in pair if self.looks[state] not in survivors}
        return [state for state in close if state not in losers]

    def _tie_break(self, a: State, b: State) -> TieBreak:
        if (key := frozenset((a, b))) not in self._duels:
            self._duels[key] = TieBreak(self.looks[a], self.looks[b], self._varies)
        return self._duels[key]
