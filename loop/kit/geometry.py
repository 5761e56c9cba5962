"""Where a canvas lies on the screen, through frames, scrolling and CSS transforms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from playwright.sync_api import ElementHandle, Frame

_MEASURE = Path(__file__).with_name("geometry.js").read_text()
_Numbers = NDArray[np.float64]
_UNIT = np.array([0.0, 0.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Lengths are CSS pixels of the top page, from the corner of what is on screen."""

    matrix: _Numbers  # takes fractions of the canvas to the screen
    window: _Numbers  # left, top, right and bottom of the part of the screen that can show it
    screen_width: float
    visible: bool
    own: _Numbers  # like `matrix`, but to the viewport of its own frame

    @property
    def size(self) -> tuple[float, float]:
        """Along the canvas's own sides, which may be turned."""
        width, height = np.hypot(*self.matrix[:2, :2])
        return float(width), float(height)

    @property
    def is_turned(self) -> bool:
        return not np.allclose(self.matrix[:2, :2], np.diag(self.size), atol=1)

    @property
    def bounds(self) -> _Numbers:
        return _bounds(self.matrix, _UNIT)

    def point(self, x: float, y: float) -> tuple[float, float]:
        # The edge itself belongs to whatever is beside the canvas.
        margin = 0.5 / np.maximum(self.size, 1)
        left, top, _ = self.matrix @ [*np.clip([x, y], margin, 1 - 2 * margin), 1]
        return float(left), float(top)

    def shows(self, x: float, y: float) -> bool:
        point = np.array(self.point(x, y))
        return bool((self.window[:2] <= point).all() and (point < self.window[2:]).all())

    @property
    def in_view(self) -> bool:
        spare = (self.bounds - self.window) * [1, 1, -1, -1]
        return bool(spare.min() >= -1)


def measure(frame: Frame, element: ElementHandle, named: bool = False) -> Geometry:
    """A canvas that is `named` may be transparent, as a layer that only takes input is."""
    facts = element.evaluate(_MEASURE, named)
    matrix, window, visible = np.array(facts["matrix"]), np.array(facts["window"]), facts["visible"]
    own = matrix
    while frame.parent_frame:
        facts = frame.frame_element().evaluate(_MEASURE, named)
        (width, height), (left, top) = np.maximum(facts["size"], 1), facts["inset"]
        inside = [[1 / width, 0, left / width], [0, 1 / height, top / height], [0, 0, 1]]
        outwards = np.array(facts["matrix"]) @ inside
        matrix, window = outwards @ matrix, _overlap(_bounds(outwards, window), facts["window"])
        frame, visible = frame.parent_frame, visible and facts["visible"]
    # On a phone, the screen can be moved about over the page's viewport.
    left, top = facts["origin"]
    shift = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]], float)
    return Geometry(shift @ matrix, _bounds(shift, window), facts["span"], visible, own)


def _bounds(matrix: _Numbers, edges: _Numbers) -> _Numbers:
    corners = (matrix @ [edges[[0, 2, 0, 2]], edges[[1, 1, 3, 3]], np.ones(4)])[:2]
    return np.concatenate([corners.min(axis=1), corners.max(axis=1)])


def _overlap(a: _Numbers, b: _Numbers) -> _Numbers:
    return np.concatenate([np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])])
