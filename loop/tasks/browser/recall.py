"""The vision cache: an answer stands for a frame that is the same but for drifting specks."""

import io
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from loop.kit.prompt import Prompt
from loop.kit.vision import Vision
from loop.records import digest

_Pixels = NDArray[np.uint8]
_WIDTH = 480  # a frame twice as wide is compared at half its size
_NOISE, _STROKE = 12, 48  # of 255: less is no change, and a steeper edge may be lettering
_MOST_CHANGED = 0.01
_SPECK, _CLEARING, _NEAR = 0.025, 0.012, 0.12  # shares of the frame's longer side
_SIGHTINGS = 2
_AUDITS = (4, 16, 64, 256)  # uses at which the question is asked again
_BYTES = 48_000_000


@dataclass(eq=False)
class _Memory:
    question: object
    pixels: _Pixels
    answer: str
    uses: int = 0
    is_disputed: bool = False


class Recall:
    """A `Vision` around another. Thread-safe, and no call waits for another's answer."""

    def __init__(self, vision: Vision) -> None:
        self.name, self._vision = vision.name, vision
        self._lock = threading.Lock()
        self._memories: list[_Memory] = []  # the last used comes last
        self._sightings: deque[tuple[float, float]] = deque(maxlen=400)

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        pixels = _pixels(frame)
        motions = [m.holds(frame, earlier) for state in prompt.states for m in state.motions]
        question = prompt.text, digest(prompt.frames), motions, pixels.shape
        with self._lock:
            known = [m for m in reversed(self._memories) if m.question == question]
        alike = {m: specks for m in known if (specks := _specks(m.pixels, pixels)) is not None}
        with self._lock:
            same = [m for m, specks in alike.items() if all(map(self._drifts, specks))]
            if same and not any(m.is_disputed or m.answer != same[0].answer for m in same):
                self._keep(same[0])
                same[0].uses += 1
                if same[0].uses not in _AUDITS:
                    return same[0].answer
        answer = self._vision.state(frame, prompt, earlier)
        with self._lock:
            for memory in same:  # a model errs, and its mistake must not last all night
                memory.is_disputed |= memory.answer != answer
            if not same:
                agreeing = (specks for m, specks in alike.items() if m.answer == answer)
                self._sightings += (s for s in next(agreeing, ()) if not self._drifts(s))
                self._keep(_Memory(question, pixels, answer))
        return answer

    def sees(self, frame: bytes, text: str) -> bool:
        """The judge always gets an answer of its own."""
        return self._vision.sees(frame, text)

    def _drifts(self, speck: tuple[float, float]) -> bool:
        """Whether specks have come and gone at other places near this one, to no effect."""
        apart = np.abs(np.array(self._sightings).reshape(-1, 2) - speck).max(axis=1)
        return bool(((apart > _CLEARING) & (apart < _NEAR)).sum() >= _SIGHTINGS)

    def _keep(self, memory: _Memory) -> None:
        self._memories = [*(m for m in self._memories if m is not memory), memory]
        while sum(m.pixels.size for m in self._memories) > _BYTES:
            # Most frames are of something in motion, and never come again.
            older = self._memories[: len(self._memories) // 2 + 1]
            self._memories.remove(next((m for m in older if not m.uses), older[0]))


def _pixels(frame: bytes) -> _Pixels:
    image = Image.open(io.BytesIO(frame))
    if max(image.size) >= 2 * _WIDTH:
        image.draft("RGB", (image.width // 2, image.height // 2))
    return np.asarray(image.convert("RGB"))


def _apart(a: _Pixels, b: _Pixels) -> _Pixels:
    gap = np.maximum(a, b) - np.minimum(a, b)
    return np.asarray(np.maximum(np.maximum(gap[..., 0], gap[..., 1]), gap[..., 2]))


def _specks(a: _Pixels, b: _Pixels) -> list[tuple[float, float]] | None:
    """Where two frames differ, or None unless it is only by small things on a clear ground.

    A letter that changes has strokes in both frames. One that is added has a neighbour in both.
    """
    from scipy import ndimage  # slow to import

    if (_apart(a[::8, ::8], b[::8, ::8]) > _NOISE).mean() > 2 * _MOST_CHANGED:
        return None
    changed, side = _apart(a, b) > _NOISE, max(a.shape)
    if changed.mean() > _MOST_CHANGED:
        return None
    margin = round(_CLEARING * side)
    groups, _ = ndimage.label(ndimage.maximum_filter(changed, 2 * margin + 1))
    specks = []
    for box in ndimage.find_objects(groups):
        rows, columns = np.nonzero(changed[box])
        is_small = max(np.ptp(rows), np.ptp(columns)) <= _SPECK * side
        if not (is_small and (_is_clear(a[box]) or _is_clear(b[box]))):
            return None
        x, y = box[1].start + columns.mean(), box[0].start + rows.mean()
        specks.append((float(x / side), float(y / side)))
    return specks


def _is_clear(patch: _Pixels) -> bool:
    across, down = _apart(patch[:, 2:], patch[:, :-2]), _apart(patch[2:], patch[:-2])
    return bool(max(across.max(initial=0), down.max(initial=0)) < _STROKE)
