"""Where a canvas lies on the screen, through frames and CSS transforms, and its upright picture."""

import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from playwright.sync_api import BrowserContext, CDPSession, ElementHandle, Error, Frame, Page

from . import pixels
from .clock import clock_of

_MEASURE = Path(__file__).with_name("geometry.js").read_text()
_Numbers = NDArray[np.float64]
_UNIT = np.array([0.0, 0.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Lengths are CSS pixels of the top page, from the corner of what is on screen."""

    matrix: _Numbers  # takes fractions of the canvas to the screen
    window: _Numbers  # left, top, right and bottom of the part of the screen that can show it
    screen_width: float
    visible: bool
    own: _Numbers  # like `matrix`, but to the viewport of its own frame

    @property
    def size(self) -> tuple[float, float]:
        """Along the canvas's own sides, which may be turned."""
        width, height = np.hypot(*self.matrix[:2, :2])
        return float(width), float(height)

    @property
    def pixels(self) -> tuple[int, int]:
        """The size of its picture."""
        width, height = (max(1, round(side)) for side in self.size)
        return width, height

    @property
    def is_turned(self) -> bool:
        return not np.allclose(self.matrix[:2, :2], np.diag(self.size), atol=1)

    @property
    def bounds(self) -> _Numbers:
        return _bounds(self.matrix, _UNIT)

    def point(self, x: float, y: float) -> tuple[float, float]:
        # The edge itself belongs to whatever is beside the canvas.
        margin = 0.5 / np.maximum(self.size, 1)
        left, top, _ = self.matrix @ [*np.clip([x, y], margin, 1 - 2 * margin), 1]
        return float(left), float(top)

    def fractions(self, left: float, top: float) -> tuple[float, float]:
        """The reverse of `point`."""
        x, y, _ = np.linalg.solve(self.matrix, [left, top, 1])
        return float(x), float(y)

    def shows(self, x: float, y: float) -> bool:
        point = np.array(self.point(x, y))
        return bool((self.window[:2] <= point).all() and (point < self.window[2:]).all())

    @property
    def in_view(self) -> bool:
        spare = (self.bounds - self.window) * [1, 1, -1, -1]
        return bool(spare.min() >= -1)


def measure(frame: Frame, element: ElementHandle, named: bool = False) -> Geometry:
    """A canvas that is `named` may be transparent, as a layer that only takes input is."""
    facts = element.evaluate(_MEASURE, named)
    matrix, window, visible = np.array(facts["matrix"]), np.array(facts["window"]), facts["visible"]
    own = matrix
    while frame.parent_frame:
        facts = frame.frame_element().evaluate(_MEASURE, named)
        (width, height), (left, top) = np.maximum(facts["size"], 1), facts["inset"]
        inside = [[1 / width, 0, left / width], [0, 1 / height, top / height], [0, 0, 1]]
        outwards = np.array(facts["matrix"]) @ inside
        matrix, window = outwards @ matrix, _overlap(_bounds(outwards, window), facts["window"])
        frame, visible = frame.parent_frame, visible and facts["visible"]
    # On a phone, the screen can be moved about over the page's viewport.
    left, top = facts["origin"]
    shift = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]], float)
    return Geometry(shift @ matrix, _bounds(shift, window), facts["span"], visible, own)


def _bounds(matrix: _Numbers, edges: _Numbers) -> _Numbers:
    corners = (matrix @ [edges[[0, 2, 0, 2]], edges[[1, 1, 3, 3]], np.ones(4)])[:2]
    return np.concatenate([corners.min(axis=1), corners.max(axis=1)])


def _overlap(a: _Numbers, b: _Numbers) -> _Numbers:
    return np.concatenate([np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])])


_sessions: WeakKeyDictionary[Page, CDPSession] = WeakKeyDictionary()
_changes: dict[BrowserContext, Callable[[bytes], bytes] | None] = {}


def retouch(page: Page, change: Callable[[bytes], bytes] | None) -> None:
    """Has every later photograph of the visit's canvas go through `change`, to plant a bug."""
    _changes[page.context] = change
    page.context.once("close", _forget_change)


def _forget_change(context: BrowserContext) -> None:
    _changes.pop(context, None)


def devtools(page: Page) -> CDPSession:
    if page not in _sessions:
        _sessions[page] = page.context.new_cdp_session(page)
        page.once("close", _forget)
    return _sessions[page]


def _forget(page: Page) -> None:
    _sessions.pop(page, None)


def photograph(page: Page, element: ElementHandle, geometry: Geometry) -> bytes:
    from_the_screen = partial(_photograph, page, element, geometry)
    frame = clock_of(page).picture(element, geometry.pixels, from_the_screen)
    change = _changes.get(page.context)
    return change(frame) if change else frame


def _photograph(page: Page, element: ElementHandle, geometry: Geometry) -> bytes:
    """From a screenshot, because `toDataURL` is black on WebGL."""
    if geometry.in_view:
        shot = pixels.picture(screenshot(page))
        return _upright(shot, geometry, np.zeros(2), shot.width / geometry.screen_width)
    shot = pixels.picture(element.screenshot(type="jpeg", quality=90, scale="css"))
    left, _, right, _ = bounds = geometry.bounds
    return _upright(shot, geometry, bounds[:2], shot.width / (right - left))


def screenshot(page: Page) -> bytes:
    """Playwright's screenshot costs several of the game's frames, and Chromium's own costs one.

    It is cropped afterwards: Chromium's `clip` is no quicker, and undoes the emulated device.
    """

    def give_up(frame: Frame) -> None:
        # Chromium never answers for a page that was replaced, and the call has no timeout.
        if frame.parent_frame is None and (session := _sessions.pop(page, None)):
            with suppress(Error):
                session.detach()

    page.on("framenavigated", give_up)
    try:
        options = {"format": "jpeg", "quality": 90, "optimizeForSpeed": True}
        return base64.b64decode(devtools(page).send("Page.captureScreenshot", options)["data"])
    except Error:  # that, or another browser than Chromium
        return page.screenshot(type="jpeg", quality=90, caret="initial")
    finally:
        page.remove_listener("framenavigated", give_up)


def _upright(
    shot: Image.Image, geometry: Geometry, corner: NDArray[np.float64], scale: float
) -> bytes:
    """`shot` begins at `corner` of the screen, and has `scale` pixels for each of the page's."""
    width, height = geometry.pixels
    matrix = geometry.matrix[:2] / [width, height, 1]
    matrix[:, 2] -= corner
    # Whole pixels are copied as they are: blurring them would cost OCR its small print.
    exact = np.allclose(np.abs(matrix[:, :2] * scale).max(axis=1), 1, atol=0.002)
    left, top = (matrix[:, 2] * scale).round().astype(int).tolist()
    if np.allclose(matrix[:, :2] * scale * [width, height], np.diag([width, height]), atol=0.01):
        return pixels.jpeg(shot.crop((left, top, left + width, top + height)))
    how = Image.Resampling.NEAREST if exact else Image.Resampling.BILINEAR
    numbers = tuple((matrix * scale).ravel())
    return pixels.jpeg(shot.transform((width, height), Image.Transform.AFFINE, numbers, how))
