"""Reads the words on a frame with RapidOCR, and matches phrases despite misread letters."""

import os
import re
import threading
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .. import pixels
from ..regions import Edges
from .tesseract import Tesseract
from .tiles import (
    Box,
    Label,
    TileMemory,
    Tiles,
    area,
    cells,
    distinct,
    regions,
    stands_alone,
    without_specks,
)

_SAME = str.maketrans("01l58", "oiisb")
# Cyrillic and Greek letters whose capitals have the shapes of Latin ones.
_AS_LATIN = str.maketrans("авекмнорстухіαβεζηικμνορτυχ", "abekmhopctyxiabezhikmnoptyx")
# After folding. Vowels stay apart, because they make different words: WIN and WON.
_GROUPS = (
    *("a34", "a9", "as", "aj", "a2", "ad", "e3", "e6", "ec", "ef", "b36", "g96", "gq", "gc", "gs"),
    *("odq", "oc", "o9", "z2", "z7", "t7", "it", "ij", "uv", "vy", "y4", "mn", "nh", "hk", "rp"),
)
_LOOK_ALIKES = {
    pair for group in _GROUPS for pair in permutations(group, 2) if not "".join(pair).isdigit()
}
_LOOK_ALIKE, _GAP, _OTHER = 0.4, 0.8, 1.0
_A_LETTER = 0.115  # what each letter of a phrase adds to the errors that it may have
_SHORTEST = 5  # one letter apart, shorter words are other words


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    bare = unicodedata.normalize("NFKD", text).casefold()
    return "".join(filter(str.isalnum, bare)).translate(_AS_LATIN).translate(_SAME)


@lru_cache(maxsize=4096)
def misreading(written: str, read: str) -> float | None:
    """The edit distance between folded texts, or None when they are different words."""
    if written == read:
        return 0
    if len(written) < _SHORTEST or abs(len(written) - len(read)) > 1:
        return None
    most = _A_LETTER * len(written)
    # Each letter that is nowhere in the other word costs at least this, and most pairs end here.
    if _LOOK_ALIKE * sum(a not in read for a in written) > most + 1e-9:
        return None
    row = [_GAP * n for n in range(len(read) + 1)]
    for a in written:
        above, row = row, [row[0] + _GAP]
        for n, b in enumerate(read):
            row.append(
                min(above[n] + _swap(a, b, len(written)), above[n + 1] + _GAP, row[n] + _GAP)
            )
        if min(row) > most:
            return None
    return row[-1] if row[-1] <= most else None


def _swap(written: str, read: str, length: int) -> float:
    if written == read:
        return 0
    # In a short word, only a digit is sure to be a misreading: START is not STARS.
    cheap = (written, read) in _LOOK_ALIKES and (length >= 7 or read.isdigit())
    return _LOOK_ALIKE if cheap else _OTHER


_LONGEST_SIDE = 640
_TIGHT = 128  # pixels; a lower or narrower picture is a crop around one line
_SEVERAL, _NARROWEST = 4, 0.007  # letters; and the width of a legible one, as a share of the frame
_MOSTLY = 0.7  # of a frame
_SURE, _TESSERACT_IS_SURE = 0.6, 0.7
_SAME_ROW = 10  # pixels, once the frame has been shrunk to the longest side


@dataclass(frozen=True)
class Line:
    text: str
    box: Edges


@dataclass(frozen=True)
class PhraseMatch:
    line: Line  # where the phrase starts
    words: range  # counted through all the lines; empty when OCR lost the words' edges
    error: float


def match_phrase(phrase: str, lines: Sequence[Line]) -> PhraseMatch | None:
    """The best reading of the phrase, as whole words, whatever the case and spacing."""
    wanted = fold(phrase)
    words = [(word, line) for line in lines for word in _words(line.text)]
    matches = []
    for start, (_, line) in enumerate(words if wanted else ()):
        joined = ""
        for stop, (word, _) in enumerate(words[start:], start + 1):
            joined += word
            is_long_enough = len(joined) >= len(wanted) - 1
            if is_long_enough and (error := misreading(wanted, joined)) is not None:
                matches.append(PhraseMatch(line, range(start, stop), error))
            if len(joined) > len(wanted):
                break
    # OCR drops the spaces of tight lettering, and with them the words' edges.
    if len(wanted) >= 6:
        matches += [PhraseMatch(line, range(0), 0) for line in lines if wanted in fold(line.text)]
    return min(matches, key=lambda match: match.error, default=None)


@lru_cache(maxsize=4096)
def _words(text: str) -> list[str]:
    return [fold(word) for word in re.findall(r"\d+|[^\W\d_]+", text)]


def find_phrase(phrase: str, lines: Sequence[Line]) -> Line | None:
    """The line where the phrase starts."""
    match = match_phrase(phrase, lines)
    return match.line if match else None


class Ocr:
    """Thread-safe. The models load on first use."""

    def __init__(self, languages: Sequence[str] = ()) -> None:
        """Tesseract reads `languages` too. Raises NotInstalled if it cannot."""
        self._tesseract = Tesseract(languages) if languages else None
        self._lock = threading.Lock()
        self._engine: Any = None
        self._frames: deque[tuple[bytes, int, tuple[Line, ...]]] = deque(maxlen=16)
        self._labels: deque[tuple[Box, NDArray[np.int16], str]] = deque(maxlen=200)
        self._memory = TileMemory()

    def read(self, frame: bytes, shortest: int = 1) -> tuple[Line, ...]:
        """Every line, in reading order. Only pixels that no earlier frame had are searched.

        Where nothing of fewer than `shortest` letters matters, specks and lone signs are left out.
        """
        for known, least, lines in list(self._frames):
            if known == frame and least == shortest:
                return lines
        tiles, image = Tiles(frame), cache(lambda: pixels.picture(frame))
        labels, new = self._memory.recall(tiles)
        if shortest >= _SEVERAL:
            width = shortest * _NARROWEST * max(tiles.size)
            new = without_specks(new, tiles.under(label for label in labels if label.text), width)
        if new.any():
            labels = self._search(image(), tiles, new, labels, shortest)
        if shortest < _SEVERAL and (unread := [box for box, text in labels if text is None]):
            known_labels = [label for label in labels if label.text is not None]
            labels = known_labels + self._labelled(image(), tiles.grey, unread)
        lines = _lines(labels, tiles.size)
        self._frames.append((frame, shortest, lines))
        return lines

    def text(self, frame: bytes) -> str:
        return " ".join(line.text for line in self.read(frame))

    def knows(self, letter: str) -> bool:
        if letter.isascii() or (self._tesseract and self._tesseract.knows(letter)):
            return True
        is_greek = unicodedata.name(letter, "").startswith("GREEK")  # known only as symbols
        return not is_greek and letter in self.load().text_rec.postprocess_op.character

    def _search(
        self, image: Image.Image, tiles: Tiles, new: pixels.Mask, known: list[Label], shortest: int
    ) -> list[Label]:
        whole, parts = (0, 0, *image.size), regions(new, known, image.size)
        if min(image.size) < _TIGHT or sum(map(area, parts)) > _MOSTLY * area(whole):
            boxes, known, new = self._boxes(image, whole), [], np.ones_like(new)
        else:
            boxes = [box for part in parts for box in self._new_boxes(image, part, new)]
        every = [*boxes, *(label.box for label in known)]
        lone = [box for box in boxes if shortest >= _SEVERAL and stands_alone(box, every)]
        found = self._labelled(image, tiles.grey, [box for box in boxes if box not in lone])
        found += [Label(box, None) for box in lone]
        self._memory.learn(tiles, new, found)
        return distinct(found + known)

    def _new_boxes(self, image: Image.Image, part: Box, new: pixels.Mask) -> list[Box]:
        boxes = [box for box in self._boxes(image, part) if new[cells(box)].any()]
        for left, top, right, bottom in boxes:
            is_cut = 0 < left == part[0] or image.width > right == part[2]
            if is_cut and right - left > 2 * (bottom - top):
                return self._new_boxes(image, (0, part[1], image.width, part[3]), new)
        return boxes

    def _boxes(self, image: Image.Image, part: Box) -> list[Box]:
        shrink = min(1.0, _LONGEST_SIDE / max(image.size))
        crop = image.crop(part)
        small = crop.resize((round(crop.width * shrink) or 1, round(crop.height * shrink) or 1))
        if crop.size == image.size:
            # The detector misses text that fills a tight crop.
            margins = [(32, 32) if min(small.size) < _TIGHT else (0, 0)] * 2
        else:
            # It would stretch each side to a multiple of 32.
            margins = [(-n % 32 // 2, -n % 32 - -n % 32 // 2) for n in (small.height, small.width)]
        padded = np.pad(np.asarray(small), (*margins, (0, 0)), "edge")
        corners = self.load().text_det(padded[:, :, ::-1]).boxes
        boxes = []
        for points in () if corners is None else corners:
            in_crop = (np.asarray(points) - (margins[1][0], margins[0][0])) / shrink
            inside = np.clip(in_crop, 0, crop.size).astype(int) + part[:2]
            (left, top), (right, bottom) = inside.min(axis=0), inside.max(axis=0)
            if right - left > 3 and bottom - top > 3:
                boxes.append((int(left), int(top), int(right), int(bottom)))
        return boxes

    def _labelled(
        self, image: Image.Image, grey: NDArray[np.uint8], boxes: list[Box]
    ) -> list[Label]:
        texts = {box: self._recall(grey, box) for box in boxes}
        new = [box for box, text in texts.items() if text is None]
        for box, text in zip(new, self._recognise([image.crop(box) for box in new]), strict=True):
            texts[box] = text
            self._labels.append(
                (box, grey[box[1] : box[3], box[0] : box[2]].astype(np.int16), text)
            )
        return [Label(box, text or "") for box, text in texts.items()]

    def _recall(self, grey: NDArray[np.uint8], box: Box) -> str | None:
        """Most labels are the same pixels in the same place on every frame."""
        for place, patch, text in list(self._labels):
            if max(abs(a - b) for a, b in zip(place, box, strict=True)) <= 4:
                now = grey[place[1] : place[3], place[0] : place[2]]
                if now.shape == patch.shape and np.abs(now - patch).max() < 48:
                    return text
        return None

    def _recognise(self, lines: Sequence[Image.Image]) -> Iterator[str]:
        """RapidOCR reads ASCII better, so Tesseract wins only where it sees other letters."""
        from rapidocr.ch_ppocr_rec import TextRecInput

        others = self._tesseract.read(lines) if self._tesseract else [("", 0.0)] * len(lines)
        for line, (other, sureness) in zip(lines, others, strict=True):
            if sureness >= _TESSERACT_IS_SURE and any(
                c.isalpha() and not c.isascii() for c in other
            ):
                yield other
                continue
            result = self.load().text_rec(TextRecInput(np.asarray(line)[:, :, ::-1]))
            text = str(result.txts[0]).strip() if result.scores[0] >= _SURE else ""
            yield text or (other if sureness >= _TESSERACT_IS_SURE / 2 else "")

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


def _lines(labels: Sequence[Label], size: tuple[int, int]) -> tuple[Line, ...]:
    (width, height), leeway = size, _SAME_ROW * max(1, max(size) / _LONGEST_SIDE)
    rows: list[list[Label]] = []
    for label in sorted(labels, key=lambda label: label.box[1]):
        if not rows or label.box[1] - rows[-1][-1].box[1] >= leeway:
            rows.append([])
        rows[-1].append(label)
    return tuple(
        Line(text, (left / width, top / height, right / width, bottom / height))
        for row in rows
        for (left, top, right, bottom), text in sorted(row, key=lambda label: label.box)
        if text
    )
