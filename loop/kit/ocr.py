"""Reads the words on a frame with RapidOCR, and matches phrases against them."""

import os
import re
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import pixels
from .regions import Edges
from .spelling import fold, misreading

_LONGEST_SIDE = 640
_Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Line:
    text: str
    box: Edges


@dataclass(frozen=True)
class Match:
    line: Line  # where the phrase starts
    words: range  # counted through all the lines; empty when OCR lost the words' edges
    error: float


def match_phrase(phrase: str, lines: Sequence[Line]) -> Match | None:
    """The best reading of the phrase, as whole words, whatever the case and spacing."""
    wanted = fold(phrase)
    words = [
        (fold(word), line) for line in lines for word in re.findall(r"\d+|[^\W\d_]+", line.text)
    ]
    matches = []
    for start, (_, line) in enumerate(words if wanted else ()):
        joined = ""
        for stop, (word, _) in enumerate(words[start:], start + 1):
            joined += word
            if (error := misreading(wanted, joined)) is not None:
                matches.append(Match(line, range(start, stop), error))
            if len(joined) > len(wanted):
                break
    # OCR drops the spaces of tight lettering, and with them the words' edges.
    if len(wanted) >= 6:
        matches += [Match(line, range(0), 0) for line in lines if wanted in fold(line.text)]
    return min(matches, key=lambda match: match.error, default=None)


def find_phrase(phrase: str, lines: Sequence[Line]) -> Line | None:
    """The line where the phrase starts."""
    match = match_phrase(phrase, lines)
    return match.line if match else None


class Ocr:
    """Thread-safe. The models load on first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._engine: Any = None
        self._frames: deque[tuple[bytes, tuple[Line, ...]]] = deque(maxlen=16)
        self._labels: deque[tuple[_Box, NDArray[np.int16], str]] = deque(maxlen=200)

    def read(self, frame: bytes) -> tuple[Line, ...]:
        for known, lines in list(self._frames):
            if known == frame:
                return lines
        image = pixels.picture(frame)
        grey = np.asarray(image.convert("L"), np.int16)
        scale = (image.width, image.height) * 2
        found = []
        for box in self._boxes(image):
            if text := self._recognise(image, grey, box):
                left, top, right, bottom = (a / b for a, b in zip(box, scale, strict=True))
                found.append(Line(text, (left, top, right, bottom)))
        self._frames.append((frame, tuple(found)))
        return tuple(found)

    def text(self, frame: bytes) -> str:
        return " ".join(line.text for line in self.read(frame))

    def _boxes(self, image: Image.Image) -> list[_Box]:
        shrink = min(1.0, _LONGEST_SIDE / max(image.size))
        small = image.resize((round(image.width * shrink) or 1, round(image.height * shrink) or 1))
        # The detector misses text that fills a tight crop.
        margin = 32 if min(small.size) < 128 else 0
        padded = np.pad(np.asarray(small), ((margin, margin), (margin, margin), (0, 0)), "edge")
        corners = self.load().text_det(padded[:, :, ::-1]).boxes
        boxes = []
        for points in () if corners is None else corners:
            inside = np.clip((np.asarray(points) - margin) / shrink, 0, image.size).astype(int)
            (left, top), (right, bottom) = inside.min(axis=0), inside.max(axis=0)
            if right - left > 3 and bottom - top > 3:
                boxes.append((int(left), int(top), int(right), int(bottom)))
        return boxes

    def _recognise(self, image: Image.Image, grey: NDArray[np.int16], box: _Box) -> str:
        from rapidocr.ch_ppocr_rec import TextRecInput

        # Most labels are the same pixels in the same place on every frame.
        for place, patch, text in list(self._labels):
            if max(abs(a - b) for a, b in zip(place, box, strict=True)) <= 4:
                now = grey[place[1] : place[3], place[0] : place[2]]
                if now.shape == patch.shape and np.abs(now - patch).max() < 48:
                    return text
        result = self.load().text_rec(TextRecInput(np.asarray(image.crop(box))[:, :, ::-1]))
        text = str(result.txts[0]).strip() if result.scores[0] >= 0.6 else ""
        self._labels.append((box, grey[box[1] : box[3], box[0] : box[2]].copy(), text))
        return text

    def load(self) -> Any:
        with self._lock:
            if self._engine is None:
                # ONNX Runtime otherwise starts its telemetry, which leaves files behind.
                os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
                from rapidocr import RapidOCR

                engine = RapidOCR(
                    params={
                        "Global.log_level": "error",
                        "Det.limit_type": "max",
                        "Det.limit_side_len": _LONGEST_SIDE,
                        # Narrower than the default, to which every short label would be padded.
                        "Rec.rec_img_shape": [3, 48, 64],
                        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                        "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
                    }
                )
                # Its two models load with the first picture that needs each.
                blank = Image.new("RGB", (64, 32))
                engine(blank, use_det=True, use_cls=False, use_rec=False)
                engine(blank, use_det=False, use_cls=False, use_rec=True)
                self._engine = engine
            return self._engine
