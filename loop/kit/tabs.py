"""The tabs and windows that a visit opens. A game may be in any of them."""

from collections.abc import Callable
from typing import Any

from playwright.sync_api import Error, Frame, Page, Request


def tabs_of(page: Page) -> list[Page]:
    """Those that are open, the newest first. With none open, `page`, so that calls say so."""
    return page.context.pages[::-1] or [page]


def live_frames(page: Page) -> list[Frame]:
    # A frame that has not begun to load has no script context, and calls into it hang.
    return [frame for frame in page.frames if frame.url and not frame.is_detached()]


def all_frames(page: Page) -> list[Frame]:
    """Of every tab."""
    return [frame for tab in tabs_of(page) for frame in live_frames(tab)]


def frame_of(request: Request) -> Frame | None:
    """None for a service worker's request, and for the one that opens a tab."""
    try:
        return request.frame
    except Error:
        return None


def on_every_tab(page: Page, event: Any, handler: Callable[..., None]) -> None:
    """As `page.on`, for the tabs that are open and those to come."""

    def listen(tab: Page) -> None:
        tab.on(event, handler)

    for tab in tabs_of(page):
        listen(tab)
    page.context.on("page", listen)


def sleep(page: Page, ms: float) -> None:
    """In real time, while the browser's events go on, and whichever tab closes meanwhile."""
    try:
        tabs_of(page)[-1].main_frame.wait_for_timeout(ms)
    except Error:
        tabs_of(page)[-1].main_frame.wait_for_timeout(ms)
