"""What the explorer has learnt, from which it writes the test and the vision prompt."""

from dataclasses import dataclass

from loop.kit.ocr import Line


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
    hold_ms: int = 100

    @property
    def code(self) -> str:
        if self.key:
            return f'game.key("{self.key}")'
        hold = f", hold_ms={self.hold_ms}" if self.hold_ms != 100 else ""
        return f"game.press({self.x:g}, {self.y:g}{hold})"

    def __str__(self) -> str:
        return f"the {self.key} key" if self.key else f"({self.x:g}, {self.y:g})"


@dataclass(frozen=True)
class Screen:
    frame: bytes
    lines: tuple[Line, ...]  # its phrases, without numbers
    wait_ms: int = 0  # how long after the previous input it came
    drift: float = 0  # the share of it that changes when it is left alone


@dataclass(frozen=True)
class Step:
    screen: Screen
    actions: tuple[Action, ...]  # only the last one shows an effect
    optional: bool = False  # some seeds never show this screen
    probes: int = 0  # inputs tried on the screen to find this


@dataclass(frozen=True)
class Plan:
    route: tuple[Move, ...] = ()
    steps: tuple[Step, ...] = ()
    endings: tuple[Screen, ...] = ()  # seen once the judge was met
    passing: tuple[tuple[Line, ...], ...] = ()  # words seen on the way there, so no sign of the end
    patience: int = 0


@dataclass(frozen=True)
class Finding:
    summary: str
    why: str
    plan: Plan  # this finding on top of all the earlier ones
