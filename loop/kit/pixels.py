"""Compares frames. A frame is JPEG or PNG bytes; it is compared as a small grid of colours."""

import io
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .regions import WHOLE, Edges

Grid = NDArray[np.int16]
Mask = NDArray[np.bool_]
_Whole = TypeVar("_Whole", np.int16, np.uint8)
SIZE = (160, 90)
_STRAIGHT = 0.8  # of a row or a column
_NOISE = 24  # of 255; JPEG ringing stays below it at this size


def picture(frame: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(frame))
    image.load()
    return image if image.mode == "RGB" else image.convert("RGB")


def jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def crop(image: Image.Image, region: Edges) -> Image.Image:
    left, top = int(region[0] * image.width), int(region[1] * image.height)
    right, bottom = round(region[2] * image.width), round(region[3] * image.height)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def grid(frame: bytes, region: Edges = WHOLE, grain: int = 1) -> Grid:
    """However small the region, it shows no detail that is finer than `grain` pixels."""
    return _grid(frame, region, grain)  # the cache would tell a default from the same value given


@lru_cache(maxsize=64)
def _grid(frame: bytes, region: Edges, grain: int) -> Grid:
    image = Image.open(io.BytesIO(frame))
    if region == WHOLE:  # a JPEG decodes several times as fast at half its size
        image.draft("RGB", (3 * SIZE[0], 3 * SIZE[1]))
    part = crop(image.convert("RGB"), region)
    width, height = np.clip(np.array(part.size) // grain, 1, SIZE).tolist()
    cells = part.resize((width, height), Image.Resampling.BOX)
    return np.asarray(cells.resize(SIZE, Image.Resampling.BOX), np.int16)


def peak(colours: NDArray[_Whole]) -> NDArray[_Whole]:
    """The largest channel. Several times as fast as `max` along so short an axis."""
    return np.asarray(np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2]))


def unlike(a: Grid, b: Grid) -> Mask:
    return peak(np.abs(a - b)) > _NOISE


def differing(a: bytes, b: bytes, region: Edges = WHOLE, grain: int = 1) -> Mask:
    return unlike(grid(a, region, grain), grid(b, region, grain))


def difference(a: bytes, b: bytes, region: Edges = WHOLE) -> float:
    """The share of the region that differs, from 0 to 1."""
    return float(differing(a, b, region).mean())


def detail(frame: bytes, region: Edges = WHOLE) -> float:
    """The share of the region that is edges, without the straight lines of frames and dividers."""
    cells = grid(frame, region)
    across, down = unlike(cells[2:, 2:], cells[2:, :-2]), unlike(cells[2:, 2:], cells[:-2, 2:])
    across &= across.mean(axis=0) < _STRAIGHT
    down &= down.mean(axis=1, keepdims=True) < _STRAIGHT
    return float((across | down).mean())


def emptied(before: bytes, after: bytes, region: Edges = WHOLE) -> bool:
    return detail(after, region) < detail(before, region) / 2


def is_blank(frame: bytes) -> bool:
    cells = grid(frame)[4:-4, 4:-4]  # without a border
    return bool(np.ptp(cells, axis=(0, 1)).max() <= _NOISE // 3)
