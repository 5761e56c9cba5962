"""`serve` for a night: it cannot outlive Nightloop, and is started again when it dies."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from loop.browser.site import SILENT, Site, is_loopback, needs_care
from loop.errors import EnvironmentFailure
from loop.kit.server import ServeCommand
from loop.study.settings import Browser
from loop.system.processes import Process, Shell, size_of

_LONGEST_LOG = 10_000_000  # bytes


class Server(ServeCommand):
    """With no command, it stands for somebody else's. `setting` is what errors call the command."""

    def __init__(self, site: Site, command: str, folder: Path, shell: Shell, setting: str) -> None:
        super().__init__(command, site.template, folder, {})
        self.site, self.starts = replace(site, template=self.url), 0
        self._shell, self._setting, self._lock = shell, setting, threading.Lock()

    def start(self) -> str | None:
        self.starts += 1
        return (reason := super().start()) and f"{self._setting} {reason}"

    def outage_reason(self) -> str | None:
        return self.site.outage_reason()

    def restart_if_down(self) -> str | None:
        """Why the site is still down, if it is."""
        with self._lock:
            reason = self.outage_reason()
            return self.start() if self.command and reason and SILENT in reason else reason

    def trim_log(self) -> None:
        if size_of(self._log) > _LONGEST_LOG:
            self._log.truncate(0)

    def _spawn(self) -> Process:
        return self._shell.start(self.command, self._folder, self._log, self._log)

    def _end(self, process: Process) -> None:
        self._shell.end(process)

    def _output(self) -> str:
        return self._shell.read(self._log)


def open_server(browser: Browser, folder: Path, shell: Shell) -> AbstractContextManager[Server]:
    site = Site(browser.url, needs_care(browser))
    return serving(site, browser.serve or "", folder, shell, "browser.serve")


@contextmanager
def serving(site: Site, command: str, folder: Path, shell: Shell, setting: str) -> Iterator[Server]:
    with closing(Server(site, command, folder, shell, setting)) as server:
        is_local = server.url.startswith("http") and is_loopback(server.url)
        if command and is_local and not server.outage_reason():
            raise EnvironmentFailure(
                f"something already answers at {server.site.url(1)}, and would be measured in "
                f"place of {setting}. Stop it, or use {{port}}"
            )
        if command and (reason := server.start()):
            raise EnvironmentFailure(reason)
        if not command and (reason := server.outage_reason()):
            raise EnvironmentFailure(f"{reason}. Start it, or set {setting}")
        yield server
