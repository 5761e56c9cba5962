"""Finds and starts Chromium."""

import os
import shutil
from pathlib import Path

from playwright.sync_api import Browser, Playwright

_NAMES = (
    # The shell comes first: it builds no window for each context, which saves much CPU.
    *("chromium-headless-shell", "chrome-headless-shell"),
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
)
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
ARGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    # Space and the arrows can scroll the page, and a picture taken meanwhile misses the canvas.
    "--disable-smooth-scrolling",
    # Compositing through an emulated GPU costs several times the CPU. WebGL still works.
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
)


def find_browser(playwright: Playwright, headed: bool = False) -> str | None:
    """NIGHTLOOP_BROWSER, else one on PATH, else the one that `playwright install` fetched."""
    if chosen := os.environ.get("NIGHTLOOP_BROWSER"):
        return shutil.which(chosen) or chosen
    names = [name for name in _NAMES if not (headed and "headless" in name)]
    places = (*map(shutil.which, names), _MAC_CHROME, playwright.chromium.executable_path)
    return next((place for place in places if place and Path(place).exists()), None)


def launch(playwright: Playwright, *args: str, traces: Path | None = None) -> Browser:
    path = find_browser(playwright)
    if path is None:
        raise FileNotFoundError(
            "no Chromium found. Run `playwright install chromium`, install your system's "
            "chromium package, or set NIGHTLOOP_BROWSER to the program"
        )
    return playwright.chromium.launch(executable_path=path, args=[*ARGS, *args], traces_dir=traces)
