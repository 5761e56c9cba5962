"""Decides between two states by the cells in which their examples differ."""

import math

import numpy as np
from scipy import ndimage

from .looks import Look, solid, unlike
from .pixels import Grid, Mask

_FEWEST = 12  # cells; fewer may be a digit of a score
_MAJORITY = 0.6
_CLEAN = 0.8


class Duel:
    def __init__(self, a: Look, b: Look, elsewhere: Mask) -> None:
        """`elsewhere` has the cells that vary in any state."""
        self._a, self._b = a, b
        apart = np.logical_and.reduce([a.new(grid) for grid in b.grids]) & a.steady & b.steady
        # A lone example cannot show what is random in it, but other states' examples can.
        self._lone = min(len(a.grids), len(b.grids)) == 1
        if self._lone and solid(apart & ~elsewhere).sum() >= _FEWEST:
            apart &= ~elsewhere
        self._telling = solid(apart)
        self._patches, self._count = ndimage.label(self._telling)
        self._tight, self._loose = sorted((a, b), key=lambda look: -int(look.steady.sum()))
        if _is_bare(self._loose, self._tight):
            self._tight, self._loose = self._loose, self._tight
        self._bare = _is_bare(self._tight, self._loose)
        self._reach = [int(self._tight.stray(grid).sum()) for grid in self._loose.grids]

    def survivors(self, grid: Grid) -> tuple[Look, ...]:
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

    def _by_vote(self, grid: Grid) -> tuple[Look, ...]:
        a, b = (~look.new(grid) for look in (self._a, self._b))
        sizes, for_a, for_b = (
            np.bincount(self._patches[cells], minlength=self._count + 1)[1:]
            for cells in (self._telling, a & ~b, b & ~a)
        )
        # A control matches one side throughout. Random content that slipped the mask is patchy.
        clean_a, clean_b = (sizes[votes >= _CLEAN * sizes].sum() for votes in (for_a, for_b))
        for look, votes, clean, rival in (
            (self._a, for_a, clean_a, clean_b),
            (self._b, for_b, clean_b, clean_a),
        ):
            if clean >= max(_FEWEST, 3 * rival) or votes.sum() >= _MAJORITY * sizes.sum():
                return (look,)
        neither = (for_a + for_b).sum() < sizes.sum() / 4
        return () if neither and not self._lone else (self._a, self._b)

    def _by_distance(self, grid: Grid) -> tuple[Look, ...]:
        """For a state that is the other plus something, somewhere."""
        slack = max(self._tight.slack, _FEWEST / 2)
        beyond = [cells for cells in self._reach if cells > 2 * slack]
        if 2 * len(beyond) <= len(self._reach):
            return self._a, self._b
        limit = min(math.sqrt(slack * min(beyond)), 4 * slack)
        return (self._tight if self._tight.stray(grid).sum() <= limit else self._loose,)


def _is_bare(bare: Look, full: Look) -> bool:
    """Whether each example of `full` is `bare` with things of other colours on it."""
    for grid in full.grids:
        added = solid(unlike(bare.grids[0], grid) & bare.steady)
        if (bare.foreign(grid) & added).sum() < max(_FEWEST, added.sum() / 2):
            return False
    return bool(solid(full.foreign(bare.grids[0])).sum() < _FEWEST)
