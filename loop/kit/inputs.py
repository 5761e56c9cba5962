"""Counts a visit's inputs, holds them to the study's limits and, for the control, deadens them."""

import json
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error, Page

from .canvas import CANDIDATES, Canvas
from .game import Input
from .regions import contains
from .settings import SessionSettings
from .tabs import all_frames

_WATCH = Path(__file__).with_name("watch.js").read_text()
_TELL = "given => window.__nightloopInputs?.tell(...given)"


class Inputs:
    def __init__(self, settings: SessionSettings, dead_from: int = 0) -> None:
        self._settings, self.dead_from = settings, dead_from
        self.count = self.before_this_round = 0
        self.is_shared = bool(dead_from)  # the page needs the count, to keep input from the game
        self._told = 0
        self._is_sending = False  # what the page reports now is the input that `game` announced

    @property
    def script(self) -> str:
        options = {
            "deadFrom": self.dead_from,
            "selector": self._settings.canvas,
            # Meters must be read before a round's input, and one through `page` does not wait.
            "countsControls": not self._settings.meters,
        }
        return f"({_WATCH}\n)({json.dumps(options)}, {CANDIDATES}\n)"

    @property
    def are_dead(self) -> bool:
        return 0 < self.dead_from <= self.count

    def objection(self, action: Input) -> str | None:
        """The limit that this input, coming next, would break."""
        most = self._settings.max_inputs
        # A test may rightly try again when it is ignored, so dead inputs have their own allowance.
        if self.count - self.before_this_round >= most + (most if self.dead_from else 0):
            return f"more than max_inputs ({most}) inputs were sent"
        for region in self._settings.keep_out:
            if any(contains(region, *point) for point in action.points):
                return f"{action.label} is inside the keep_out region {list(region)}"
        return None

    def announce(self, page: Page, canvas: Canvas | None) -> None:
        """`game` is about to send an input. A dead one starts with the move that leads to it."""
        self.count, self._is_sending = self.count + 1, True
        self._tell(page, canvas)

    def end(self, page: Page) -> None:
        """`game` has sent it."""
        self._is_sending = False
        self._tell(page)

    def share(self, page: Page) -> None:
        """Of an input through `page`, only the frame that got it knows."""
        if self._told != self.count:
            self._tell(page)

    def raw(self, kind: str, x: float, y: float) -> Input | None:
        """An input that the page reports, if it was sent through `page` and not through `game`."""
        at = f" at ({x:.3f}, {y:.3f})" if x or y else ""
        return (
            None if self._is_sending else Input(f"raw {kind}{at}", ((x, y),) * (kind == "pointer"))
        )

    def _tell(self, page: Page, canvas: Canvas | None = None) -> None:
        self._told = self.count
        for frame in all_frames(page) if self.is_shared else ():
            with suppress(Error):  # it navigated, and will ask for itself
                element = canvas.element if canvas and canvas.frame is frame else None
                frame.evaluate(_TELL, [self.count, self._is_sending, element])
