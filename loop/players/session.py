"""One game in one page, on stepped time, with real input."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Self

from playwright.sync_api import Error, Frame, Page
from pydantic import BaseModel, ConfigDict, Field, model_validator

from loop.errors import BadInput, EnvironmentFailure
from loop.players.stage import Broken, Stage
from loop.program.saved import shown_path
from loop.tasks.browser.virtual import install
from loop.text import one_line

FRAME_MS = 16
_EPOCH_MS = 1_767_225_600_000  # the page's date, fixed because some games mix it into their seed
_LOADING_MS, _MOST_ERRORS = 60_000, 20
_BRIDGE = Path(__file__).with_name("bridge.js").read_text()


class Input(BaseModel):
    """A key, a click on an element, or a wait."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    key: str | None = None
    click: str | None = None  # a selector
    at: tuple[float, float] = (0.5, 0.5)  # in fractions of that element
    wait: Annotated[float, Field(ge=0, le=60_000)] | None = None  # ms

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if [self.key, self.click, self.wait].count(None) != 2:
            raise ValueError("an input has exactly one of key, click and wait")
        return self


class Session:
    """Its calls raise Broken when the page hangs or goes away. So may `reset`."""

    page: Page
    frame: Frame  # the one in which the adapter is ready

    def __init__(self, stage: Stage, paced: bool = False, scripts: Iterable[str] = ()) -> None:
        """`paced` steps no faster than the wall clock. `scripts` run after the adapter."""
        self.stage, self.game, self.paced, self._scripts = stage, stage.game, paced, [*scripts]
        self.seed, self.ms = 0, 0
        self.errors: list[str] = []  # that the page threw
        self._is_open = False

    def reset(self, seed: int) -> None:
        """A new page with nothing stored, stepped until the adapter is ready."""
        self.close()
        self.seed, self.errors, size = seed, [], self.game.settings.viewport
        url = self.stage.url.replace("{seed}", str(seed))
        with self.stage.guarded():
            context = self.stage.browser.new_context(
                viewport={"width": size.width, "height": size.height},
                timezone_id="UTC",
                locale="en-US",
            )
            context.set_default_timeout(0)
            install(context, seed, skip_draws=False, epoch_ms=_EPOCH_MS)
            for script in (_BRIDGE, self.game.adapter, *self._scripts):
                context.add_init_script(f"{script}\n")
            self.page, self._is_open = context.new_page(), True
            self.page.on("pageerror", self._note)
            self.frame = self.page.main_frame
            reply = self.page.goto(url)
        if reply and reply.status >= 400:
            raise EnvironmentFailure(f"{url} answers {reply.status}. Check the address")
        self._await_the_adapter()
        self.ms = 0

    def evaluate(self, script: str, argument: object = None) -> Any:
        with self.stage.guarded():
            return self.frame.evaluate(script, argument)

    def call(self, name: str, *arguments: object) -> Any:
        """A function of bridge.js. JSON text crosses much faster than Playwright's own values."""
        script = f"__nightloopBridge.call({json.dumps(name)}, {json.dumps(arguments)})"
        reply = json.loads(self.evaluate(script))
        if "fault" in reply:
            raise self.fault(reply["fault"])
        return reply.get("value")

    def step(self, ms: float) -> None:
        """At least so much of the game's time, in whole frames."""
        with self.pacing():
            self.ms += self.call("step", ms)

    @contextmanager
    def pacing(self) -> Iterator[None]:
        """When paced, the block takes as long as it added to `ms`."""
        began, before = time.monotonic(), self.ms
        yield
        if self.paced:
            time.sleep(max(0, began + (self.ms - before) / 1000 - time.monotonic()))

    def send(self, inputs: Iterable[Input]) -> None:
        for each in inputs:
            if each.key is not None:
                self.press(each.key)
            elif each.click is not None:
                self._click(each.click, *each.at)
            elif each.wait:
                self.step(each.wait)

    def press(self, key: str) -> None:
        keyboard, hold = self.page.keyboard, self.game.settings.hold * 1000
        try:
            with self.stage.guarded():
                (keyboard.down if hold else keyboard.press)(key)
        except Broken as error:
            if "Unknown key" in str(error):
                raise self.fault(f'there is no key "{key}". Use a name such as ArrowUp') from None
            raise
        if hold:
            self.step(hold)
            with self.stage.guarded():
                keyboard.up(key)
            self.step(FRAME_MS)

    def tap(self, x: float, y: float) -> None:
        """At a point of the viewport, in CSS pixels. Whatever is on top there takes it."""
        mouse, hold = self.page.mouse, self.game.settings.hold * 1000
        with self.stage.guarded():
            mouse.move(x, y)
            mouse.down()
        if hold:
            self.step(hold)
        with self.stage.guarded():
            mouse.up()
        if hold:
            self.step(FRAME_MS)

    def screenshot(self, quality: int | None = None) -> bytes:
        """PNG, or JPEG at a `quality`."""
        with self.stage.guarded():
            return self.page.screenshot(type="jpeg" if quality else "png", quality=quality)

    def fault(self, words: str) -> BadInput:
        adapter = shown_path(self.game.folder / self.game.settings.adapter)
        return BadInput(f"{adapter}: {one_line(words, 500)}")

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            with suppress(Broken, EnvironmentFailure), self.stage.guarded():
                self.page.context.close()

    def _click(self, selector: str, across: float, down: float) -> None:
        if not self.call("reveal", selector):
            raise Broken(f"there is no {selector} to click")
        with self.stage.guarded():
            box = self.frame.locator(f"css={selector}").first.bounding_box()
        if not box:
            raise Broken(f"{selector} is not shown, so it cannot be clicked")
        self.tap(box["x"] + across * box["width"], box["y"] + down * box["height"])

    def _await_the_adapter(self) -> None:
        why = ""
        for _ in range(0, _LOADING_MS, 1000):
            for self.frame in self.page.frames:  # noqa: B020
                with self.stage.guarded(), suppress(Error):  # it is being replaced
                    script = "window.__nightloopBridge?.awaitReady(1000) ?? 'ready() is false'"
                    if (why := self.frame.evaluate(script)) == "":
                        return
                    if why == "no adapter":
                        threw = f" The page threw: {self.errors[0]}" if self.errors else ""
                        raise self.fault(f"it must set window.nightloop as it loads.{threw}")
            with self.stage.guarded():
                self.page.evaluate("0")  # which fails if the page has hung or crashed
        raise Broken(f"it never became ready: {one_line(why)}")

    def _note(self, error: Error) -> None:
        words = one_line(f"{error.name}: {error.message}".strip(": "))
        if words not in self.errors and len(self.errors) < _MOST_ERRORS:
            self.errors.append(words)


@contextmanager
def open_session(
    stage: Stage, seed: int, paced: bool = False, scripts: Iterable[str] = ()
) -> Iterator[Session]:
    with closing(Session(stage, paced, scripts)) as session:
        session.reset(seed)
        yield session
