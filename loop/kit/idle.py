"""What a screen does when it is left alone, so that its animation is not taken for a response."""

import copy
import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import pixels
from .regions import WHOLE, Edges

_FRAMES, _PAUSE = 4, 0.15
_BLINK = 1.5  # seconds: longer than a blinking prompt stays on or off
_LONGEST_SECONDS = 5
_LEAST_RESPONSE = 0.005
_MOST_DRIFT = 0.15
_NEW_SCREEN = 0.5
_GRAIN = 3  # pixels. Finer than that, a sprite at rest shimmers as if it moved


class Idle:
    def __init__(self, frames: Sequence[bytes], region: Edges = WHOLE) -> None:
        self._last, self._region = frames[-1], region
        changes = [pixels.differing(self._last, frame, region, _GRAIN) for frame in frames]
        self.moving = grown(np.logical_or.reduce(changes), 1)
        self._near = grown(self.moving, 6)
        # Things that drift leave the masked area, so a response must also outdo the drift.
        drift = max(float(change.mean()) for change in changes)
        self.wanders = _wanders(frames, region)
        drift *= 2 if self.wanders else 1
        self._floor = min(_MOST_DRIFT, max(_LEAST_RESPONSE, drift))

    def since(self, frame: bytes) -> "Idle":
        """The same animation, on another frame of the screen."""
        moved = copy.copy(self)
        moved._last = frame
        return moved

    def response(self, frame: bytes) -> pixels.Mask:
        """The cells that have changed, and that do not change by themselves."""
        return pixels.differing(self._last, frame, self._region, _GRAIN) & ~self.moving

    def broken_by(self, frame: bytes) -> bool:
        fresh = self.response(frame)
        # A few frames do not show the whole of an animation, so a change beside it must be larger.
        far, anywhere = float((fresh & ~self._near).mean()), float(fresh.mean())
        return far > self._floor or anywhere > min(_MOST_DRIFT, 3 * self._floor)


def watch_idle(
    look: Callable[[], bytes],
    wait: Callable[[float], None],
    now: Callable[[], float] | None = None,
    regions: Sequence[Edges] = (),
) -> list[bytes]:
    """Frames of one screen. A loader that gives way, or a title that slides in, is waited out.
    So is a single change in one of the `regions`, which would otherwise blind a judge there."""
    seen: list[tuple[float, bytes]] = []
    seconds, now = 0.0, now or time.monotonic
    while True:
        began = now()
        wait(_PAUSE * 1000)
        frame = look()
        seconds += max(_PAUSE, now() - began)
        seen.append((seconds, frame))
        while len(seen) > _FRAMES and seconds - seen[1][0] >= _BLINK:
            del seen[0]
        frames = [frame for _, frame in seen]
        enough = len(seen) >= _FRAMES and seconds - seen[0][0] >= _BLINK
        changes = (_is_changing(frames, region) for region in {WHOLE, *regions})
        if enough and (seconds > _LONGEST_SECONDS or not any(changes)):
            return frames


def _is_changing(frames: Sequence[bytes], region: Edges) -> bool:
    """Idle animation moves the same places all the time."""
    half = len(frames) // 2
    early, late = Idle(frames[:half], region), Idle(frames[half:][::-1], region)
    cut = pixels.difference(frames[0], frames[-1], region) > _NEW_SCREEN
    return cut or early.broken_by(frames[-1]) or late.broken_by(frames[0])


def _wanders(frames: Sequence[bytes], region: Edges) -> bool:
    """Whether things move on to new places, as in a game that plays itself behind its title."""
    early = frames[: (len(frames) + 1) // 2]
    if len(early) < 2:
        return False
    moved = np.logical_or.reduce([pixels.differing(early[-1], frame, region) for frame in early])
    later = pixels.differing(early[-1], frames[-1], region)
    elsewhere = (later & ~grown(moved, 2)).mean()
    return bool(moved.any() and elsewhere > min(_LEAST_RESPONSE, 0.0005 + later.mean() / 20))


def grown(mask: pixels.Mask, cells: int) -> pixels.Mask:
    for axis in (0, 1):
        padded = np.pad(mask, [(cells, cells) if side == axis else (0, 0) for side in (0, 1)])
        mask = np.asarray(sliding_window_view(padded, 2 * cells + 1, axis).any(axis=-1))
    return mask
