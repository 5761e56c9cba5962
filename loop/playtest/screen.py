"""Waiting for, finding, photographing and touching what is on a phone's screen."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import ElementHandle, Error, Frame, JSHandle, Page

from loop.kit import pixels
from loop.kit.camera import devtools, measure, screenshot
from loop.kit.canvas import Canvas, live_frames
from loop.kit.clock import PACE

_ISOLATE, _OUTLINE = (
    Path(__file__).with_name(name).read_text() for name in ("isolate.js", "outline.js")
)
_LONGEST_SIDE, _MOST_MATCHES = 1400, 40


def matches(page: Page, selector: str) -> list[tuple[Frame, ElementHandle]]:
    """In every frame, shown or not."""
    found = []
    for frame in live_frames(page):
        with suppress(Error):  # the frame navigated while it was being read
            found += [(frame, e) for e in frame.locator(selector).element_handles()[:_MOST_MATCHES]]
    return found


def find(page: Page, selector: str) -> Canvas | None:
    """The largest visible match, or failing that the largest transparent one."""
    for may_be_transparent in (False, True):
        found = []
        for frame, element in matches(page, selector):
            with suppress(Error):
                found.append(Canvas(frame, element, measure(frame, element, may_be_transparent)))
        if shown := [each for each in found if each.geometry.visible]:
            return max(shown, key=lambda each: float(np.prod(each.geometry.size)))
    return None


def photograph(page: Page) -> bytes:
    image = pixels.picture(screenshot(page))
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return pixels.jpeg(image)


def part_of(page: Page, thing: Canvas) -> Image.Image:
    """As much of its box as is on screen. Nothing is scrolled."""
    image, geometry = pixels.picture(screenshot(page)), thing.geometry
    scale = image.width / geometry.screen_width
    # The edge blends with what is behind it.
    box = np.clip(geometry.bounds, np.tile(geometry.window[:2], 2), np.tile(geometry.window[2:], 2))
    left, top, right, bottom = ((box + np.array([1, 1, -1, -1])) * scale).round().astype(int)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


@contextmanager
def isolated(frame: Frame, elements: JSHandle, backdrop: str, bare: bool = False) -> Iterator[None]:
    """Hides all but an array of elements. `bare` also hides their children and backgrounds."""
    undo = []
    try:
        while True:
            undo.append(elements.evaluate_handle(_ISOLATE, [backdrop, bare]))
            if not frame.parent_frame:
                break
            elements, bare = frame.frame_element().evaluate_handle("frame => [frame]"), False
            frame = frame.parent_frame
        yield
    finally:
        for restore in undo:
            with suppress(Error):
                restore.evaluate("restore => restore()")


def touch(page: Page, point: tuple[float, float], canvas: ElementHandle | None = None) -> None:
    """A real tap. On a `canvas`, it lasts until a game that polls its input has seen it."""
    x, y = point
    send = devtools(page).send
    if canvas is None:  # held on a busy machine, it could become a long press, which is no click
        page.touchscreen.tap(x, y)
        return
    send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]})
    with suppress(Error):  # the touch led away from the frame
        canvas.evaluate(PACE, [60, 2])
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def outline(page: Page) -> str:
    lines = []
    for frame in live_frames(page):
        with suppress(Error):
            lines += frame.evaluate(_OUTLINE)
    return "\n".join(lines[:80])


_POLL_MS = 250


class Waiting:
    def __init__(self, page: Page, beat: Callable[[], None]) -> None:
        """`beat` tells the parent, which ends a visit only when its page has stopped answering."""
        self._page, self._beat = page, beat

    def until(self, holds: Callable[[], object], seconds: float) -> bool:
        """The last look begins after the deadline, so a slow machine gets one too."""
        deadline, broken = time.monotonic() + seconds, 0
        while True:
            self._beat()
            is_late = time.monotonic() >= deadline
            try:
                if holds():
                    return True
                if is_late:
                    return False
            except Error:
                broken += is_late  # the page moved on while it was being read
                if broken > 3 or self._page.is_closed():
                    raise
            left = 1000 * (deadline - time.monotonic())
            self._page.wait_for_timeout(min(_POLL_MS, max(left, 20)))

    def pause(self, seconds: float) -> None:
        self.until(lambda: False, seconds)
