"""Rectangles in fractions of the canvas."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

Edges = tuple[float, float, float, float]
WHOLE: Edges = (0, 0, 1, 1)


def edges(region: Sequence[float]) -> Edges:
    if len(region) == 4:
        left, top, right, bottom = region
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise ValueError(
        f"a region is [left, top, right, bottom] in fractions from 0 to 1, not {list(region)}"
    )


def contains(region: Edges, x: float, y: float) -> bool:
    return region[0] <= x <= region[2] and region[1] <= y <= region[3]


Region = Annotated[Edges, AfterValidator(edges)]
