"""Finds what a dialog does to a picture: a new rectangle, or a veil over everything."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .looks import Look
from .pixels import Grid, Mask
from .regions import Edges

_STEP = 14  # of 255, across an edge
_CANDIDATES = 12  # lines tried in each direction
_NARROWEST, _LOWEST = 0.2, 0.1  # of the canvas
_STRAIGHT = 0.7  # the share of a side that must be an edge
_CHANGED = 0.5
_CALM = 0.35  # lettering and buttons take the rest
_VEILED = 0.6


def veiled(grid: Grid, look: Look) -> bool:
    """Whether most of what holds steady is darker, or paler, than in every example."""
    now, before = grid.mean(axis=2), look.grids.mean(axis=3)
    for room, left in ((before.min(axis=0), now), (255 - before.max(axis=0), 255 - now)):
        telling = look.steady & (room > 24)
        if telling.mean() > 0.1 and (left < 0.8 * room)[telling].mean() > _VEILED:
            return True
    return False


def new_panels(grid: Grid, look: Look) -> list[Edges]:
    """Calm rectangles whose outline and inside no example has, the largest first."""
    height, width = grid.shape[:2]
    upright, level = _edges(grid), _edges(grid.swapaxes(0, 1))
    old_upright = np.logical_and.reduce([_edges(old) for old in look.grids])
    old_level = np.logical_and.reduce([_edges(old.swapaxes(0, 1)) for old in look.grids])
    columns = _spans(upright & ~old_upright, _NARROWEST)
    rows = _spans(level & ~old_level, _LOWEST)
    if not len(columns) or not len(rows):
        return []
    left, right = np.repeat(columns, len(rows), axis=0).T
    top, bottom = np.tile(rows, (len(columns), 1)).T

    def sides(upright: Mask, level: Mask) -> NDArray[np.float64]:
        return np.array(
            [_along(upright, x, top, bottom) for x in (left, right)]
            + [_along(level, y, left, right) for y in (top, bottom)]
        )

    # A banner runs from one side of the canvas to the other.
    banner = (left == 0) & (right == width - 1)
    drawn, old = sides(upright, level), sides(old_upright, old_level)
    drawn[:2, banner] = 1
    outlined = (drawn.min(axis=0) >= _STRAIGHT) & ((old < _STRAIGHT).sum(axis=0) >= 3)
    changed = np.asarray(np.abs(look.grids - grid).max(axis=-1) > _STEP).all(axis=0)
    calm = ~(upright | level.T)
    found = []
    for x1, y1, x2, y2 in np.stack([left, top, right, bottom], axis=1)[outlined].tolist():
        inside = np.s_[y1 + 2 : y2 - 1, x1 + 2 : x2 - 1]
        if changed[inside].mean() >= _CHANGED and calm[inside].mean() >= _CALM:
            found.append((x1 / width, y1 / height, (x2 + 1) / width, (y2 + 1) / height))
    return sorted(found, key=area, reverse=True)


def area(region: Edges) -> float:
    return (region[2] - region[0]) * (region[3] - region[1])


def _edges(grid: Grid) -> Mask:
    """The cells at or beside a step in colour from left to right."""
    steps = np.abs(np.diff(grid, axis=1, append=grid[:, -1:])).max(axis=2) > _STEP
    return np.asarray(steps | np.roll(steps, 1, axis=1))


def _spans(edges: Mask, least: float) -> NDArray[np.int_]:
    """Pairs of the columns that hold the longest straight edges."""
    size = edges.shape[1]
    scores = ndimage.binary_opening(edges, np.ones((7, 1), bool)).sum(axis=0)
    lines = {0, size - 1}
    for _ in range(_CANDIDATES):
        if scores[best := int(scores.argmax())]:
            lines.add(best)
            scores[max(0, best - 1) : best + 2] = 0
    return np.array([(a, b) for a, b in combinations(sorted(lines), 2) if b - a >= least * size])


def _along(
    edges: Mask, column: NDArray[np.int_], start: NDArray[np.int_], stop: NDArray[np.int_]
) -> NDArray[np.float64]:
    """The share of each side that is an edge, apart from corners that may be rounded."""
    sums, corner = edges.cumsum(axis=0), (stop - start) // 10
    start, stop = start + corner, stop - corner
    return np.asarray((sums[stop, column] - sums[start, column]) / (stop - start))
