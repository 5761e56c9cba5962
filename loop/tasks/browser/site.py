"""The site under test: starts `serve`, and tells whether the site answers."""

import ipaddress
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx2

from loop.errors import EnvironmentFailure
from loop.processes import Shell, read_output
from loop.settings import Browser

_START_SECONDS = 60


def is_loopback(url: str) -> bool:
    parts = urlsplit(url.replace("{port}", "1"))
    host = parts.hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return parts.scheme == "file" or host == "localhost" or host.endswith(".localhost")


def may_probe(browser: Browser) -> bool:
    """Probing places real bets, so somebody else's server needs the study's word."""
    return browser.probe or is_loopback(browser.url)


@dataclass(frozen=True)
class Site:
    template: str

    def url(self, seed: int) -> str:
        return self.template.replace("{seed}", str(seed))

    def trouble(self) -> str:
        """Why the site counts as down, or "". No candidate can affect the answer."""
        url = self.url(1)
        if url.startswith("file:"):
            return ""
        try:
            with httpx2.stream("GET", url, timeout=10, trust_env=not is_loopback(url)) as reply:
                status = reply.status_code
        except (httpx2.TransportError, httpx2.InvalidURL) as error:
            return f"the site at {url} does not answer ({error or type(error).__name__})"
        return f"the site at {url} answers {status}" if status >= 500 else ""


@contextmanager
def open_site(browser: Browser, folder: Path, shell: Shell) -> Iterator[Site]:
    if not browser.serve:
        site = Site(browser.url)
        if trouble := site.trouble():
            raise EnvironmentFailure(f"{trouble}. Start it, or set browser.serve")
        yield site
        return
    port = str(_free_port())
    site, command = Site(browser.url.replace("{port}", port)), browser.serve.replace("{port}", port)
    if site.template.startswith("http") and is_loopback(site.template) and not site.trouble():
        raise EnvironmentFailure(
            f"something already answers at {site.url(1)}, and would be measured in place of "
            "browser.serve. Stop it, or use {port}"
        )
    with tempfile.TemporaryFile("a+b") as log:
        server = shell.start(command, folder, log, log)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while trouble := site.trouble():
                # Status 0 may be a launcher that left its server in the background.
                if server.poll() or time.monotonic() > deadline:
                    what = f"exited with status {server.poll()}" if server.poll() else trouble
                    output = read_output(log)[-1500:].strip()
                    raise EnvironmentFailure(f"browser.serve `{command}`: {what}\n{output}".strip())
                time.sleep(0.1)
            yield site
        finally:
            shell.end(server)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
