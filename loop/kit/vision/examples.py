"""What the reader learns from a prompt's example frames: how states look, and how they differ."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from .. import pixels
from ..pixels import Grid, Mask, unlike
from . import masks
from .ocr import Line, Ocr
from .prompt import Prompt, State

_SHADE = 16  # colours are counted in steps of this
_BRIDGE = 9  # cells; random content agrees by chance in patches narrower than this


def solid(mask: Mask) -> Mask:
    """Without specks and hairlines, which come from resampling and glitter."""
    return masks.holding(mask, 2, 2)


class Appearance:
    def __init__(self, grids: Sequence[Grid]) -> None:
        self.grids = np.stack(grids)
        varies = unlike(self.grids.max(axis=0), self.grids.min(axis=0))
        closed = masks.smallest(masks.largest(solid(varies), _BRIDGE, _BRIDGE), _BRIDGE, _BRIDGE)
        self.steady: Mask = ~(masks.largest(closed, 3, 3) | varies)

    def new(self, grid: Grid) -> Mask:
        """The cells that are as in none of the examples."""
        return np.asarray(unlike(self.grids, grid).all(axis=0))

    def stray(self, grid: Grid) -> Mask:
        """The new cells where the examples agree."""
        return solid(self.new(grid) & self.steady)

    def foreign(self, grid: Grid) -> Mask:
        """The cells of a colour that the examples have nowhere."""
        return np.asarray(~self._palette[tuple(np.moveaxis(grid // _SHADE, -1, 0))])

    @cached_property
    def slack(self) -> float:
        """How many cells an example strays from the others, and so a fresh frame may."""
        if len(self.grids) < 2:
            return 0
        rests = (Appearance(list(np.delete(self.grids, n, 0))) for n in range(len(self.grids)))
        strays = [rest.stray(grid).sum() for rest, grid in zip(rests, self.grids, strict=True)]
        return float(np.median(strays))

    @cached_property
    def _palette(self) -> Mask:
        counts = np.zeros((256 // _SHADE,) * 3, int)
        np.add.at(counts, tuple((self.grids // _SHADE).reshape(-1, 3).T), 1)
        return masks.with_neighbours((counts > len(self.grids)).astype(int)) > 0


_FEWEST = 12  # cells; fewer may be a digit of a score
_NEAR = 21  # cells
_DISTRUST = 10
_MARGIN = 2
_LONE_MATCH = 0.7


class TieBreak:
    def __init__(self, a: Appearance, b: Appearance, elsewhere: Mask) -> None:
        """`elsewhere` has the cells that vary in any state."""
        self._a, self._b = a, b
        apart = np.logical_and.reduce([a.new(grid) for grid in b.grids]) & a.steady & b.steady
        # A lone example cannot show what is random in it, but other states' examples can.
        self._lone = min(len(a.grids), len(b.grids)) == 1
        if self._lone and solid(apart & ~elsewhere).sum() >= _FEWEST:
            apart &= ~elsewhere
        self._telling = solid(apart)
        self._tight, self._loose = sorted((a, b), key=lambda look: -int(look.steady.sum()))
        if _is_bare(self._loose, self._tight):
            self._tight, self._loose = self._loose, self._tight
        self._bare = _is_bare(self._tight, self._loose)
        self._reach = [int(self._tight.stray(grid).sum()) for grid in self._loose.grids]

    def survivors(self, grid: Grid) -> tuple[Appearance, ...]:
        """The winner; both when the frame cannot part them; none when it is neither."""
        if self._telling.sum() < _FEWEST:
            return self._by_distance(grid)
        voted = self._by_vote(grid)
        # The examples may agree by chance on where the added thing is.
        if self._bare and self._loose not in voted and self._tight.steady.all():
            added = self._tight.foreign(grid) & self._tight.stray(grid) & ~self._telling
            if added.sum() >= max(_FEWEST, min(self._reach) / 10):
                return (self._loose,) if len(self._tight.grids) > 1 else (self._a, self._b)
        return voted

    def _by_vote(self, grid: Grid) -> tuple[Appearance, ...]:
        a, b = (~look.new(grid) for look in (self._a, self._b))
        # Random content slips the mask where examples agree by chance, but more of it is near.
        chaos = ~(self._a.steady & self._b.steady & (a | b))
        weight = (1 - masks.share_nearby(chaos, _NEAR)) ** _DISTRUST
        total = weight[self._telling].sum()
        for_a, for_b = (weight[self._telling & cells].sum() for cells in (a & ~b, b & ~a))
        if for_a + for_b < total / 4:
            return (self._a, self._b) if self._lone else ()
        if max(for_a, for_b) < max(_MARGIN * min(for_a, for_b), total / 2):
            return self._a, self._b
        winner, matched = (self._a, a) if for_a > for_b else (self._b, b)
        if self._lone and matched[self._telling].mean() < _LONE_MATCH:
            return self._a, self._b
        return (winner,)

    def _by_distance(self, grid: Grid) -> tuple[Appearance, ...]:
        """For a state that is the other plus something, somewhere."""
        slack = max(self._tight.slack, _FEWEST / 2)
        beyond = [cells for cells in self._reach if cells > 2 * slack]
        if 2 * len(beyond) <= len(self._reach):
            return self._a, self._b
        limit = min(math.sqrt(slack * min(beyond)), 4 * slack)
        return (self._tight if self._tight.stray(grid).sum() <= limit else self._loose,)


def _is_bare(bare: Appearance, full: Appearance) -> bool:
    """Whether each example of `full` is `bare` with things of other colours on it."""
    for grid in full.grids:
        added = solid(unlike(bare.grids[0], grid) & bare.steady)
        if (bare.foreign(grid) & added).sum() < max(_FEWEST, added.sum() / 2):
            return False
    return bool(solid(full.foreign(bare.grids[0])).sum() < _FEWEST)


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
