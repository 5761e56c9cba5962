"""From Chromium to a context, for `run`, `playtest` and `play`. The kit's `new_page` is next."""

import difflib
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Error, Playwright

from loop.browser.gpu import draws_on_hardware, may_have_a_gpu
from loop.errors import BadInput, EnvironmentFailure
from loop.kit.browser import fence, launch
from loop.kit.traces import redact_trace
from loop.study.settings import Viewport
from loop.system.confinement import STAND_IN_HOME

_KEPT_TRACES = 20
_WHEN_CONFINED = (
    ". With `confine`, it cannot be a snap or a flatpak, and one in an unusual folder must be "
    "under `confine.read`. `playwright install chromium` gets another"
)


class BrowserMissing(EnvironmentFailure):
    pass


def start_browser(
    playwright: Playwright,
    allow_hosts: Sequence[str] | None,
    url: str,
    traces: Path | None = None,
    gpu: bool = False,
    flags: Sequence[str] = (),
) -> Browser:
    """With `gpu`, on a real one if it turns out to have one."""
    parts = traces and _trace_parts(traces)
    start = partial(launch, playwright, *fence(allow_hosts, url), *flags, traces=parts)
    try:
        if gpu and may_have_a_gpu():
            with suppress(Error), ExitStack() as unless_it_works:
                browser = unless_it_works.enter_context(start(gpu=True))
                if draws_on_hardware(browser):
                    unless_it_works.pop_all()
                    return browser
        return start()
    except (Error, FileNotFoundError) as error:
        reason = str(error).partition("\n")[0]
        advice = _WHEN_CONFINED if Path.home().name == STAND_IN_HOME else ""
        raise BrowserMissing(f"the browser did not start: {reason}{advice}") from None


def device_options(playwright: Playwright, device: str | None, setting: str) -> dict[str, Any]:
    """`setting` is what an error calls the device."""
    if device and device not in playwright.devices:
        [close] = difflib.get_close_matches(device, playwright.devices, n=1, cutoff=0)
        raise BadInput(f'{setting} "{device}" is not a Playwright device. Did you mean "{close}"?')
    return dict(playwright.devices.get(device, {}))


def new_context(browser: Browser, size: Viewport | None, options: dict[str, Any]) -> BrowserContext:
    if size:
        options = {**options, "viewport": size.model_dump()}
    try:
        return browser.new_context(**options)
    except Error as error:
        if options.get("storage_state") and browser.is_connected():
            reason = error.message.partition("\n")[0]
            raise BadInput(f"browser.storage_state cannot be loaded: {reason}") from None
        raise


def start_trace(context: BrowserContext) -> None:
    context.tracing.start(screenshots=True, snapshots=True)


def end_trace(
    context: BrowserContext, folder: Path, seed: int, keep: bool, private: Sequence[str]
) -> None:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-seed-{seed}.zip"
    with suppress(Error):  # a browser that went down leaves none
        context.tracing.stop(path=folder / name if keep else None)
    redact_trace(folder / name, private)
    shutil.rmtree(_trace_parts(folder), ignore_errors=True)
    for old in sorted(folder.glob("*.zip"))[:-_KEPT_TRACES]:
        old.unlink(missing_ok=True)


def _trace_parts(folder: Path) -> Path:
    """Where this process's Playwright writes them. Like a trace, they hold passwords in clear."""
    return folder / f"parts-{os.getpid()}"
