"""Starts `serve`, starts it again when it dies, and stops it."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from loop.browser.site import SILENT, Site, is_loopback, needs_care
from loop.errors import EnvironmentFailure
from loop.study.settings import Browser
from loop.system.processes import Process, Shell, size_of

_START_SECONDS = 60
_LONGEST_LOG = 10_000_000  # bytes


class Server:
    """With no command, it stands for somebody else's."""

    def __init__(
        self, site: Site, command: str, folder: Path, shell: Shell, log: IO[bytes], setting: str
    ) -> None:
        self._setting = setting
        self.site, self._command, self._folder, self._shell = site, command, folder, shell
        self._log, self._lock = log, threading.Lock()
        self._process: Process | None = None
        self.port, self.starts = "", 0  # the port that stands for {port}

    @property
    def has_crashed(self) -> bool:
        """Status 0 may be a launcher that left its server in the background."""
        return bool(self._process and self._process.poll())

    def start(self) -> str:
        """Why it did not start, or ""."""
        self.stop()
        self.starts += 1
        self._log.truncate(0)
        self._process = process = self._shell.start(
            self._command, self._folder, self._log, self._log
        )
        deadline = time.monotonic() + _START_SECONDS
        while trouble := self.site.outage_reason():
            if self.has_crashed or time.monotonic() > deadline:
                what = f"exited with status {process.poll()}" if self.has_crashed else trouble
                output = self._shell.read(self._log)[-1500:].strip()
                return f"{self._setting} `{self._command}`: {what}\n{output}".strip()
            time.sleep(0.1)
        return ""

    def mend(self) -> str:
        """Why the site is still down, or ""."""
        with self._lock:
            trouble = self.site.outage_reason()
            return self.start() if self._command and SILENT in trouble else trouble

    def trim_log(self) -> None:
        if size_of(self._log) > _LONGEST_LOG:
            self._log.truncate(0)

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            self._shell.end(process)


def open_server(browser: Browser, folder: Path, shell: Shell) -> AbstractContextManager[Server]:
    site = Site(browser.url, needs_care(browser))
    return serving(site, browser.serve or "", folder, shell, "browser.serve")


@contextmanager
def serving(site: Site, command: str, folder: Path, shell: Shell, setting: str) -> Iterator[Server]:
    """`setting` is what errors call the command."""
    port = str(_free_port()) if command else ""
    site = replace(site, template=site.template.replace("{port}", port))
    with tempfile.TemporaryFile("a+b") as log:
        server = Server(site, command.replace("{port}", port), folder, shell, log, setting)
        server.port = port
        is_local = site.template.startswith("http") and is_loopback(site.template)
        if command and is_local and not site.outage_reason():
            raise EnvironmentFailure(
                f"something already answers at {site.url(1)}, and would be measured in place of "
                f"{setting}. Stop it, or use {{port}}"
            )
        try:
            if command and (trouble := server.start()):
                raise EnvironmentFailure(trouble)
            if not command and (trouble := site.outage_reason()):
                raise EnvironmentFailure(f"{trouble}. Start it, or set {setting}")
            yield server
        finally:
            server.stop()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
