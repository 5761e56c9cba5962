"""The site under test: where it is, whether it answers, and the `serve` command behind it."""

import ipaddress
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from publicsuffixlist import PublicSuffixList

from loop.errors import BadInput, EnvironmentFailure, SiteRefused
from loop.kit.access import Access
from loop.kit.server import UNTRUSTED, ServeCommand, is_down, untrusted
from loop.study.program import Study
from loop.study.settings import Browser
from loop.system.processes import Process, Shell, size_of

_SECONDS = 10
SILENT = "does not answer"
_suffixes = cache(PublicSuffixList)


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


def needs_care(browser: Browser) -> bool:
    return not is_loopback(browser.url) if browser.careful is None else browser.careful


def too_many_requests(place: str) -> SiteRefused:
    return SiteRefused(
        f"{place} answered 429, too many requests, so the site is left alone. "
        "Have its rate limit raised for this machine, and run again"
    )


@dataclass(frozen=True)
class Site:
    template: str
    careful: bool = False
    access: Access | None = None  # a study's; `playtest` and `play` have no such settings

    def url(self, seed: int) -> str:
        return self.template.replace("{seed}", str(seed))

    def owns(self, url: str) -> bool:
        """Its own host, or one beside it: api.example.com for www.example.com."""
        ours, theirs = (urlsplit(address).hostname or "" for address in (self.template, url))
        if is_loopback(self.template):
            return is_loopback(url)
        parent, is_name = ours.partition(".")[2], not ours.replace(".", "").isdigit()
        domain = parent if is_name and parent and _suffixes().is_private(parent) else ours
        return f".{theirs}".endswith(f".{domain}")

    def outage_reason(self) -> str | None:
        """Why the site counts as down, if it does. No candidate can affect the answer."""
        url = self.url(1)
        if url.startswith("file:"):
            return None
        # A timeout bounds each read, so headers that trickle would never trip it.
        answer: Future[int] = Future()
        threading.Thread(
            target=_ask, args=(url, self.access or Access(), answer), daemon=True
        ).start()
        try:
            status = answer.result(_SECONDS + 1)
        except (httpx2.TransportError, httpx2.InvalidURL, TimeoutError) as error:
            silent = f"the site at {url} {SILENT} ({str(error) or type(error).__name__})"
            return (self.access and untrusted(url, error, self.access)) or silent
        if status == 429 and self.careful:
            raise too_many_requests(url)
        return f"the site at {url} answers {status}" if is_down(status) else None


def _ask(url: str, access: Access, answer: Future[int]) -> None:
    try:
        with httpx2.stream(
            "GET",
            url,
            headers=access.plain_headers(),
            verify=access.tls() or True,
            timeout=_SECONDS,
            trust_env=not is_loopback(url),
        ) as reply:
            answer.set_result(reply.status_code)
    except Exception as error:
        answer.set_exception(error)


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


def open_server(study: Study, shell: Shell) -> AbstractContextManager[Server]:
    browser, folder = study.settings.browser, study.folder
    assert browser is not None
    site = Site(browser.url, needs_care(browser), study.access())
    if browser.serve and not (folder := folder / browser.serve_in).is_dir():
        raise BadInput(f"browser.serve_in: there is no folder {folder}")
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
            raise EnvironmentFailure(
                reason if UNTRUSTED in reason else f"{reason}. Start it, or set {setting}"
            )
        yield server
