"""A game's server and a Chromium, kept for as many games as are played."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
from playwright.sync_api import Browser, Error, sync_playwright

from loop.browser.chromium import start_browser
from loop.browser.site import Site, serving
from loop.errors import EnvironmentFailure
from loop.models import KEY_VARIABLES
from loop.players.manifest import PlayableGame
from loop.study.secrets import Privacy, without
from loop.system.processes import Shell
from loop.system.signals import uninterrupted
from loop.system.text import one_line


class PageLost(Exception):
    """The page hung, crashed or went away. That ends a game, and the game counts."""


class GameRuntime:
    """It belongs to the thread that opened it, as Playwright does."""

    def __init__(self, game: PlayableGame, build: str, url: str, browser: Browser) -> None:
        """`build` is the address as it was given, and `url` has its {port} filled in."""
        self.game, self.build, self.url, self.browser = game, build, url, browser
        self._devtools = browser.new_browser_cdp_session()
        processes = self._devtools.send("SystemInfo.getProcessInfo")
        [self._pid] = (p["id"] for p in processes["processInfo"] if p["type"] == "browser")
        self._deadline: float | None = None
        self._has_hung = False
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """For every call into a page. A page in a loop ignores Playwright's timeouts, and
        Playwright cannot be closed once Ctrl-C has landed inside it."""
        timeout = self.game.settings.timeout
        self._deadline, self._has_hung = time.monotonic() + timeout, False
        try:
            with uninterrupted():
                yield
        except Error as error:
            if not self._has_a_browser():
                raise EnvironmentFailure("the browser has ended") from None
            why = one_line(error.message.splitlines()[0].partition(": ")[2] or error.message)
            raise PageLost(f"the page hung for {timeout:g} s" if self._has_hung else why) from None
        finally:
            self._deadline = None

    def close(self) -> None:
        self._closed.set()

    def _has_a_browser(self) -> bool:
        """Playwright can report the page's end before it has noticed the browser's."""
        with suppress(Error), uninterrupted():
            return self.browser.is_connected() and bool(self._devtools.send("Browser.getVersion"))
        return False

    def _watch(self) -> None:
        while not self._closed.wait(0.2):
            if (deadline := self._deadline) and time.monotonic() > deadline:
                self._deadline, self._has_hung = None, True
                with suppress(psutil.Error):
                    for process in psutil.Process(self._pid).children(recursive=True):
                        with suppress(psutil.Error):
                            if "--type=renderer" in " ".join(process.cmdline()):
                                process.kill()


@contextmanager
def open_runtime(game: PlayableGame, url: str | None = None) -> Iterator[GameRuntime]:
    """`url` is another build of the game. `serve` runs for it only if it has {port}."""
    url = url or game.url
    serve = game.settings.serve if url == game.settings.url or "{port}" in url else None
    keys = {*KEY_VARIABLES, game.withheld} if game.withheld else KEY_VARIABLES
    privacy = Privacy.of({}, keys, os.environ, None)
    with (
        closing(Shell(without(keys, os.environ), privacy.scrub)) as shell,
        serving(Site(url), serve or "", game.folder, shell, "serve") as server,
    ):
        stack = ExitStack()
        try:
            with uninterrupted():
                playwright = stack.enter_context(sync_playwright())  # its end closes the browser
                browser = start_browser(playwright, game.settings.allow_hosts, server.url)
                runtime = GameRuntime(game, url, server.site.template, browser)
                stack.callback(runtime.close)
            yield runtime
        finally:
            with uninterrupted():
                stack.close()
