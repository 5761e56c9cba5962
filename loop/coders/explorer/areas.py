"""Chooses the part of the canvas in which a draft looks for a round."""

from functools import lru_cache
from itertools import combinations

import numpy as np

from loop.kit import pixels
from loop.kit.regions import WHOLE, Edges
from loop.tasks.browser import survey
from loop.tasks.browser.probe.rounds import Round, usual_cells
from loop.tasks.browser.probe.screens import idle_of

_SIDES = 4, 6, 9, 14, 20, 30  # in cells
_FOR_SIZE = 0.02  # a cell of side. A larger box allows for a move that goes a little further


@lru_cache(maxsize=4)
def area_of(found: Round) -> Edges:
    if not found.is_full:
        return _telling_box(found)
    usual = usual_cells(found.played) & ~idle_of(found.screen).moving
    board = survey.moving_region([played.seen for played in found.played])
    return board or survey.largest_part(np.asarray(usual), least=0) or WHOLE


def unprompted(found: Round) -> list[tuple[bytes, bytes]]:
    """Pairs of frames that differ only by what the game does by itself."""
    pairs = [(found.screen.frame, frame) for frame in (*found.screen.idle, found.screen.frame)]
    if not found.actions[1:]:
        return pairs + [(played.after, frame) for played in found.played for frame in played.rest]
    # Left and then right leaves things where they would have stayed without either.
    back = [frame for played in found.played[1::2] for frame in (*played.rest, played.after)]
    return [*pairs, *combinations(dict.fromkeys([found.played[0].before, *back]), 2)]


def _telling_box(found: Round) -> Edges:
    """The one that every move changes most, beside what changes there without one."""
    from scipy import ndimage  # slow to import

    moves = np.array(
        [
            np.logical_or.reduce([pixels.differing(r.before, frame) for frame in r.frames[:2]])
            for r in found.played
        ],
        float,
    )
    others = np.array([pixels.differing(*pair) for pair in unprompted(found)], float)

    def best_of(side: int) -> tuple[float, Edges]:
        moved, anyway = (
            ndimage.uniform_filter(masks, (0, side, side), mode="constant")
            for masks in (moves, others)
        )
        margin = moved.min(axis=0) - anyway.max(axis=0)
        row, column = np.unravel_index(margin.argmax(), margin.shape)
        corner = np.array([column, row]) - side // 2
        edges = np.concatenate([corner / pixels.SIZE, (corner + side) / pixels.SIZE])
        return float(margin.max()) * (1 + _FOR_SIZE * side), survey.rounded(edges.tolist())

    return max(map(best_of, _SIDES))[1]
