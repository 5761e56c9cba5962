"""The `game` fixture. Its docstrings are the coder's reference, so they are kept exact."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from playwright.sync_api import Error, Locator, Page

from . import pixels
from .camera import devtools
from .canvas import Canvas, find_canvas, why_no_canvas
from .clock import Loading, clock_of
from .keyboard import chord, give_focus, set_key
from .regions import WHOLE, edges
from .tabs import live_frames, tabs_of

_GAP_MS = 120  # inputs closer together than this get lost
_POLL_MS = 150
_SHARED_SECONDS = 0.15
_LOOK_MS, _RELEASE_MS = 100, 32  # about what each takes
# The most that the first input waits for each. A small canvas may be a loader's, or a logo.
_LOADING_SECONDS, _BLANK_SECONDS, _SMALL_SECONDS = 5, 3, 2
_CONTROL_SECONDS = 5
Button = Literal["left", "right", "middle"]


@dataclass(frozen=True)
class Input:
    label: str
    points: tuple[tuple[float, float], ...] = ()


@dataclass
class _SharedLook:
    frame: bytes = b""
    time: float = 0
    inputs: int = 0  # that had been sent
    checks: list[object] = field(default_factory=list)


class Observer:
    """Told what a test does. It may raise to refuse an input."""

    def before_input(self, action: Input) -> None: ...

    def after_input(self) -> None: ...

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
        self._shared = _SharedLook()
        self._first_seen = self._last_input = 0.0
        self._is_loaded = False
        self._found: tuple[object, Canvas] | None = None
        self._held: list[Callable[[], None]] = []  # each lets go of a button or a key

    def press(self, x: float, y: float, hold_ms: float = 100, button: Button = "left") -> None:
        """Real mouse input: move, down, hold, up. x and y are fractions of the canvas, 0 to 1.
        `button` may be "right" or "middle"."""
        label = f"press({x:g}, {y:g}, hold_ms={hold_ms:g}{_named(button)})"
        with self._sending(Input(label, ((x, y),))) as canvas:
            self._press(canvas, canvas.tab, canvas.point(x, y), hold_ms, button)

    def click(self, control: str | Locator, hold_ms: float = 100) -> None:
        """As `press`, on an HTML control of the game: a selector in any frame of its tab, such as
        "text=Spin", or a locator. It waits up to 5 s for the control to be shown and enabled."""
        found = self._control(control)
        found.scroll_into_view_if_needed()
        x, y = self._canvas().geometry.fractions(*_middle(found))
        name = control if isinstance(control, str) else (found.text_content() or "").strip()[:30]
        points = ((x, y),) if 0 <= x <= 1 and 0 <= y <= 1 else ()
        with self._sending(Input(f"click({name!r})", points)) as canvas:
            found.scroll_into_view_if_needed()
            self._press(canvas, found.page, _middle(found), hold_ms, "left")

    def touch(self, x: float, y: float, hold_ms: float = 100) -> None:
        """As `press`, with a finger."""
        label = f"touch({x:g}, {y:g}, hold_ms={hold_ms:g})"
        with self._sending(Input(label, ((x, y),))) as canvas:
            self._after_release(canvas)
            _finger(canvas, "touchStart", *canvas.point(x, y))
            self._hold(canvas, hold_ms)
            _finger(canvas, "touchEnd")

    def drag(self, x1: float, y1: float, x2: float, y2: float, duration_ms: float = 300) -> None:
        """Holds the mouse down from one point to another."""
        action = Input(f"drag({x1:g}, {y1:g}, {x2:g}, {y2:g})", ((x1, y1), (x2, y2)))
        with self._sending(action) as canvas:
            self._hover(canvas, x1, y1)
            canvas.tab.mouse.down()
            self._travel(canvas, (x1, y1), (x2, y2), duration_ms, canvas.tab.mouse.move)
            canvas.tab.mouse.up()

    def swipe(self, x1: float, y1: float, x2: float, y2: float, duration_ms: float = 200) -> None:
        """As `drag`, with a finger."""
        action = Input(f"swipe({x1:g}, {y1:g}, {x2:g}, {y2:g})", ((x1, y1), (x2, y2)))
        with self._sending(action) as canvas:
            self._after_release(canvas)
            _finger(canvas, "touchStart", *canvas.point(x1, y1))
            move = partial(_finger, canvas, "touchMove")
            self._travel(canvas, (x1, y1), (x2, y2), duration_ms, move)
            _finger(canvas, "touchEnd")

    def wheel(self, x: float, y: float, down: float, right: float = 0) -> None:
        """Turns the wheel over a point. A notch is 120, and a negative turn is up, or left."""
        with self._sending(Input(f"wheel({x:g}, {y:g}, {down:g}, {right:g})", ((x, y),))) as canvas:
            self._hover(canvas, x, y)
            canvas.tab.mouse.wheel(right, down)
            self._hold(canvas, 50)  # the page gets it after the call has returned

    def key(self, name: str, hold_ms: float = 100) -> None:
        """Holds a key, or several at once: "Space", "Enter", "a", "ArrowRight+Space"."""
        with self._sending(Input(f"key({name!r})")) as canvas:
            give_focus(canvas)
            self._after_release(canvas)
            self._strike(canvas, chord(name), hold_ms)

    def type(self, text: str) -> None:
        """Types text, key by key. It counts as one input."""
        # The text may be a secret.
        with self._sending(Input(f"type({len(text)} characters)")) as canvas:
            give_focus(canvas, is_text=True)
            for letter in text:
                self._hold(canvas, 0, frames=1)
                self._strike(canvas, [letter], 0)

    def hold(self, x: float, y: float, button: Button = "left") -> None:
        """Presses the mouse and keeps it down until `release()`, so that you can look meanwhile."""
        with self._sending(Input(f"hold({x:g}, {y:g}{_named(button)})", ((x, y),))) as canvas:
            self._hover(canvas, x, y)
            canvas.tab.mouse.down(button=button)
            self._held.append(partial(canvas.tab.mouse.up, button=button))
            self._hold(canvas, 0)

    def hold_key(self, name: str) -> None:
        """As `hold`, for a key or several."""
        with self._sending(Input(f"hold_key({name!r})")) as canvas:
            give_focus(canvas)
            self._after_release(canvas)
            for key in chord(name):
                set_key(canvas.tab, key, is_down=True)
                self._held.append(partial(set_key, canvas.tab, key, is_down=False))
            self._hold(canvas, 0)

    def move(self, x: float, y: float) -> None:
        """Moves the mouse to a point, whether or not it is held down."""
        with self._sending(Input(f"move({x:g}, {y:g})", ((x, y),))) as canvas:
            canvas.tab.mouse.move(*canvas.point(x, y), steps=4)
            self._hold(canvas, 0)

    def release(self) -> None:
        """Lets go of all that `hold` and `hold_key` hold. It counts as an input of its own."""
        if not self._held:
            raise ValueError("release(): nothing is held. Call hold or hold_key first")
        with self._sending(Input("release()")):
            while self._held:
                self._held.pop()()

    def focus(self) -> None:
        """Gives the canvas the keyboard without a click. Keys otherwise go where the game put the
        focus, or to the canvas if it put it nowhere."""
        give_focus(self._canvas(), is_forced=True)

    def tab(self) -> Page:
        """The Playwright page of the tab that has the game, or else of the newest tab."""
        tabs = tabs_of(self._page)
        canvas = find_canvas(self._page, self._selector) if tabs[1:] else None
        return canvas.tab if canvas else tabs[0]

    def wait(self, ms: float) -> None:
        """Lets the game run for this many milliseconds."""
        deadline = self._clock.now() + ms / 1000
        while (left := deadline - self._clock.now()) > 1e-6:
            self._clock.wait(min(left * 1000, 500))
            self._observer.time_passed()

    def wait_for_canvas(self, timeout_ms: float = 10_000) -> None:
        """Fails unless a canvas appears. Every other call waits for one too, in any tab."""
        self._canvas(timeout_ms)

    def wait_until_loaded(self) -> None:
        """Waits up to 5 s while files load or the canvas is blank. The first input does too."""
        canvas = self._canvas()
        while (waited := self._clock.now() - self._first_seen) < _LOADING_SECONDS and (
            self._loading.goes_on(canvas.frame)
            or (waited < _SMALL_SECONDS and canvas.is_small and not self._selector)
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
        return (
            pixels.difference(since, self._look_for("changed", since, *region), edges(region))
            > share
        )

    def emptied(self, since: bytes, region: Sequence[float] = WHOLE) -> bool:
        """Whether a region has lost most of the detail that it had in an earlier `look()`."""
        return pixels.emptied(since, self._look_for("emptied", since, *region), edges(region))

    def wait_for_motion(
        self,
        region: Sequence[float] = WHOLE,
        share: float = 0.02,
        timeout_ms: float = 5000,
        since: bytes | None = None,
    ) -> bytes:
        """Fails unless over `share` of the region changes, from now or `since` an earlier `look()`.
        Idle animation counts as motion. Returns the picture that showed it."""
        first, deadline = since or self.look(), self._clock.now() + timeout_ms / 1000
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

    def _look_for(self, *check: object) -> bytes:
        """Checks in a row share a picture. One that is repeated gets another."""
        last, inputs = self._shared, self._observer.inputs_sent()
        is_old = self._clock.now() - last.time > _SHARED_SECONDS
        if is_old or check in last.checks or last.inputs != inputs or self._last_input > last.time:
            began = self._clock.now()
            last = self._shared = _SharedLook(self.look(), began, inputs)
        last.checks.append(check)
        return last.frame

    def _canvas(self, timeout_ms: float = 10_000) -> Canvas:
        deadline = self._clock.now() + timeout_ms / 1000
        while not (canvas := self._canvas_now()):
            if self._clock.now() > deadline:
                why = why_no_canvas(self._page, self._selector)
                raise AssertionError(f"no game canvas was visible. {why}")
            self._clock.linger(2 * _POLL_MS)
            self._observer.time_passed()
        return canvas

    def _canvas_now(self) -> Canvas | None:
        layout = self._clock.layout()
        known, last = self._found or (None, None)
        if (
            last
            and known == layout
            and not (self._selector or last.is_small or last.tab.is_closed())
        ):
            return last
        if canvas := find_canvas(self._page, self._selector):
            if not last or last.tab is not canvas.tab or last.is_small > canvas.is_small:
                self._first_seen, self._is_loaded = self._clock.now(), False
            self._found = layout, canvas
        return canvas

    def _control(self, control: str | Locator) -> Locator:
        canvas, deadline = self._canvas(), self._clock.now() + _CONTROL_SECONDS
        while True:
            frames = [canvas.frame, *live_frames(canvas.tab)]
            places = [f.locator(control) for f in frames] if isinstance(control, str) else [control]
            shown = (one for place in places for one in place.filter(visible=True).all())
            if found := next((one for one in shown if one.is_enabled()), None):
                return found
            if self._clock.now() > deadline:
                raise AssertionError(f"no control that matches {control!r} was shown and enabled")
            self.wait(_POLL_MS)
            canvas = self._canvas()

    @contextmanager
    def _sending(self, action: Input) -> Iterator[Canvas]:
        if not all(0 <= value <= 1 for point in action.points for value in point):
            raise ValueError(
                f"{action.label}: give fractions of the canvas from 0 to 1, not pixels"
            )
        self.wait(_GAP_MS - (self._clock.now() - self._last_input) * 1000)
        self._canvas()
        if not self._is_loaded:
            self.wait_until_loaded()  # a visible canvas is not a ready game
            self._is_loaded = True
        self._observer.before_input(action)
        tab = None
        try:
            # Measured last: the observer takes its time, and its looks may scroll the page.
            canvas = self._canvas().scrolled_into_view()
            tab = canvas.tab
            yield canvas.scrolled_to(*action.points[0]) if action.points else canvas
        except Error:
            if not (tab and tab.is_closed()):  # an input may close the game's window
                raise
        finally:
            self._observer.after_input()
        self._last_input = self._clock.now()
        self._clock.spend(_RELEASE_MS)
        self._observer.time_passed()

    def _press(
        self, canvas: Canvas, tab: Page, point: tuple[float, float], ms: float, button: Button
    ) -> None:
        tab.mouse.move(*point)
        self._hold(canvas, 0, frames=1)
        tab.mouse.down(button=button)
        self._hold(canvas, ms)
        tab.mouse.up(button=button)

    def _strike(self, canvas: Canvas, keys: Sequence[str], ms: float) -> None:
        for key in keys:
            set_key(canvas.tab, key, is_down=True)
        self._hold(canvas, ms)
        for key in reversed(keys):
            set_key(canvas.tab, key, is_down=False)

    def _hover(self, canvas: Canvas, x: float, y: float) -> None:
        """Some engines find what is under the pointer a frame before they take its press."""
        canvas.tab.mouse.move(*canvas.point(x, y))
        self._hold(canvas, 0, frames=1)

    def _after_release(self, canvas: Canvas) -> None:
        """An engine that never saw the last input end takes this one for more of the same."""
        if self._clock.now() - self._last_input < 1.5:
            self._clock.hold(canvas.element, 0, 1)
        canvas.wait_for_workers(1)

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

    def _hold(self, canvas: Canvas, ms: float, frames: int = 2) -> None:
        # Engines that poll input once a frame miss a press shorter than that frame.
        self._clock.hold(canvas.element, ms, frames)
        canvas.wait_for_workers(frames)


def _finger(canvas: Canvas, kind: str, *point: float) -> None:
    # Playwright's own tap can be neither held nor moved.
    points = [{"x": point[0], "y": point[1]}] if point else []
    devtools(canvas.tab).send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def _middle(control: Locator) -> tuple[float, float]:
    if not (box := control.bounding_box()):
        raise AssertionError("the control went away before it could be pressed")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def _named(button: Button) -> str:
    return "" if button == "left" else f", button={button!r}"
