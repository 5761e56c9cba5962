"""Finds the game's canvas, in any frame, and photographs it."""

from contextlib import suppress
from dataclasses import dataclass

from playwright.sync_api import ElementHandle, Error, FloatRect, Frame, Page

# Smaller canvases are logos, charts and thumbnails. `browser.canvas` names a small game.
_SMALLEST_SHARE = 0.05
_AREAS = """all => all.map(element => {
    const box = element.getBoundingClientRect();
    return element.checkVisibility({visibilityProperty: true}) ? box.width * box.height : 0;
})"""


@dataclass(frozen=True)
class Canvas:
    frame: Frame
    element: ElementHandle
    box: FloatRect  # in the page's viewport

    def point(self, x: float, y: float) -> tuple[float, float]:
        box = self.box
        return (
            box["x"] + min(x * box["width"], box["width"] - 1),
            box["y"] + min(y * box["height"], box["height"] - 1),
        )

    @property
    def in_view(self) -> bool:
        size, box = self.frame.page.viewport_size, self.box
        return size is None or (
            min(box["x"], box["y"]) >= -1
            and box["x"] + box["width"] <= size["width"] + 1
            and box["y"] + box["height"] <= size["height"] + 1
        )

    def scrolled_into_view(self) -> "Canvas":
        if self.in_view:
            return self
        self.element.evaluate(
            "e => e.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'})"
        )
        # A cross-origin frame asks its parent to scroll, which takes a moment.
        self.frame.page.wait_for_timeout(100)
        return Canvas(self.frame, self.element, self.element.bounding_box() or self.box)

    def photograph(self) -> bytes:
        # `toDataURL` is black on WebGL, and an element's own screenshot is three times as slow.
        shown = self.scrolled_into_view()
        if not shown.in_view:
            return self.element.screenshot(type="jpeg", quality=85, scale="css")
        return self.frame.page.screenshot(
            clip=shown.box, type="jpeg", quality=85, scale="css", caret="initial"
        )


def live_frames(page: Page) -> list[Frame]:
    # A frame that has not begun to load has no script context, and calls into it hang.
    return [frame for frame in page.frames if frame.url and not frame.is_detached()]


def find_canvas(page: Page, selector: str | None = None) -> Canvas | None:
    """The largest visible canvas, or None when there is none right now."""
    size = page.viewport_size or {"width": 1280, "height": 720}
    best, most = None, 0 if selector else _SMALLEST_SHARE * size["width"] * size["height"]
    for frame in live_frames(page):
        with suppress(Error):  # the frame navigated while it was being read
            matches = frame.locator(selector or "canvas")
            areas = matches.evaluate_all(_AREAS)
            if not any(areas):
                continue
            element = matches.nth(areas.index(max(areas))).element_handle(timeout=2000)
            box = element.bounding_box()
            if box and box["width"] * box["height"] > most:
                best, most = Canvas(frame, element, box), box["width"] * box["height"]
    return best
