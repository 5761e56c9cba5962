"""Finds what a dialog does to a picture: a new rectangle, or a veil over everything."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..pixels import SIZE, Grid, Mask, peak
from ..regions import Edges
from . import masks
from .examples import Appearance

_STEP = 14  # of 255, across an edge
_CANDIDATES = 12  # lines tried in each direction
_NARROWEST, _LOWEST = 0.2, 0.1  # of the canvas
_STRAIGHT = 0.75  # the share of an outline that must be an edge; half of every side must
_FLAT = 4  # of 255, between neighbours in one fill
_CHANGED = 0.5
_LARGEST_TILE = 0.15
_CALM = 0.35  # lettering and buttons take the rest
_VEILED = 0.6


def veiled(grid: Grid, look: Appearance) -> bool:
    """Whether most of what holds steady is darker, or paler, than in every example."""
    now, before = grid.mean(axis=2), look.grids.mean(axis=3)
    for room, left in ((before.min(axis=0), now), (255 - before.max(axis=0), 255 - now)):
        telling = look.steady & (room > 24)
        if telling.mean() > 0.1 and (left < 0.8 * room)[telling].mean() > _VEILED:
            return True
    return False


def out_of_place(grid: Grid, look: Appearance, panel: Edges) -> bool:
    """Whether a panel shades what is under it, or has far more of its colours than any example."""
    left, top, right, bottom = _cells(panel)
    inside = grid[top:bottom, left:right]
    before = look.grids[:, top:bottom, left:right].mean(axis=3).min(axis=0)
    if (inside.mean(axis=2) < 0.6 * before).mean() > 0.75:
        return True
    usual = np.max([_commonness(inside, old) for old in look.grids], axis=0)
    return bool((_commonness(inside, inside) > 3 * usual).mean() > 0.5)


def new_panels(grid: Grid, look: Appearance) -> list[Edges]:
    """Calm rectangles that no example has."""
    filled = [panel for panel in _filled(grid, look) if not _is_tile(panel, look)]
    return filled + _outlined(grid, look)


def area(region: Edges) -> float:
    return (region[2] - region[0]) * (region[3] - region[1])


def _cells(panel: Edges) -> list[int]:
    return [round(edge * size) for edge, size in zip(panel, SIZE * 2, strict=True)]


def _is_tile(panel: Edges, look: Appearance) -> bool:
    """Whether it only refills a small outline that an example has: a card, or a reel's symbol."""
    left, top, right, bottom = _cells(panel)

    def framed(grid: Grid, start: int, stop: int, *lines: int) -> bool:
        edges = _edges(grid)[start:stop]
        return all(edges[:, max(0, n - 2) : n + 2].any(axis=1).mean() > _STRAIGHT for n in lines)

    return area(panel) < _LARGEST_TILE and any(
        framed(old, top, bottom, left, right)
        and framed(old.swapaxes(0, 1), left, right, top, bottom)
        for old in look.grids
    )


def _commonness(cells: Grid, among: Grid) -> NDArray[np.int_]:
    """For each cell, how many of `among` have about its colour."""
    counts = np.zeros((32, 32, 32), int)
    np.add.at(counts, tuple((among // 8).reshape(-1, 3).T), 1)
    return np.asarray(masks.with_neighbours(counts)[tuple(np.moveaxis(cells // 8, -1, 0))])


def _filled(grid: Grid, look: Appearance) -> list[Edges]:
    """Found by an even fill, when the outline is faint or lies along the game's own lines."""
    height, width = grid.shape[:2]
    spread = masks.largest(grid, 2, 2) - masks.smallest(grid, 2, 2)
    fills, boxes = masks.patches(peak(spread) <= _FLAT)
    found = []
    for number, (rows, columns) in enumerate(boxes, 1):
        box = (columns.start / width, rows.start / height, columns.stop / width, rows.stop / height)
        if box[2] - box[0] < _NARROWEST or box[3] - box[1] < _LOWEST:
            continue
        fill = fills[rows, columns] == number
        changed = peak(np.abs(look.grids[:, rows, columns] - grid[rows, columns])) > 2 * _FLAT
        rim = min(side.mean() for side in (fill[1], fill[-2], fill[:, 1], fill[:, -2]))
        if rim >= _STRAIGHT and changed[:, fill].mean(axis=1).min() >= _CHANGED:
            found.append(box)
    return found


def _outlined(grid: Grid, look: Appearance) -> list[Edges]:
    """Found by four straight sides, when the panel is translucent or patterned."""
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
    drawn[:2, banner], old[:2, banner] = 1, 0
    outlined = (drawn.min(axis=0) >= 0.5) & (drawn.mean(axis=0) >= _STRAIGHT)
    outlined &= (old < _STRAIGHT).sum(axis=0) >= 3
    changed = np.asarray(_apart(look.grids, grid).all(axis=0))
    calm = ~(upright | level.T)
    found = []
    for x1, y1, x2, y2 in np.stack([left, top, right, bottom], axis=1)[outlined].tolist():
        inside = np.s_[y1 + 2 : y2 - 1, x1 + 2 : x2 - 1]
        if changed[inside].mean() >= _CHANGED and calm[inside].mean() >= _CALM:
            found.append((x1 / width, y1 / height, (x2 + 1) / width, (y2 + 1) / height))
    return sorted(found, key=area, reverse=True)[:_CANDIDATES]


def _apart(a: Grid, b: Grid) -> Mask:
    # A dark panel on a dark game makes only a small step.
    return np.asarray(peak(np.abs(a - b)) > np.minimum(_STEP, 4 + peak(b) // 8))


def _edges(grid: Grid) -> Mask:
    """The cells at or beside a step in colour from left to right."""
    steps = np.pad(_apart(grid[:, 1:], grid[:, :-1]), ((0, 0), (0, 1)))
    return np.asarray(steps | np.roll(steps, 1, axis=1))


def _spans(edges: Mask, least: float) -> NDArray[np.int_]:
    """Pairs of the columns that hold the longest straight edges."""
    size = edges.shape[1]
    scores = masks.holding(edges, 7, 1).sum(axis=0)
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
