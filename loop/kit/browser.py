"""Finds and starts Chromium, and keeps it to the allowed hosts."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser, BrowserContext, Error, Page, Playwright

_OVERLAYS = Path(__file__).with_name("overlays.js").read_text()
_PLACE = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?#]*)(?::(\d+))?")


def fence(allow_hosts: Sequence[str] | None, url: str) -> list[str]:
    """`url` is the site's, with its port."""
    if allow_hosts is None:
        return []
    listed = {_place(entry) for entry in allow_hosts}
    own, port = _place(url)
    has_ports = any(host == own and its_port for host, its_port in listed)
    usual = "443" if url.startswith("https") else "80"
    places = sorted({*listed, (own, port or usual if has_ports else "")})
    rules = [
        f"MAP {host}:{port} {host}:{port}"
        if port and "*" not in host
        else f"EXCLUDE {host.strip('[]')}"
        for host, port in places
        if host
    ]
    flags = [f"--host-resolver-rules={', '.join([*rules, 'MAP * ~NOTFOUND'])}"]
    # A proxy resolves names itself, so it is used only where the study lists it.
    proxies = (v for name, v in os.environ.items() if name.lower() in ("http_proxy", "https_proxy"))
    is_listed = {_place(proxy)[0] for proxy in proxies} & {host for host, _ in listed} - {own}
    return flags if is_listed else [*flags, "--no-proxy-server"]


def _place(address: str) -> tuple[str, str]:
    found = _PLACE.match(address.strip().lower())
    assert found  # every part of the pattern is optional
    return found[1], found[2] or ""


# A shell builds no window for each context, which saves much CPU.
_SHELLS = "chromium-headless-shell", "chrome-headless-shell"
_NAMES = "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_IN_SOFTWARE = (
    # Compositing through an emulated GPU costs several times the CPU. WebGL still works.
    "--disable-gpu",
    # Smoothing the edges of polygons can take as long again as drawing them.
    "--webgl-antialiasing-mode=none",
)
ARGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    # Space and the arrows can scroll the page, and a picture taken meanwhile misses the canvas.
    "--disable-smooth-scrolling",
    "--enable-unsafe-swiftshader",
    *_IN_SOFTWARE,
)


def find_browsers(playwright: Playwright, headed: bool = False) -> list[str]:
    """NIGHTLOOP_BROWSER alone, or else all that there are, the likeliest to work first."""
    if chosen := os.environ.get("NIGHTLOOP_BROWSER"):
        return [shutil.which(chosen) or chosen]
    shells = map(shutil.which, () if headed else _SHELLS)
    # A `chromium` on PATH can be Ubuntu's stub for a snap, or a development snapshot.
    fetched = playwright.chromium.executable_path
    places = (*shells, fetched, *map(shutil.which, _NAMES), _MAC_CHROME)
    return [place for place in places if place and Path(place).exists()]


def find_browser(playwright: Playwright, headed: bool = False) -> str | None:
    return next(iter(find_browsers(playwright, headed)), None)


def launch(
    playwright: Playwright, *args: str, traces: Path | None = None, gpu: bool = False
) -> Browser:
    """The first that starts. If none does, the error is that of the first."""
    failures: list[Exception] = []
    usual = ["--enable-gpu", *(arg for arg in ARGS if arg not in _IN_SOFTWARE)] if gpu else ARGS
    flags = [*usual, *args]
    for path in find_browsers(playwright):
        try:
            return playwright.chromium.launch(executable_path=path, args=flags, traces_dir=traces)
        except Error as error:
            failures.append(error)
    if failures:
        raise failures[0]
    raise FileNotFoundError(
        "no Chromium found. Run `playwright install chromium`, install your system's "
        "chromium package, or set NIGHTLOOP_BROWSER to the program"
    )


def new_page(context: BrowserContext, scripts: Sequence[str], timeout_ms: float) -> Page:
    """`scripts` run in each of its frames, before the frame's own."""
    context.set_default_timeout(timeout_ms)
    for script in (_OVERLAYS, *scripts):
        context.add_init_script(f"{script}\n")
    return context.new_page()
