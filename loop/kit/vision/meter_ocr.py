"""Reads a small picture of a meter, where every digit and mark must be right."""

import io
import re
from collections import deque
from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .. import pixels
from ..numbers import DecimalMark, parse_number
from ..regions import Edges
from .ocr import Ocr

_Box = tuple[int, int, int, int]
_HEIGHT, _WIDEST, _MARGIN = 96, 576, 16  # pixels, of the picture in which lines are looked for
REST_SECONDS = 0.4  # a meter that has shown one number for so long has stopped counting
_SURE = 0.6
_LEAST_CONTRAST, _LEAST_GLYPH, _MOST_GLYPHS = 30, 10, 4
_UNCHANGED = 16  # of 255: JPEG's noise stays below it
_LONE_DIGITS = str.maketrans("Oo\u3007Il", "00011")


class MeterReader:
    """Turns regions of frames into numbers, and asks OCR only about pixels that are new."""

    def __init__(self, read: Callable[[bytes], str]) -> None:
        self._read = read
        self._known: deque[tuple[NDArray[np.int16], str]] = deque(maxlen=64)

    def number(self, frame: Image.Image, region: Edges, mark: DecimalMark | None) -> Decimal:
        """Raises ValueError, with what was read, unless the region holds one sure number."""
        part = pixels.crop(frame, region)
        colours = np.asarray(part, np.int16)
        for known, text in reversed(self._known):
            if known.shape == colours.shape and np.abs(known - colours).max() < _UNCHANGED:
                return parse_number(text, mark)
        part.save(png := io.BytesIO(), "PNG")
        self._known.append((colours, text := self._read(png.getvalue())))
        return parse_number(text, mark)


def read_meter(ocr: Ocr, picture: bytes) -> str:
    """Its lines of text. Unlike `Ocr.read`, it finds a lone digit."""
    engine, image = ocr.load(), pixels.picture(picture)
    scale = min(max(1, _HEIGHT / image.height), _WIDEST / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    colours = np.asarray(image.resize(size, Image.Resampling.BICUBIC))
    lines = {box: _recognise(engine, colours, box) for box in _detect(engine, colours)}
    words = {box: text for box, text in lines.items() if len(text) > 1}
    if any(re.search(r"\d", text) for text in words.values()):
        return "\n".join(words.values())
    # The detector often misses a digit that stands alone, and the recogniser takes it for a letter.
    lone = (_lone_digit(engine, colours, box) for box in _lone_glyphs(colours, words))
    return "\n".join([*words.values(), *filter(None, lone)])


def _detect(engine: Any, colours: NDArray[np.uint8]) -> list[_Box]:
    height, width = colours.shape[:2]
    # It misses text that fills a tight crop, and would stretch each side to a multiple of 32.
    margins = [(_MARGIN, _MARGIN + -side % 32) for side in (height, width)]
    corners = engine.text_det(np.pad(colours, (*margins, (0, 0)), "edge")[:, :, ::-1]).boxes
    boxes = []
    for points in () if corners is None else corners:
        inside = np.clip(np.asarray(points) - _MARGIN, 0, (width, height)).astype(int)
        (left, top), (right, bottom) = inside.min(axis=0).tolist(), inside.max(axis=0).tolist()
        if right - left > 3 and bottom - top > 3:
            boxes.append((left, top, right, bottom))
    return boxes


def _recognise(engine: Any, colours: NDArray[np.uint8], box: _Box, times: int = 1) -> str:
    from rapidocr.ch_ppocr_rec import TextRecInput

    left, top, right, bottom = box
    line = np.tile(colours[max(0, top) : bottom, max(0, left) : right, ::-1], (1, times, 1))
    result = engine.text_rec(TextRecInput(line))
    return str(result.txts[0]).strip() if result.scores[0] >= _SURE else ""


def _lone_glyphs(colours: NDArray[np.uint8], words: Collection[_Box]) -> list[_Box]:
    """Blots of ink in the shape of a digit, which are no part of a word or of the meter's frame."""
    from . import masks  # an export that reads nothing has no OpenCV

    contrast = np.abs(colours - np.median(colours, axis=(0, 1))).max(axis=2)
    unread = contrast.copy()
    for left, top, right, bottom in words:
        unread[top:bottom, left:right] = 0
    _, blots = masks.patches(contrast > max(_LEAST_CONTRAST, unread.max() / 2), by_corners=True)
    boxes = []
    for rows, columns in blots:
        height, width = rows.stop - rows.start, columns.stop - columns.start
        x, y = columns.start + width / 2, rows.start + height / 2
        is_inside = rows.start > 0 and rows.stop < len(colours)
        is_inside &= columns.start > 0 and columns.stop < colours.shape[1]
        in_a_word = any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for box in words)
        if is_inside and not in_a_word and height >= _LEAST_GLYPH and 0.12 < width / height < 1.1:
            boxes.append((columns.start, rows.start, columns.stop, rows.stop))
    return sorted(boxes, key=lambda box: box[1] - box[3])[:_MOST_GLYPHS]


def _lone_digit(engine: Any, colours: NDArray[np.uint8], box: _Box) -> str:
    """Three in a row read as a number does."""
    left, top, right, bottom = box
    x, y = (bottom - top) // 8, (bottom - top) // 4
    text = _recognise(engine, colours, (left - x, top - y, right + x, bottom + y), times=3)
    text = text.replace(" ", "").translate(_LONE_DIGITS)
    return text[0] if re.fullmatch(r"([0-9])\1\1?", text) else ""
