"""The inputs that a probe sends, the screens that it sees, and how it tells screens apart."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np

from loop.kit import pixels
from loop.kit.game import Game
from loop.kit.idle import Idle
from loop.kit.regions import WHOLE, Edges
from loop.kit.vision.ocr import Line, find_phrase

_USUAL_HOLD_MS = 100


def quoted(text: str) -> str:
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)


@dataclass(frozen=True)
class Move:
    """Something done to the HTML on the way to the canvas."""

    summary: str
    why: str
    code: tuple[str, ...]  # statements of the test


@dataclass(frozen=True)
class Action:
    x: float = 0.5
    y: float = 0.5
    key: str = ""
    hold_ms: int = _USUAL_HOLD_MS
    finger: bool = False
    to: tuple[float, float] | None = None  # for a drag or a swipe
    control: str = ""  # the selector of an HTML control

    @property
    def points(self) -> list[tuple[float, float]]:
        return (
            [] if self.key or self.control else [(self.x, self.y), *([self.to] if self.to else [])]
        )

    @property
    def kind(self) -> str:
        return ("long " if self.hold_ms > _USUAL_HOLD_MS else "") + self._call

    @property
    def code(self) -> str:
        if self.control:
            return f"game.click({quoted(self.control)})"
        where = f'"{self.key}"' if self.key else ", ".join(f"{n:g}" for n in sum(self.points, ()))
        hold = f", hold_ms={self.hold_ms}" if self.hold_ms != _USUAL_HOLD_MS else ""
        return f"game.{self._call}({where}{hold})"

    def send(self, game: Game) -> None:
        if self.control:
            game.click(self.control)
        elif self.key:
            game.key(self.key, self.hold_ms)
        elif self.to:
            (game.swipe if self.finger else game.drag)(self.x, self.y, *self.to)
        else:
            (game.touch if self.finger else game.press)(self.x, self.y, self.hold_ms)

    @property
    def _call(self) -> str:
        if self.control:
            return "click"
        if self.to:
            return "swipe" if self.finger else "drag"
        return "key" if self.key else "touch" if self.finger else "press"

    def __str__(self) -> str:
        places = " to ".join(f"({x:g}, {y:g})" for x, y in self.points)
        return places or self.control or f"the {self.key} key"


@dataclass(frozen=True)
class Screen:
    frame: bytes
    lines: tuple[Line, ...]  # its phrases, without numbers
    wait_ms: int = 0  # how long after the previous input it came
    drift: float = 0  # the share of it that changes when it is left alone
    idle: tuple[bytes, ...] = ()  # more frames of it, left alone
    variants: tuple[bytes, ...] = ()  # frames of it on other seeds
    runs: bool = False  # things move about on it by themselves, as in a game that is under way


@dataclass(frozen=True)
class Step:
    screen: Screen
    actions: tuple[Action, ...]  # only the last one shows an effect
    optional: bool = False  # some seeds never show this screen
    probes: int = 0  # inputs tried on the screen to find this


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


@lru_cache(maxsize=16)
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
