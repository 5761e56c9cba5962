"""What the explorer has learnt, from which it writes the test and the vision prompt."""

from dataclasses import dataclass

from loop.kit.vision.ocr import Line
from loop.tasks.browser.probe.screens import Move, Screen, Step

MOST_PATIENCE = 2
MOST_DOUBTS = 2


@dataclass(frozen=True)
class Plan:
    route: tuple[Move, ...] = ()
    steps: tuple[Step, ...] = ()
    endings: tuple[Screen, ...] = ()  # seen once the judge was met
    passing: tuple[tuple[Line, ...], ...] = ()  # words seen on the way there, so no sign of the end
    patience: int = 0
    doubts: int = 0  # times that the control showed the last check to be hollow


@dataclass(frozen=True)
class Discovery:
    summary: str
    why: str
    plan: Plan  # this finding on top of all the earlier ones
