"""Remembers what OCR found in each tile of a frame, so that only new pixels are searched."""

import io
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..pixels import Mask

Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
_SIDE = 16  # JPEG keeps a change within a block of this size
_LONE, _APART = 1.3, 0.25  # times its height: the width of a lone sign, and the space around it
_MOST_LABELS, _MOST_BLANKS = 2000, 300_000


class Label(NamedTuple):
    box: Box
    text: str | None  # empty for artwork that only looks like words; None until it is read


class Tiles:
    """A frame as a grid of fingerprints, each of a tile's place and its exact brightness."""

    def __init__(self, frame: bytes) -> None:
        image = Image.open(io.BytesIO(frame))
        image.draft("L", None)
        self.size = width, height = image.size
        self.grey = np.asarray(image.convert("L"))
        padded = np.pad(self.grey, ((0, -height % _SIDE), (0, -width % _SIDE)))
        rows, columns = (side // _SIDE for side in padded.shape)
        data, step = padded.reshape(rows, _SIDE, columns, _SIDE).swapaxes(1, 2).tobytes(), _SIDE**2
        prints = [hash((width, height, n, data[n : n + step])) for n in range(0, len(data), step)]
        self.prints = np.array(prints).reshape(rows, columns)

    def under(self, labels: Iterable[Label]) -> Mask:
        mask = np.zeros(self.prints.shape, bool)
        for label in labels:
            mask[cells(label.box)] = True
        return mask


class TileMemory:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blanks: set[int] = set()
        self._labels: deque[tuple[frozenset[int], Label]] = deque(maxlen=_MOST_LABELS)

    def recall(self, tiles: Tiles) -> tuple[list[Label], Mask]:
        """The known labels that are there whole, and the tiles that have yet to be searched.

        Known halves do not make a known label: 1008 is news after 1000 and 2008.
        """
        prints = tiles.prints.ravel().tolist()
        present = set(prints)
        with self._lock:
            fitting = [label for its_prints, label in self._labels if its_prints <= present]
            blank = np.array([n in self._blanks for n in prints]).reshape(tiles.prints.shape)
        return distinct(fitting), ~(blank | tiles.under(fitting))

    def learn(self, tiles: Tiles, searched: Mask, found: Sequence[Label]) -> None:
        with self._lock:
            if len(self._blanks) > _MOST_BLANKS:
                self._blanks.clear()
            self._blanks.update(tiles.prints[searched & ~tiles.under(found)].tolist())
            for label in found:
                prints = tiles.prints[cells(label.box)].ravel().tolist()
                self._labels.append((frozenset(prints), label))


def cells(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = box
    return slice(top // _SIDE, -(-bottom // _SIDE)), slice(left // _SIDE, -(-right // _SIDE))


def area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def distinct(labels: Sequence[Label]) -> list[Label]:
    """Of those in one place, the one that says most: "WIN" is still there when "WIN 10" is."""
    kept: list[Label] = []
    for label in sorted(labels, key=lambda label: -len((label.text or "").replace(" ", ""))):
        if not any(_clash(label.box, other.box) for other in kept):
            kept.append(label)
    return kept


def _clash(a: Box, b: Box) -> bool:
    """Whether two boxes hold the same words. Those of neighbouring lines overlap a little."""
    return 2 * area(_shared(a, b)) > min(area(a), area(b))


def _shared(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def regions(new: Mask, known: Sequence[Label], size: tuple[int, int]) -> list[Box]:
    """Boxes around the new tiles. They take in the labels beside them, which may have grown."""
    from . import masks  # an export that reads nothing has no OpenCV

    beside = masks.largest(new, 1, 3)
    wanted = new.copy()
    for label in known:
        wanted[cells(label.box)] |= beside[cells(label.box)].any()
    wanted = masks.largest(wanted, 3, 3)
    while True:  # until no two boxes overlap
        _, parts = masks.patches(wanted)
        if all(wanted[part].all() for part in parts):
            break
        for part in parts:
            wanted[part] = True
    return [
        (
            x.start * _SIDE,
            y.start * _SIDE,
            min(x.stop * _SIDE, size[0]),
            min(y.stop * _SIDE, size[1]),
        )
        for y, x in parts
    ]


def without_specks(new: Mask, known: Mask, width: float) -> Mask:
    """Without the patches that are narrower than `width`, unless they touch a `known` label."""
    from . import masks

    numbers, parts = masks.patches(new, by_corners=True)
    beside = masks.largest(known, 3, 3)
    wide = [
        number
        for number, part in enumerate(parts, 1)
        if (part[1].stop - part[1].start) * _SIDE > width or beside[part].any()
    ]
    return np.isin(numbers, wide)


def stands_alone(box: Box, others: Iterable[Box]) -> bool:
    """Whether it has room for only a letter or two, and no neighbour to make a phrase with."""
    left, top, right, bottom = box
    gap = round(_APART * (bottom - top))
    around = left - gap, top - gap, right + gap, bottom + gap
    has_neighbour = any(area(_shared(around, other)) and not _clash(box, other) for other in others)
    return right - left < _LONE * (bottom - top) and not has_neighbour
