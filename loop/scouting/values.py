"""What a scout does, and what it sees."""

from dataclasses import dataclass

from loop.kit.game import Game
from loop.kit.ocr import Line

_USUAL_HOLD_MS = 100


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

    @property
    def points(self) -> list[tuple[float, float]]:
        return [] if self.key else [(self.x, self.y), *([self.to] if self.to else [])]

    @property
    def kind(self) -> str:
        return ("long " if self.hold_ms > _USUAL_HOLD_MS else "") + self._call

    @property
    def code(self) -> str:
        where = f'"{self.key}"' if self.key else ", ".join(f"{n:g}" for n in sum(self.points, ()))
        hold = f", hold_ms={self.hold_ms}" if self.hold_ms != _USUAL_HOLD_MS else ""
        return f"game.{self._call}({where}{hold})"

    def send(self, game: Game) -> None:
        if self.key:
            game.key(self.key, self.hold_ms)
        elif self.to:
            (game.swipe if self.finger else game.drag)(self.x, self.y, *self.to)
        else:
            (game.touch if self.finger else game.press)(self.x, self.y, self.hold_ms)

    @property
    def _call(self) -> str:
        if self.to:
            return "swipe" if self.finger else "drag"
        return "key" if self.key else "touch" if self.finger else "press"

    def __str__(self) -> str:
        places = " to ".join(f"({x:g}, {y:g})" for x, y in self.points)
        return places or f"the {self.key} key"


@dataclass(frozen=True)
class Screen:
    frame: bytes
    lines: tuple[Line, ...]  # its phrases, without numbers
    wait_ms: int = 0  # how long after the previous input it came
    drift: float = 0  # the share of it that changes when it is left alone
    idle: tuple[bytes, ...] = ()  # more frames of it, left alone
    variants: tuple[bytes, ...] = ()  # frames of it on other seeds


@dataclass(frozen=True)
class Step:
    screen: Screen
    actions: tuple[Action, ...]  # only the last one shows an effect
    optional: bool = False  # some seeds never show this screen
    probes: int = 0  # inputs tried on the screen to find this
