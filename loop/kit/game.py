"""The `game` fixture. Its docstrings are the coder's reference, so they are kept exact."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from playwright.sync_api import Page

from . import pixels
from .camera import devtools
from .canvas import Canvas, find_canvas
from .clock import Loading, clock_of
from .regions import WHOLE, edges

_GAP_MS = 120  # inputs closer together than this get lost
_POLL_MS = 150
_LOOK_MS, _RELEASE_MS = 100, 32  # about what each takes
_LOADING_SECONDS, _BLANK_SECONDS = 5, 3  # the most that the first input waits for each
_FOCUS = """element => {
    window.focus();
    if (!element.hasAttribute('tabindex')) element.tabIndex = -1;
    element.focus({preventScroll: true, focusVisible: false});
}"""


@dataclass(frozen=True)
class Input:
    label: str
    points: tuple[tuple[float, float], ...] = ()


class Observer:
    """Told what a test does. It may raise to refuse an input."""

    def before_input(self, action: Input) -> None: ...

    def saw(self, frame: bytes) -> None: ...

    def needs_frames(self) -> bool:
        """Whether it watches the looks for something, so that a wait must leave none out."""
        return False

    def inputs_sent(self) -> int:
        return 0

    def answer_awaited(self) -> None:
        """Vision is busy with a question, so it must not be asked another."""

    def answered(self, answer: str) -> None: ...

    def read_number(self, words: str) -> None: ...

    def time_passed(self) -> None: ...


class Game:
    def __init__(
        self, page: Page, selector: str | None = None, observer: Observer | None = None
    ) -> None:
        self._page, self._selector = page, selector
        self._observer = observer or Observer()
        self._loading, self._clock = Loading(page), clock_of(page)
        self._first_seen = self._last_input = 0.0
        self._found: tuple[object, Canvas] | None = None

    def press(self, x: float, y: float, hold_ms: float = 100) -> None:
        """Real mouse input: move, down, hold, up. x and y are fractions of the canvas, 0 to 1."""
        canvas = self._begin(Input(f"press({x:g}, {y:g}, hold_ms={hold_ms:g})", ((x, y),)))
        self._hover(canvas, x, y)
        self._page.mouse.down()
        self._hold(canvas, hold_ms)
        self._page.mouse.up()
        self._end()

    def touch(self, x: float, y: float, hold_ms: float = 100) -> None:
        """As `press`, with a finger."""
        canvas = self._begin(Input(f"touch({x:g}, {y:g}, hold_ms={hold_ms:g})", ((x, y),)))
        self._after_release(canvas)
        self._finger("touchStart", *canvas.point(x, y))
        self._hold(canvas, hold_ms)
        self._finger("touchEnd")
        self._end()

    def drag(self, x1: float, y1: float, x2: float, y2: float, duration_ms: float = 300) -> None:
        """Holds the mouse down from one point to another."""
        canvas = self._begin(Input(f"drag({x1:g}, {y1:g}, {x2:g}, {y2:g})", ((x1, y1), (x2, y2))))
        self._hover(canvas, x1, y1)
        self._page.mouse.down()
        self._travel(canvas, (x1, y1), (x2, y2), duration_ms, self._page.mouse.move)
        self._page.mouse.up()
        self._end()

    def swipe(self, x1: float, y1: float, x2: float, y2: float, duration_ms: float = 200) -> None:
        """As `drag`, with a finger."""
        canvas = self._begin(Input(f"swipe({x1:g}, {y1:g}, {x2:g}, {y2:g})", ((x1, y1), (x2, y2))))
        self._after_release(canvas)
        self._finger("touchStart", *canvas.point(x1, y1))
        self._travel(canvas, (x1, y1), (x2, y2), duration_ms, partial(self._finger, "touchMove"))
        self._finger("touchEnd")
        self._end()

    def key(self, name: str, hold_ms: float = 100) -> None:
        """Gives the canvas the keyboard and holds a key: "Space", "Enter", "ArrowLeft", "a"."""
        canvas = self._begin(Input(f"key({name!r})"))
        canvas.element.evaluate(_FOCUS)
        self._after_release(canvas)
        self._page.keyboard.down(name)
        self._hold(canvas, hold_ms)
        self._page.keyboard.up(name)
        self._end()

    def focus(self) -> None:
        """Gives the canvas the keyboard without a click."""
        self._canvas().element.evaluate(_FOCUS)

    def wait(self, ms: float) -> None:
        """Lets the game run for this many milliseconds."""
        deadline = self._clock.now() + ms / 1000
        while (left := deadline - self._clock.now()) > 1e-6:
            self._clock.wait(min(left * 1000, 500))
            self._observer.time_passed()

    def wait_for_canvas(self, timeout_ms: float = 10_000) -> None:
        """Fails unless a canvas appears. Every other call waits for one too, in any iframe."""
        self._canvas(timeout_ms)

    def wait_until_loaded(self) -> None:
        """Waits up to 5 s while files load or the canvas is blank. The first input does too."""
        canvas = self._canvas()
        while (waited := self._clock.now() - self._first_seen) < _LOADING_SECONDS and (
            self._loading.goes_on(canvas.frame)
            or (waited < _BLANK_SECONDS and pixels.is_blank(canvas.photograph()))
        ):
            self.wait(100)
            canvas = self._canvas()

    def look(self) -> bytes:
        """A picture of the canvas now, for `changed` and `emptied`."""
        frame = self._canvas().photograph()
        self._observer.saw(frame)
        self._clock.spend(_LOOK_MS)
        return frame

    def changed(self, since: bytes, region: Sequence[float] = WHOLE, share: float = 0.02) -> bool:
        """Whether more than `share` of a region differs from an earlier `look()`."""
        return pixels.difference(since, self.look(), edges(region)) > share

    def emptied(self, since: bytes, region: Sequence[float] = WHOLE) -> bool:
        """Whether a region has lost most of the detail that it had in an earlier `look()`."""
        return pixels.emptied(since, self.look(), edges(region))

    def wait_for_motion(
        self, region: Sequence[float] = WHOLE, share: float = 0.02, timeout_ms: float = 5000
    ) -> bytes:
        """Fails unless over `share` of the region changes. Idle animation counts as motion.
        Returns the picture that showed it."""
        first, deadline = self.look(), self._clock.now() + timeout_ms / 1000
        while pixels.difference(first, frame := self.look(), edges(region)) <= share:
            if self._clock.now() > deadline:
                raise AssertionError(f"nothing moved in {list(region)} for {timeout_ms:g} ms")
            self.wait(_POLL_MS)
        return frame

    def wait_for_stillness(
        self,
        region: Sequence[float] = WHOLE,
        share: float = 0.02,
        for_ms: float = 400,
        timeout_ms: float = 10_000,
    ) -> None:
        """Fails unless the region changes by no more than `share` for `for_ms`."""
        deadline = self._clock.now() + timeout_ms / 1000
        anchor, since = self.look(), self._clock.now()
        while self._clock.now() - since < for_ms / 1000:
            self.wait(_POLL_MS)
            frame = self.look()
            if pixels.difference(anchor, frame, edges(region)) > share:
                anchor, since = frame, self._clock.now()
                if since > deadline:
                    raise AssertionError(f"{list(region)} still moved after {timeout_ms:g} ms")

    def _canvas(self, timeout_ms: float = 10_000) -> Canvas:
        deadline = self._clock.now() + timeout_ms / 1000
        layout = self._clock.catch_up()
        if self._found and self._found[0] == layout and not self._selector:
            return self._found[1]
        while not (canvas := find_canvas(self._page, self._selector)):
            if self._clock.now() > deadline:
                raise AssertionError(f"no game canvas was visible in any frame of {self._page.url}")
            self._clock.linger(2 * _POLL_MS)
            self._observer.time_passed()
            layout = self._clock.catch_up()
        self._first_seen, self._found = self._first_seen or self._clock.now(), (layout, canvas)
        return canvas

    def _begin(self, action: Input) -> Canvas:
        if not all(0 <= value <= 1 for point in action.points for value in point):
            raise ValueError(
                f"{action.label}: give fractions of the canvas from 0 to 1, not pixels"
            )
        self.wait(_GAP_MS - (self._clock.now() - self._last_input) * 1000)
        if not self._last_input:
            self.wait_until_loaded()  # a visible canvas is not a ready game
        self._canvas()
        self._observer.before_input(action)
        # Measured last: the observer takes its time, and its looks may scroll the page.
        canvas = self._canvas().scrolled_into_view()
        return canvas.scrolled_to(*action.points[0]) if action.points else canvas

    def _hover(self, canvas: Canvas, x: float, y: float) -> None:
        """Some engines find what is under the pointer a frame before they take its press."""
        self._page.mouse.move(*canvas.point(x, y))
        self._hold(canvas, 0, frames=1)

    def _after_release(self, canvas: Canvas) -> None:
        """An engine that never saw the last input end takes this one for more of the same."""
        if self._clock.now() - self._last_input < 1.5:
            self._hold(canvas, 0, frames=1)

    def _finger(self, kind: str, *point: float) -> None:
        # Playwright's own tap can be neither held nor moved.
        points = [{"x": point[0], "y": point[1]}] if point else []
        devtools(self._page).send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def _travel(
        self,
        canvas: Canvas,
        start: tuple[float, float],
        end: tuple[float, float],
        ms: float,
        move: Callable[[float, float], None],
    ) -> None:
        for step in range(1, 9):
            self._hold(canvas, ms / 8, frames=1)
            move(*canvas.point(*(a + (b - a) * step / 8 for a, b in zip(start, end, strict=True))))
        self._hold(canvas, 0)

    def _end(self) -> None:
        self._last_input = self._clock.now()
        self._clock.spend(_RELEASE_MS)
        self._observer.time_passed()

    def _hold(self, canvas: Canvas, ms: float, frames: int = 2) -> None:
        # Engines that poll input once a frame miss a press shorter than that frame.
        self._clock.hold(canvas.element, ms, frames)
