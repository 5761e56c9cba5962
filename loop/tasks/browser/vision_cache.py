"""The vision cache: an answer stands for a frame that is the same but for drifting specks."""

import io
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from loop.kit.pixels import Mask, peak
from loop.kit.vision.fixture import VisionBackend
from loop.kit.vision.ocr import Line, Ocr
from loop.kit.vision.prompt import Prompt
from loop.models.doubts import collecting_doubts
from loop.records import digest
from loop.tasks.browser.answerers import count_answer

_Pixels = NDArray[np.uint8]
_WIDTH = 480  # a frame twice as wide is compared at half its size
_NOISE = 16  # of 255
_MOST_CHANGED = 0.008
_SPECK, _SAME_PLACE, _NEAR = 0.05, 0.012, 0.12  # shares of the frame's longer side
_SIGHTINGS, _LEEWAY = 2, 1.25
_AUDITS = (4, 16, 64, 256)  # uses at which the question is asked again
_BYTES = 48_000_000


@dataclass(eq=False)
class _Memory:
    question: object
    frame: bytes
    pixels: _Pixels
    answer: str
    lines: Sequence[Line] | None = None
    uses: int = 0
    is_disputed: bool = False


class _Speck(NamedTuple):
    x: float
    y: float
    size: float  # in pixels
    contrast: float


@dataclass(frozen=True)
class _Change:
    pixels: Mask
    specks: list[_Speck]


class VisionCache:
    """A `VisionBackend` around another. Thread-safe, and no call waits for another's answer."""

    def __init__(self, vision: VisionBackend, ocr: Ocr) -> None:
        self.name, self._vision, self._ocr = vision.name, vision, ocr
        self._lock = threading.Lock()
        self._memories: list[_Memory] = []  # the last used comes last
        self._sightings: deque[_Speck] = deque(maxlen=400)

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        pixels = _pixels(frame)
        motions = [m.holds(frame, earlier) for state in prompt.states for m in state.motions]
        question = prompt.text, digest(prompt.frames), motions, pixels.shape
        with self._lock:
            known = [m for m in reversed(self._memories) if m.question == question]
        alike = {m: change for m in known if (change := _change(m.pixels, pixels))}
        same = self._match(alike, frame)
        if same and not same.is_disputed:
            with self._lock:
                self._keep(same)
                same.uses += 1
                if same.uses not in _AUDITS:
                    count_answer("cache")
                    return same.answer
        with collecting_doubts() as doubts:
            answer = self._vision.state(frame, prompt, earlier)
        if doubts:
            return answer
        if same:  # a model errs, and its mistake must not last all night
            same.is_disputed |= same.answer != answer
            return answer
        with self._lock:
            specks = (change.specks for m, change in alike.items() if m.answer == answer)
            self._sightings += [speck for speck in next(specks, ()) if not self._drifts(speck)]
            self._keep(_Memory(question, frame, pixels, answer))
        return answer

    def sees(self, frame: bytes, text: str) -> bool:
        """The judge always gets an answer of its own."""
        return self._vision.sees(frame, text)

    def _match(self, alike: dict[_Memory, _Change], frame: bytes) -> _Memory | None:
        if exact := next((m for m, change in alike.items() if not change.specks), None):
            return exact
        # Only OCR can tell a speck from a letter, and that is all the local reader would have done.
        if self.name == "local" or len({memory.answer for memory in alike}) > 1:
            return None
        with self._lock:
            close = [m for m, change in alike.items() if all(map(self._drifts, change.specks))]
        for memory in close[:3]:
            if not _touches(changed := alike[memory].pixels, self._ocr.read(frame)):
                if memory.lines is None:
                    memory.lines = self._ocr.read(memory.frame)
                if not _touches(changed, memory.lines):
                    return memory
        return None

    def _drifts(self, speck: _Speck) -> bool:
        """Whether specks as large and as bold have come and gone near this one, to no effect."""
        seen = np.array(self._sightings).reshape(-1, 4)
        apart = np.abs(seen[:, :2] - speck[:2]).max(axis=1)
        as_much = (seen[:, 2:] * _LEEWAY >= speck[2:]).all(axis=1)
        return bool((as_much & (apart > _SAME_PLACE) & (apart < _NEAR)).sum() >= _SIGHTINGS)

    def _keep(self, memory: _Memory) -> None:
        self._memories = [*(m for m in self._memories if m is not memory), memory]
        while sum(m.pixels.size + len(m.frame) for m in self._memories) > _BYTES:
            # Most frames are of something in motion, and never come again.
            older = self._memories[: len(self._memories) // 2 + 1]
            self._memories.remove(next((m for m in older if not m.uses), older[0]))


def _pixels(frame: bytes) -> _Pixels:
    image = Image.open(io.BytesIO(frame))
    if max(image.size) >= 2 * _WIDTH:
        image.draft("RGB", (image.width // 2, image.height // 2))
    return np.asarray(image.convert("RGB"))


def _apart(a: _Pixels, b: _Pixels) -> _Pixels:
    gap: _Pixels = np.maximum(a, b) - np.minimum(a, b)
    return peak(gap)


def _change(a: _Pixels, b: _Pixels) -> _Change | None:
    """None unless the frames differ in small things only."""
    if (_apart(a[::8, ::8], b[::8, ::8]) > _NOISE).mean() > 2 * _MOST_CHANGED:
        return None
    apart, side = _apart(a, b), max(a.shape)
    changed = apart > _NOISE
    if not (share := changed.mean()) or share > _MOST_CHANGED:
        return None if share else _Change(changed, [])
    from scipy import ndimage  # slow to import

    specks = []
    for box in ndimage.find_objects(ndimage.label(ndimage.maximum_filter(changed, 3))[0]):
        rows, columns = np.nonzero(changed[box])
        if max(np.ptp(rows), np.ptp(columns)) > _SPECK * side:
            return None
        x, y = box[1].start + columns.mean(), box[0].start + rows.mean()
        specks.append(_Speck(x / side, y / side, len(rows), float(apart[box].max())))
    return _Change(changed, specks)


def _touches(changed: Mask, lines: Sequence[Line]) -> bool:
    height, width = changed.shape
    # OCR reads a bubble as an O.
    for left, top, right, bottom in (line.box for line in lines if line.text not in "Oo"):
        rows = slice(int(top * height), int(bottom * height) + 1)
        if changed[rows, int(left * width) : int(right * width) + 1].any():
            return True
    return False
