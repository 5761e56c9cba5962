"""Whether a finger can reach the controls, and a real tap on one."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import ElementHandle, Frame, JSHandle, Page

from loop.kit import pixels
from loop.kit.canvas import Canvas
from loop.kit.geometry import Geometry, measure
from loop.kit.regions import WHOLE, Edges
from loop.playtest import screen
from loop.playtest.oracle import Place

_TOOLS = Path(__file__).with_name("dock.js").read_text()
_SPOTS = sorted(product((0.5, 0.15, 0.85), repeat=2), key=lambda spot: spot != (0.5, 0.5))
_MOST_CONTROLS = 60
_HIDES = 0.5  # the share of a control's light that a cover must stop


@dataclass(frozen=True)
class Control:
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
    def centre(self) -> tuple[float, float]:
        return self.geometry.point(*self.spots[0])

    def obstacle(self, excused: "Control | None" = None) -> str:
        """What keeps a finger from it, or "". A cover that holds `excused` is a menu."""
        if not self.geometry.shows(*self.spots[0]):
            return f"{self.name} is off the screen"
        for frame, element, points in self._layers():
            menu = excused.element if excused and excused.frame is frame else None
            centre, *others = takers = self._call(frame, "takers", element, points, menu)
            if centre or sum(map(bool, others)) >= 3:  # fewer may be a neighbour's badge
                return f"a tap on {self.name} goes to {next(filter(None, takers))}"
        return ""

    def veil(self) -> str:
        """What hides it while letting taps through, or ""."""
        for frame, element, points in self._layers():
            script = "(tools, given) => tools.ghosts(...given)"
            ghosts = self._tools_of(frame).evaluate_handle(script, [element, points])
            if ghosts.evaluate("ghosts => ghosts.length") and self._opacity(frame, ghosts) > _HIDES:
                return f"{self._call(frame, 'name', ghosts.get_property('0'))} hides {self.name}"
        return ""

    def tap(self) -> None:
        script = "(control, dock) => (__nightloopPlaytest.aimAt(control, dock), control.localName)"
        is_canvas = self.element.evaluate(script, self.dock) == "canvas"
        screen.touch(self.frame.page, self.centre, self.element if is_canvas else None)

    @property
    def spots(self) -> list[tuple[float, float]]:
        left, top, right, bottom = self.region
        return [(left + x * (right - left), top + y * (bottom - top)) for x, y in _SPOTS]

    def _layers(self) -> list[tuple[Frame, ElementHandle, list[list[float]]]]:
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
            self._tools[frame] = frame.evaluate_handle(_TOOLS)
        return self._tools[frame]


def find_controls(page: Page, place: Place, board: str) -> list[Control]:
    """Empty when the dock is not shown. A dock with no buttons of its own is one control."""
    if not (dock := screen.find(page, place if isinstance(place, str) else board)):
        return []
    frame, element = dock.frame, dock.element
    if not isinstance(place, str):
        return [Control(frame, element, element, dock.geometry, place)]
    if not measure(frame, element).visible:  # it is transparent
        return []
    tools = {frame: frame.evaluate_handle(_TOOLS)}
    found = tools[frame].evaluate_handle("(tools, dock) => tools.controls(dock)", element)
    controls = filter(None, (each.as_element() for each in found.get_properties().values()))
    return [
        Control(frame, control, element, measure(frame, control), WHOLE, tools)
        for control in list(controls)[:_MOST_CONTROLS]
    ]


def was_taken(heard: set[str]) -> bool:
    """Whether the page kept a tap from the dock. A game that acts on touch cancels the click."""
    if "click sent" in heard:
        return "click arrived" not in heard
    return not heard & {"pointerdown arrived", "touchstart arrived"}
