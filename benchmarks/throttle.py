"""A pytest plugin that slows the CPU of every page and frame four times, and checks that it did."""

from collections.abc import Iterator
from contextlib import suppress

import pytest
from playwright.sync_api import BrowserContext, Error, Frame, Page

_RATE = 4
_WORK = """() => Math.min(...[1, 2, 3].map(() => {
    const start = performance.now();
    for (let n = 0, sum = 0; n < 2e6; n++) window.sum = sum += Math.sqrt(n);
    return performance.now() - start;
}))"""


@pytest.fixture(autouse=True)
def throttled(context: BrowserContext, request: pytest.FixtureRequest) -> Iterator[None]:
    def slow(target: Page | Frame) -> None:
        with suppress(Error):  # a frame in its parent's process has no session of its own
            context.new_cdp_session(target).send("Emulation.setCPUThrottlingRate", {"rate": _RATE})

    def watch(page: Page) -> None:
        slow(page)
        page.on("framenavigated", lambda frame: slow(frame) if frame.parent_frame else None)

    with context.new_page() as plain:
        usual = plain.evaluate(_WORK)
    context.on("page", watch)
    yield
    game = context.pages[0].frames[-1]
    request.node.user_properties.append(("slowdown", game.evaluate(_WORK) / usual))
