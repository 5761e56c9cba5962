"""Counts a visit's inputs, holds them to the study's limits and, for the control, deadens them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error, Page

from .canvas import Canvas, live_frames
from .game import Input
from .regions import Region, contains

_WATCH = Path(__file__).with_name("watch.js").read_text()
_TELL = "([live, dead, canvas]) => window.__nightloopLive?.(live, dead, canvas)"


class Inputs:
    def __init__(self, most: int, keep_out: Sequence[Region], dead_from: int = 0) -> None:
        self._most, self._keep_out, self.dead_from = most, keep_out, dead_from
        self.count = self.before_this_round = 0
        self._unreported = False  # the page has yet to report the input that `game` announced

    @property
    def script(self) -> str:
        return f"({_WATCH}\n)({self.dead_from})"

    @property
    def are_dead(self) -> bool:
        return 0 < self.dead_from <= self.count

    @property
    def state(self) -> tuple[int, bool]:
        """For a frame: how many more inputs the game gets, and whether it has stopped."""
        return self.dead_from - 1 - self.count, self.are_dead

    def objection(self, action: Input) -> str | None:
        """The limit that this input, coming next, would break."""
        most = self._most
        # A test may rightly try again when it is ignored, so dead inputs have their own allowance.
        if self.count - self.before_this_round >= most + (most if self.dead_from else 0):
            return f"more than max_inputs ({most}) inputs were sent"
        for region in self._keep_out:
            if any(contains(region, *point) for point in action.points):
                return f"{action.label} is inside the keep_out region {list(region)}"
        return None

    def announce(self, page: Page, canvas: Canvas | None) -> None:
        """`game` is about to send an input. A dead one starts with the move that leads to it."""
        live = self.state[0]
        self.count, self._unreported = self.count + 1, True
        for frame in live_frames(page) if self.dead_from else ():
            with suppress(Error):  # it navigated, and will ask for itself
                element = canvas.element if canvas and canvas.frame is frame else None
                frame.evaluate(_TELL, [live, self.are_dead, element])

    def raw(self, kind: str, x: float, y: float) -> Input | None:
        """An input that the page reports, if it was sent through `page` and not through `game`."""
        announced, self._unreported = self._unreported, False
        at = "" if kind == "key" else f" at ({x:.3f}, {y:.3f})"
        return None if announced else Input(f"raw {kind}{at}", ((x, y),) * (kind == "pointer"))
