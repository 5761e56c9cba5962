"""Finds the game's canvas, in any frame or shadow root, and brings it into view."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from playwright.sync_api import BrowserContext, ElementHandle, Error, Frame, Page

from .camera import Geometry, measure, photograph

_NOTES = [Path(__file__).with_name(name).read_text() for name in ("canvases.js", "decoding.js")]
# Smaller canvases are logos, charts and thumbnails. `browser.canvas` names a small game.
_SMALLEST_SHARE = 0.05
_LARGEST = """([all, named]) => {
    const area = element => {
        const box = element.getBoundingClientRect();
        const parked = box.right + scrollX <= 0 && document.dir !== 'rtl';
        const shown = element.checkVisibility({visibilityProperty: true, opacityProperty: !named});
        return shown && !parked ? box.width * box.height : 0;
    };
    const areas = all.map(area);
    return areas.some(Boolean) ? all[areas.indexOf(Math.max(...areas))] : null;
}"""
_ALL = """() => {
    const under = root => [...root.querySelectorAll('*')].flatMap(
        e => e.localName === 'canvas' ? [e] : e.shadowRoot ? under(e.shadowRoot) : []);
    return [...under(document), ...(window.__nightloopCanvases?.all() ?? [])];
}"""
_CENTRE = "e => e.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'})"


@dataclass(frozen=True)
class Canvas:
    frame: Frame
    element: ElementHandle
    geometry: Geometry

    def point(self, x: float, y: float) -> tuple[float, float]:
        return self.geometry.point(x, y)

    def scrolled_into_view(self) -> "Canvas":
        if self.geometry.in_view:
            return self
        self.element.evaluate(_CENTRE)
        return self._after_scrolling()

    def scrolled_to(self, x: float, y: float) -> "Canvas":
        """For a canvas that is larger than the screen, or than its frame."""
        if self.geometry.shows(x, y):
            return self
        left, top = self.geometry.point(x, y) - self.geometry.bounds[:2]
        # As a trial, this only scrolls.
        self.element.hover(position={"x": left, "y": top}, force=True, trial=True)
        return self._after_scrolling()

    def photograph(self) -> bytes:
        return photograph(self.frame.page, self.element, self.scrolled_into_view().geometry)

    def _after_scrolling(self) -> "Canvas":
        if self.frame.parent_frame:  # one of another origin asks its parent, which takes a moment
            self.frame.page.wait_for_timeout(100)
        return replace(self, geometry=measure(self.frame, self.element))


def prepare(context: BrowserContext, screen_axes: bool = False) -> None:
    """Call it before the game loads. Without it, closed shadow roots and slow timers go unseen."""
    context.add_init_script("\n".join(_NOTES))
    if screen_axes:
        context.add_init_script("window.__nightloopScreenAxes = true")


def live_frames(page: Page) -> list[Frame]:
    # A frame that has not begun to load has no script context, and calls into it hang.
    return [frame for frame in page.frames if frame.url and not frame.is_detached()]


def find_canvas(page: Page, selector: str | None = None) -> Canvas | None:
    """The largest visible canvas, or None when there is none right now."""
    size = page.viewport_size or {"width": 1280, "height": 720}
    best, most = None, 0 if selector else _SMALLEST_SHARE * size["width"] * size["height"]
    for frame in live_frames(page):
        with suppress(Error):  # the frame navigated while it was being read
            if element := _largest(frame, selector):
                geometry = measure(frame, element, named=bool(selector))
                width, height = geometry.size
                if geometry.visible and width * height > most:
                    best, most = Canvas(frame, element, geometry), width * height
    return best


def _largest(frame: Frame, selector: str | None) -> ElementHandle | None:
    if selector is None:
        return frame.evaluate_handle(f"() => ({_LARGEST})([({_ALL})(), false])").as_element()
    named = frame.locator(selector).element_handles()
    return frame.evaluate_handle(_LARGEST, [named, True]).as_element()
