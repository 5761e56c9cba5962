"""The `dock` check: whether a finger can reach the controls, and a real tap on one.

A splash screen may clear within the grace, and then nothing may come over the controls.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import ElementHandle, Error, Frame, JSHandle, Page

from loop.kit import pixels
from loop.kit.camera import Geometry, measure
from loop.kit.canvas import Canvas
from loop.kit.regions import WHOLE, Edges
from loop.playtest import screen
from loop.playtest.oracle import Place, Rules
from loop.playtest.screen import Waiting
from loop.playtest.values import Check
from loop.system.text import counted

TOOLS = Path(__file__).with_name("dock.js").read_text()
_SPOTS = sorted(product((0.5, 0.15, 0.85), repeat=2), key=lambda spot: spot != (0.5, 0.5))
_FOOT = [(x, 0.96) for x in (0.5, 0.15, 0.85)]  # on a tall control, a banner fits below the others
_TALL, _MOST_CONTROLS = 200, 60
_IS_THERE = "element => element.isConnected"
_IS_CANVAS = "element => element.localName === 'canvas'"
_TOP_LAYER = """board => {
    const box = board.getBoundingClientRect(), place = JSON.stringify(box);
    const top = board.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    const isLayer = top?.localName === "canvas" && board.localName === "canvas";
    return isLayer && JSON.stringify(top.getBoundingClientRect()) === place ? top : board;
}"""
_HIDES = 0.5  # the share of a control's light that a cover must stop


@dataclass(frozen=True)
class Cover:
    frame: Frame
    elements: JSHandle  # an array
    name: str


@dataclass(frozen=True)
class DockControl:
    frame: Frame
    element: ElementHandle
    dock: ElementHandle
    geometry: Geometry
    region: Edges = WHOLE  # of the element
    _tools: dict[Frame, JSHandle] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        own = str(self._call(self.frame, "name", self.element))
        return own if self.region == WHOLE else f"the region {list(self.region)} of {own}"

    @property
    def is_disabled(self) -> bool:
        return bool(self._call(self.frame, "isDisabled", self.element))

    @property
    def is_link(self) -> bool:
        return bool(self._call(self.frame, "isLink", self.element))

    @property
    def is_canvas(self) -> bool:
        return bool(self.element.evaluate(_IS_CANVAS))

    @property
    def needs_click(self) -> bool:
        return bool(self._call(self.frame, "needsClick", self.element, self.dock))

    @property
    def centre(self) -> tuple[float, float]:
        return self.geometry.point(*self.spots[0])

    def holds(self, point: tuple[float, float]) -> bool:
        left, top, right, bottom = self.geometry.bounds
        return bool(left <= point[0] <= right and top <= point[1] <= bottom)

    def obstacle(self, excused: "DockControl | None" = None) -> str:
        """What keeps a finger from it, or "". A cover that holds `excused` is a menu."""
        if not self.geometry.shows(*self.spots[0]):
            return f"{self.name} is off the screen"
        for frame, element, points in self.layers():
            menu = excused.element if excused and excused.frame is frame else None
            centre, *others = takers = self._call(frame, "takers", element, points, menu)
            if centre or sum(map(bool, others)) >= 3:  # fewer may be a neighbour's badge
                if self.element is not self.dock and not self.element.evaluate(_IS_THERE):
                    return replace(self, element=self.dock).obstacle(excused)  # it was redrawn
                return f"a tap on {self.name} goes to {next(filter(None, takers))}"
        return ""

    def veil(self, share: float = _HIDES) -> str:
        return f"{cover.name} hides {self.name}" if (cover := self.cover(share)) else ""

    def cover(self, share: float) -> Cover | None:
        """What hides it, even while letting taps through."""
        for frame, element, points in self.layers():
            script = "(tools, given) => tools.ghosts(...given)"
            ghosts = self._tools_of(frame).evaluate_handle(script, [element, points])
            if ghosts.evaluate("ghosts => ghosts.length") and self._opacity(frame, ghosts) > share:
                return Cover(frame, ghosts, self._call(frame, "name", ghosts.get_property("0")))
        return None

    def tap(self) -> None:
        script = "(control, dock) => (__nightloopPlaytest.aimAt(dock), control.localName)"
        is_canvas = self.element.evaluate(script, self.dock) == "canvas"
        screen.touch(self.frame.page, self.centre, self.element if is_canvas else None)

    @property
    def spots(self) -> list[tuple[float, float]]:
        left, top, right, bottom = self.region
        is_tall = (bottom - top) * (self.geometry.bounds[3] - self.geometry.bounds[1]) > _TALL
        spots = [*_SPOTS, *(_FOOT if is_tall else ())]
        return [(left + x * (right - left), top + y * (bottom - top)) for x, y in spots]

    def layers(self) -> list[tuple[Frame, ElementHandle, list[list[float]]]]:
        """The control and each iframe around it, with the spots in that frame's own pixels."""
        spots = np.array([[*self.geometry.point(*spot), 1] for spot in self.spots]).T
        layers, frame, element, geometry = [], self.frame, self.element, self.geometry
        while True:
            to_frame = geometry.own @ np.linalg.pinv(geometry.matrix)
            layers.append((frame, element, (to_frame @ spots)[:2].T.tolist()))
            if not frame.parent_frame:
                return layers
            element, frame = frame.frame_element(), frame.parent_frame
            geometry = measure(frame, element, named=True)

    def _opacity(self, frame: Frame, ghosts: JSHandle) -> float:
        """Measured on black and on white, since styles do not say what a picture lets through."""
        looks = []
        for backdrop in ("black", "white"):
            with screen.isolated(frame, ghosts, backdrop):
                box = screen.part_of(frame.page, Canvas(self.frame, self.element, self.geometry))
            looks.append(np.asarray(pixels.crop(box, self.region), float))
        return float(1 - (looks[1] - looks[0]).mean() / 255)

    def _call(self, frame: Frame, function: str, *given: object) -> Any:
        script = f"(tools, given) => tools.{function}(...given)"
        return self._tools_of(frame).evaluate(script, list(given))

    def _tools_of(self, frame: Frame) -> JSHandle:
        if frame not in self._tools:
            self._tools[frame] = frame.evaluate_handle(TOOLS)
        return self._tools[frame]


def find_controls(page: Page, place: Place, board: str) -> list[DockControl]:
    """Those that are shown, in every match of a selector."""
    if not isinstance(place, str):
        found = screen.find(page, board)
        return [_one_layer(found, place)] if found else []
    controls: list[DockControl] = []
    tools: dict[Frame, JSHandle] = {}
    for frame, dock in screen.matches(page, place):
        if frame not in tools:
            tools[frame] = frame.evaluate_handle(TOOLS)
        inside = tools[frame].evaluate_handle("(tools, dock) => tools.controls(dock)", dock)
        elements = filter(None, (each.as_element() for each in inside.get_properties().values()))
        for element in list(elements)[: _MOST_CONTROLS - len(controls)]:
            try:
                geometry = measure(frame, element)
            except Error:  # the page has redrawn it, so the dock stands in
                element, geometry = dock, measure(frame, dock)
            if geometry.visible:
                controls.append(DockControl(frame, element, dock, geometry, WHOLE, tools))
    if len(controls) > 1 and all(control.is_canvas for control in controls):
        found = screen.find(page, place)  # the others are its layers, or a preview
        return [_one_layer(found, WHOLE)] if found else []
    return controls


def _one_layer(board: Canvas, region: Edges) -> DockControl:
    """Of canvases that lie exactly on one another, the one that takes the input."""
    top = board.element.evaluate_handle(_TOP_LAYER).as_element() or board.element
    return DockControl(board.frame, top, top, measure(board.frame, top, named=True), region)


def was_taken(heard: set[str], needs_click: bool) -> bool:
    """Whether the page kept a tap from the dock. A game that acts on touch cancels the click."""
    if needs_click or "click sent" in heard:
        return "click arrived" not in heard
    return not heard & {"pointerdown arrived", "touchstart arrived"}


NOTICEABLE = 2  # seconds


class DockWatch:
    def __init__(self, page: Page, dock: Place, rules: Rules, wait: Waiting) -> None:
        self._page, self._dock, self._rules, self._wait = page, dock, rules, wait
        self._controls: list[DockControl] = []
        self._trouble, self._was_covered = "", False
        self.gaps: list[str] = []

    def check(self, menu: DockControl | None = None) -> Check:
        """While the `menu` of modes is open, the dock may be absent or lie behind it."""
        rules, began = self._rules, time.monotonic()
        if self._wait.until(lambda: self._is_clear(menu), rules.grace):
            if self._was_covered and (waited := time.monotonic() - began) > NOTICEABLE:
                self.gaps.append(f"the dock was covered for its first {waited:.0f} s")
            self._wait.until(lambda: not self._is_clear(menu), rules.watch)
        if not (self._trouble or menu):
            self._wait.until(self._is_in_sight, rules.grace)
        clear = f"{counted(len(self._controls), 'control')} stayed clear for {rules.watch:g} s"
        return Check("dock", not self._trouble, self._trouble or clear)

    def _is_clear(self, menu: DockControl | None) -> bool:
        self._controls = find_controls(self._page, self._dock, self._rules.board)
        self._trouble = _first(control.obstacle(menu) for control in self._controls)
        self._was_covered |= bool(self._trouble)
        if not (self._controls or menu):
            self._trouble = missing(self._dock, self._rules)
        return not self._trouble

    def _is_in_sight(self) -> bool:
        if self._is_clear(None):
            self._trouble = _first(control.veil() for control in self._controls)
        return not self._trouble


def missing(place: Place, rules: Rules) -> str:
    return f"no visible control matches `{place if isinstance(place, str) else rules.board}`"


def _first(troubles: Iterable[str]) -> str:
    return next(filter(None, troubles), "")
