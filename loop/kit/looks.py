"""What a state looks like, learnt from its example frames: which cells hold, and its colours."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import ndimage

from .pixels import Grid, Mask, unlike

_SHADE = 16  # colours are counted in steps of this
_BRIDGE = 9  # cells; random content agrees by chance in patches narrower than this


def solid(mask: Mask) -> Mask:
    """Without specks and hairlines, which come from resampling and glitter."""
    return np.asarray(ndimage.binary_opening(mask, np.ones((2, 2), bool)))


class Look:
    def __init__(self, grids: Sequence[Grid]) -> None:
        self.grids = np.stack(grids)
        varies = unlike(self.grids.max(axis=0), self.grids.min(axis=0))
        closed = ndimage.minimum_filter(ndimage.maximum_filter(solid(varies), _BRIDGE), _BRIDGE)
        self.steady: Mask = ~(ndimage.maximum_filter(closed, 3) | varies)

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
        rests = (Look(list(np.delete(self.grids, n, 0))) for n in range(len(self.grids)))
        strays = [rest.stray(grid).sum() for rest, grid in zip(rests, self.grids, strict=True)]
        return float(np.median(strays))

    @cached_property
    def _palette(self) -> Mask:
        counts = np.zeros((256 // _SHADE,) * 3, int)
        np.add.at(counts, tuple((self.grids // _SHADE).reshape(-1, 3).T), 1)
        return np.asarray(ndimage.maximum_filter(counts > len(self.grids), 3))
