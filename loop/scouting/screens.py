"""Tells screens apart."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from loop.kit import pixels
from loop.kit.idle import Idle
from loop.kit.ocr import Line, find_phrase
from loop.kit.regions import WHOLE, Edges
from loop.scouting.values import Screen


def phrases(lines: Sequence[Line]) -> tuple[Line, ...]:
    """Each line's longest run of words. Numbers change from round to round."""
    found = []
    for line in lines:
        runs = re.findall(r"[^\W\d_](?:[^\W\d_]|[ ',-])*[^\W\d_]", line.text)
        if len(text := max(runs, key=len, default="")) >= 3:
            found.append(Line(" ".join(text.split()), line.box))
    return tuple(found)


def common_lines(lines: Sequence[Line], others: Sequence[Line]) -> tuple[Line, ...]:
    return tuple(line for line in lines if find_phrase(line.text, others))


def alike(a: Screen, b: Screen) -> bool:
    def covered(lines: Sequence[Line], others: Sequence[Line]) -> bool:
        return all(find_phrase(line.text, others) for line in lines if len(line.text) > 4)

    limit = 0.35 if a.lines else max(0.1, 2 * a.drift)
    close = pixels.difference(a.frame, b.frame) < limit
    return close and covered(a.lines, b.lines) and covered(b.lines, a.lines)


def telling(line: Line) -> float:
    """A lone short word is often a symbol or a label that the next seed will not show."""
    return (3 if " " in line.text or len(line.text) > 8 else 0) + min(len(line.text), 24) / 100


def idle_of(screen: Screen) -> Idle:
    return Idle([*screen.idle, screen.frame])


def quiet_region(screen: Screen, later: Sequence[bytes]) -> Edges:
    """The region that is still on `screen` left alone, and that differs most in `later` frames."""
    idle = idle_of(screen)
    width, height = pixels.SIZE

    def in_tenths(mask: pixels.Mask) -> np.ndarray:
        return np.asarray(mask.reshape(10, height // 10, 10, width // 10).sum(axis=(1, 3)))

    moving, responses = in_tenths(idle.moving), [in_tenths(idle.response(f)) for f in later]
    best, most = WHOLE, (0, 0)
    for top, bottom in combinations(range(11), 2):
        for left, right in combinations(range(11), 2):
            if not moving[top:bottom, left:right].any():
                least = min(int(response[top:bottom, left:right].sum()) for response in responses)
                if least and (worth := (least, (bottom - top) * (right - left))) > most:
                    best, most = (left / 10, top / 10, right / 10, bottom / 10), worth
    return best
