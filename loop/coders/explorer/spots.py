"""The inputs worth trying on a screen, the likeliest first."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from loop.coders.explorer.plan import Action, Screen
from loop.kit import pixels
from loop.kit.regions import Edges, contains

_KEYS = ("Space", "Enter", "ArrowUp", "ArrowLeft", "ArrowRight", "ArrowDown")
_APART = 0.045
_LONG_HOLD_MS = 700


def _blobs(frame: bytes) -> list[Action]:
    """Patches whose colour stands out from what surrounds them, as buttons are drawn to."""
    image = pixels.picture(frame)
    image.thumbnail((200, 200))
    colours = np.asarray(image, float)
    contrast = np.zeros(colours.shape[:2])
    for radius in (2.5, 4, 7):
        centre = ndimage.gaussian_filter(colours, (radius, radius, 0))
        surround = ndimage.gaussian_filter(colours, (2.5 * radius, 2.5 * radius, 0))
        contrast = np.maximum(contrast, np.linalg.norm(centre - surround, axis=2))
    rows, columns = np.nonzero((contrast == ndimage.maximum_filter(contrast, 9)) & (contrast > 12))
    peaks = sorted(zip(rows, columns, strict=True), key=lambda peak: -contrast[peak])
    return [_press((x + 0.5) / image.width, (y + 0.5) / image.height) for y, x in peaks]


def _press(x: float, y: float) -> Action:
    return Action(round(float(x), 3), round(float(y), 3))


def candidates(screen: Screen, keep_out: Sequence[Edges]) -> list[Action]:
    blobs, keys = _blobs(screen.frame), [Action(key=key) for key in _KEYS]
    words = [_press((b[0] + b[2]) / 2, (b[1] + b[3]) / 2) for b in (n.box for n in screen.lines)]
    grid = [_press((x + 0.5) / 12, (y + 0.5) / 7) for y in reversed(range(7)) for x in range(12)]
    chosen: list[Action] = []
    for action in [Action(), *blobs[:16], *keys[:2], *blobs[16:30], *words, *keys[2:], *grid]:
        taken = any(
            not other.key and max(abs(other.x - action.x), abs(other.y - action.y)) < _APART
            for other in chosen
        )
        forbidden = any(contains(region, action.x, action.y) for region in keep_out)
        if action.key or not (taken or forbidden):
            chosen.append(action)
    return chosen + [replace(a, hold_ms=_LONG_HOLD_MS) for a in chosen[:16] if not a.key]
