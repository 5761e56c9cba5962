"""Finds the game's canvas, in any tab, frame or shadow root, and brings it into view."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from playwright.sync_api import BrowserContext, ElementHandle, Error, Frame, JSHandle, Page, Worker

from .camera import Geometry, measure, photograph
from .page_errors import place_of
from .tabs import all_frames, tabs_of
from .tabs import live_frames as live_frames

_NOTES = [
    Path(__file__).with_name(name).read_text()
    for name in ("canvases.js", "decoding.js", "worker_pace.js")
]
_IN_A_WORKER = Path(__file__).with_name("worker_paints.js").read_text()
CANDIDATES = Path(__file__).with_name("candidates.js").read_text()
_SMALL_SHARE = 0.05  # of the screen
_FIRST = "found => found.find(one => !one.why)?.element"
_EACH = """found => found.map(({element: e, box, why}) => [
    e.localName + (e.id && '#' + e.id), Math.round(box.width), Math.round(box.height), why])"""
_MOST_LISTED = 6
_ALL = """() => {
    const under = root => [...root.querySelectorAll('*')].flatMap(
        e => e.localName === 'canvas' ? [e] : e.shadowRoot ? under(e.shadowRoot) : []);
    return [...under(document), ...(window.__nightloopCanvases?.all() ?? [])];
}"""
_CENTRE = "e => e.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'})"


@dataclass(frozen=True)
class Canvas:
    """Or the element that `browser.canvas` names, which may hold a canvas and HTML around it."""

    frame: Frame
    element: ElementHandle
    geometry: Geometry

    @property
    def tab(self) -> Page:
        return self.frame.page

    @property
    def area(self) -> float:
        width, height = self.geometry.size
        return width * height

    @property
    def is_small(self) -> bool:
        return self.area <= _small_area(self.tab)

    def drawn(self) -> JSHandle:
        """The canvas itself."""
        return self.element.evaluate_handle("e => window.__nightloopCanvases?.within(e) ?? e")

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

    def wait_for_workers(self, frames: int) -> None:
        """Until a loop that runs the game in a worker has had so many frames, in real time."""
        if self.tab.workers:
            with suppress(Error):  # an input led away from the frame
                self.element.evaluate("(e, n) => window.__nightloopWorkerFrames?.(e, n)", frames)

    def photograph(self) -> bytes:
        return photograph(self.tab, self.element, self.scrolled_into_view().geometry)

    def _after_scrolling(self) -> "Canvas":
        if self.frame.parent_frame:  # one of another origin asks its parent, which takes a moment
            self.tab.wait_for_timeout(100)
        return replace(self, geometry=measure(self.frame, self.element))


def prepare(context: BrowserContext, screen_axes: bool = False) -> None:
    """Call it before the game loads. Without it, closed shadow roots and slow timers go unseen."""
    context.add_init_script("\n".join(_NOTES))
    context.on("page", lambda tab: tab.on("worker", _note_paints))
    if screen_axes:
        context.add_init_script("window.__nightloopScreenAxes = true")


def _note_paints(worker: Worker) -> None:
    with suppress(Error):  # it has ended
        worker.evaluate(_IN_A_WORKER)


def find_canvas(page: Page, selector: str | None = None) -> Canvas | None:
    """The largest visible canvas of the newest tab that has one, or None. A larger one that has
    been played keeps its place, since the new tab is then likely to be an advert."""
    chosen: Canvas | None = None
    for tab in tabs_of(page):
        canvas = _largest(tab, selector)
        if canvas and (not chosen or (canvas.area > chosen.area + 1 and _was_played(canvas))):
            chosen = canvas
    return chosen


def _largest(tab: Page, selector: str | None) -> Canvas | None:
    found = []
    for frame in live_frames(tab):
        with suppress(Error):  # the frame navigated while it was being read
            if element := _candidates(frame, selector, _FIRST).as_element():
                found.append(Canvas(frame, element, measure(frame, element, bool(selector))))
    shown = [canvas for canvas in found if canvas.geometry.visible and canvas.area]
    return max(shown, key=lambda canvas: canvas.area) if shown else None


def _was_played(canvas: Canvas) -> bool:
    with suppress(Error):  # the frame is being replaced
        return bool(canvas.frame.evaluate("window.__nightloopCanvases?.wasPlayed()"))
    return False


def why_no_canvas(page: Page, selector: str | None = None) -> str:
    """Sentences for when `find_canvas` finds none: the canvases that there are, and why not."""
    seen = _described(page, selector, "is in a frame that is hidden")
    lead = f"Nothing matches `canvas: {selector}`. " if selector and not seen else ""
    if lead:
        seen = _described(page, None, "could be named")
    if not seen:
        places = ", ".join(place_of(tab.url) for tab in tabs_of(page))
        return f"{lead}There is no canvas in any frame of {places}."
    more = f"; and {len(seen) - _MOST_LISTED} more" if seen[_MOST_LISTED:] else ""
    advice = "" if selector else " `canvas` under browser can name the game's."
    return f"{lead}{'; '.join(seen[:_MOST_LISTED])}{more}.{advice}"


def _described(page: Page, selector: str | None, otherwise: str) -> list[str]:
    seen = []
    for frame in all_frames(page):
        with suppress(Error):  # it is being replaced
            for name, width, height, why in _candidates(frame, selector, _EACH).json_value():
                seen.append(
                    f"`{name}` ({width}x{height}, {place_of(frame.url)}) {why or otherwise}"
                )
    return seen


def _candidates(frame: Frame, selector: str | None, then: str) -> JSHandle:
    """What the script `then` makes of them."""
    named = frame.locator(selector).element_handles() if selector else None
    found = f"({CANDIDATES}\n)(named ?? ({_ALL})(), !!named, least)"
    script = f"([named, least]) => ({then})({found})"
    return frame.evaluate_handle(script, [named, _small_area(frame.page)])


def _small_area(tab: Page) -> float:
    size = tab.viewport_size or {"width": 1280, "height": 720}
    return _SMALL_SHARE * size["width"] * size["height"]
