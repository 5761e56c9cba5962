"""The doctor's visit to the game: measurements only, taken in a worker."""

import statistics
import time
from dataclasses import dataclass, field

from playwright.sync_api import Error

from loop.browser.context import WorkerContext
from loop.browser.gpu import RENDERER
from loop.kit import pixels
from loop.tasks.browser.probe.approach import Approach, approaching
from loop.tasks.browser.probe.navigator import Navigator
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.setup import Setup

SECONDS = 120
UNTOUCHED_SECONDS = 6
_PACE = """async canvas => {
    const facts = window.__nightloopCanvases.facts(canvas) ?? {context: '', count: 0};
    const [began, paints] = [performance.now(), facts.count];
    let frames = 0;
    const count = () => { frames += 1; requestAnimationFrame(count); };
    requestAnimationFrame(count);
    await new Promise(done => setTimeout(done, 2000));
    const seconds = (performance.now() - began) / 1000;
    return [facts.context, frames / seconds, (facts.count - paints) / seconds];
}"""


@dataclass
class CanvasFacts:
    size: tuple[int, int]
    in_frame: bool
    fits: bool  # on the screen
    turned: bool
    context: str
    frames: float  # the browser's, a second
    paints: float  # the game's
    shot_seconds: float
    blank: bool
    met_untouched: list[str]  # conditions of the judge
    judge_is_met: bool
    judge_errors: list[str]


@dataclass
class VisitFacts:
    version: str
    renderer: str  # "" without WebGL
    way: Approach
    game: CanvasFacts | None = None
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DoctorVisit:
    setup: Setup
    seed: int
    opening: tuple[Move, ...]

    def __call__(self, host: WorkerContext) -> VisitFacts:
        with approaching(host, self.setup, self.seed, self.opening, SECONDS) as (navigator, way):
            page = navigator.visit.page
            browser = page.context.browser
            facts = VisitFacts(browser.version if browser else "", page.evaluate(RENDERER), way)
            try:
                facts.game = _examine(navigator) if way.arrived else None
            except (Error, AssertionError) as error:
                navigator.visit.page_errors.errors.append(str(error).partition("\n")[0])
            facts.faults = navigator.visit.page_errors.faults
        return facts


def _examine(navigator: Navigator) -> CanvasFacts | None:
    game, judge = navigator.visit.game, navigator.visit.judge
    # The judge is armed when a test's first input would arm it, and then nothing is pressed.
    game.wait_until_loaded()
    judge.learn_idle()
    judge.arm()
    until = time.monotonic() + UNTOUCHED_SECONDS
    while time.monotonic() < until:
        frame = game.look()
        game.wait(300)
    judge.conclude()
    if (canvas := navigator.visit.canvas()) is None:
        return None
    canvas = canvas.scrolled_into_view()
    context, frames, paints = canvas.drawn().evaluate(_PACE)
    costs = []
    for _ in range(3):
        began = time.monotonic()
        canvas.photograph()
        costs.append(time.monotonic() - began)
    return CanvasFacts(
        size=pixels.picture(frame).size,
        in_frame=canvas.frame.parent_frame is not None,
        fits=canvas.geometry.in_view,
        turned=canvas.geometry.is_turned,
        context=context,
        frames=frames,
        paints=paints,
        shot_seconds=statistics.median(costs),
        blank=pixels.is_blank(frame),
        met_untouched=[c.describe() for c in navigator.setup.browser.judge if judge.holds(c)],
        judge_is_met=judge.met,
        judge_errors=judge.errors(),
    )
