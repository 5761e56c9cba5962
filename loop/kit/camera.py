"""Photographs a canvas upright, so that the picture's fractions are the canvas's."""

import base64
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from playwright.sync_api import CDPSession, ElementHandle, Error, Frame, Page

from . import pixels
from .clock import clock_of
from .geometry import Geometry

_sessions: WeakKeyDictionary[Page, CDPSession] = WeakKeyDictionary()


def devtools(page: Page) -> CDPSession:
    if page not in _sessions:
        _sessions[page] = page.context.new_cdp_session(page)
        page.once("close", _forget)
    return _sessions[page]


def _forget(page: Page) -> None:
    _sessions.pop(page, None)


def photograph(page: Page, element: ElementHandle, geometry: Geometry) -> bytes:
    """From a screenshot, because `toDataURL` is black on WebGL."""
    clock_of(page).draw()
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
    width, height = (max(1, round(side)) for side in geometry.size)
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
