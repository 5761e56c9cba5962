"""Compares frames. A frame is JPEG or PNG bytes; it is compared as a small grid of colours."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .regions import WHOLE, Edges

Grid = NDArray[np.int16]
Mask = NDArray[np.bool_]
SIZE = (160, 90)
_NOISE = 24  # of 255; JPEG ringing stays below it at this size


def picture(frame: bytes) -> Image.Image:
    return Image.open(io.BytesIO(frame)).convert("RGB")


def jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def crop(image: Image.Image, region: Edges) -> Image.Image:
    left, top = int(region[0] * image.width), int(region[1] * image.height)
    right, bottom = round(region[2] * image.width), round(region[3] * image.height)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


@lru_cache(maxsize=64)
def grid(frame: bytes, region: Edges = WHOLE) -> Grid:
    return np.asarray(crop(picture(frame), region).resize(SIZE, Image.Resampling.BOX), np.int16)


def differing(a: bytes, b: bytes, region: Edges = WHOLE) -> Mask:
    return np.asarray(np.abs(grid(a, region) - grid(b, region)).max(axis=2) > _NOISE)


def difference(a: bytes, b: bytes, region: Edges = WHOLE) -> float:
    """The share of the region that differs, from 0 to 1."""
    return float(differing(a, b, region).mean())


class Idle:
    """What a screen does when left alone, so that its animation is not taken for a response."""

    def __init__(self, frames: Sequence[bytes], region: Edges = WHOLE) -> None:
        self._last, self._region = frames[-1], region
        changes = [differing(self._last, frame, region) for frame in frames]
        self._moving = np.logical_or.reduce(changes)
        # Things that drift leave the masked area, so a response must also outdo the drift.
        self._floor = min(0.15, max(0.005, *(float(change.mean()) for change in changes)))

    def broken_by(self, frame: bytes) -> bool:
        fresh = differing(self._last, frame, self._region) & ~self._moving
        return float(fresh.mean()) > self._floor
