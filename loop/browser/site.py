"""The site under test: where it is, and whether it answers."""

import ipaddress
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import httpx2
from publicsuffixlist import PublicSuffixList

from loop.errors import SiteRefused
from loop.kit.server import is_down
from loop.study.settings import Browser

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
        threading.Thread(target=_ask, args=(url, answer), daemon=True).start()
        try:
            status = answer.result(_SECONDS + 1)
        except (httpx2.TransportError, httpx2.InvalidURL, TimeoutError) as error:
            return f"the site at {url} {SILENT} ({str(error) or type(error).__name__})"
        if status == 429 and self.careful:
            raise too_many_requests(url)
        return f"the site at {url} answers {status}" if is_down(status) else None


def _ask(url: str, answer: Future[int]) -> None:
    try:
        with httpx2.stream("GET", url, timeout=_SECONDS, trust_env=not is_loopback(url)) as reply:
            answer.set_result(reply.status_code)
    except Exception as error:
        answer.set_exception(error)
