"""Whether a control has left its place on the canvas, and where it is now."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from loop.kit import pixels
from loop.kit.regions import Edges, contains
from loop.kit.vision.ocr import Line, fold

Point = tuple[float, float]
_HEIGHT = 270  # pixels, at which a control is looked for
_NEAR, _WHOLE_CONTROL = 0.03, 0.08  # of the canvas, on each side of a point
_CHANGED = 0.25  # of the pixels near a point. A glow or a passing sparkle changes fewer
_ALIKE = 0.6  # of a control's pixels


def has_changed_at(point: Point, before: bytes, now: bytes) -> bool:
    return pixels.difference(before, now, _around(point, _NEAR)) > _CHANGED


def has_appeared_at(point: Point, before: bytes, now: bytes) -> bool:
    """A control that moved by less than its size has changed only at its edges."""
    return pixels.difference(before, now, _around(point, _WHOLE_CONTROL)) > _CHANGED / 3


def moved_by_look(point: Point, before: bytes, now: bytes) -> Point | None:
    """The control is what has gone from around the point. The scenery behind it has stayed."""
    width, height = pixels.picture(before).size
    size = round(_HEIGHT * width / height), _HEIGHT
    reach = round(_WHOLE_CONTROL * _HEIGHT)
    old, new = (_padded(frame, size, reach) for frame in (before, now))

    def patch(image: pixels.Grid, x: int, y: int) -> pixels.Grid:
        return image[y : y + 2 * reach + 1, x : x + 2 * reach + 1]

    x, y = (round(share * (side - 1)) for share, side in zip(point, size, strict=True))
    control = patch(old, x, y)
    gone = pixels.unlike(control, patch(new, x, y))
    if not gone.any():
        return None
    scene, wanted, mask = (part.astype(np.float32) for part in (new, control, gone))
    errors = cv2.matchTemplate(scene, wanted, cv2.TM_SQDIFF, mask=mask)
    y, x = divmod(int(errors.argmin()), errors.shape[1])
    # A control lands between pixels, so its edges are never quite the same.
    is_there = (pixels.peak(np.abs(control - patch(new, x, y))) < 48)[gone].mean() > _ALIKE
    return (round(x / (size[0] - 1), 3), round(y / (size[1] - 1), 3)) if is_there else None


def moved_by_label(point: Point, before: Sequence[Line], now: Sequence[Line]) -> Point | None:
    """For a control that has another look too."""
    labels = {fold(line.text) for line in before if contains(_grown(line.box, _NEAR), *point)}
    found = [line for line in now if fold(line.text) in labels - {""}]
    return centre(found[0].box) if len(found) == 1 else None


def centre(box: Edges) -> Point:
    return round((box[0] + box[2]) / 2, 3), round((box[1] + box[3]) / 2, 3)


def overlap(a: Edges, b: Edges) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _padded(frame: bytes, size: tuple[int, int], margin: int) -> pixels.Grid:
    small = np.asarray(pixels.picture(frame).resize(size, Image.Resampling.BOX), np.int16)
    return np.pad(small, ((margin, margin), (margin, margin), (0, 0)), "edge")


def _around(point: Point, reach: float) -> Edges:
    return _grown((*point, *point), reach)


def _grown(box: Edges, by: float) -> Edges:
    return max(0, box[0] - by), max(0, box[1] - by), min(1, box[2] + by), min(1, box[3] + by)
