"""GitHub's REST API, with the paging and the waits that its documentation asks for."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from loop.browser.site import is_loopback
from loop.errors import BadInput, EnvironmentFailure
from loop.system.text import one_line, span

TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
_TRIES, _MOST_PAGES = 6, 1000
_BETWEEN_WRITES, _SECONDARY_WAIT, _LONGEST_WAIT = 1, 60, 3700  # seconds; a quota lasts an hour
_ADVICE = {
    401: "Check GITHUB_TOKEN",
    403: "The token needs `issues: write`, and `contents: write` for screenshots",
    404: "Check the repository's name, and that the token may see it",
    410: "Turn on Issues in the repository's settings",
}


class Refused(EnvironmentFailure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(EnvironmentFailure):
    """The request may or may not have been carried out."""


class GitHub:
    """One repository. Requests go one at a time."""

    def __init__(
        self,
        repo: str | None,
        env: Mapping[str, str],
        say: Callable[[str], None],
        clock: Any = time,
    ) -> None:
        """Makes no request. `clock` has `time` and `sleep`."""
        self.repo = repo or env.get("GITHUB_REPOSITORY", "")
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", self.repo):
            raise BadInput(
                "--issues needs a repository: pass --repo OWNER/NAME, or set issues.repo"
            )
        token = next(filter(None, (env.get(name, "").strip() for name in TOKEN_VARIABLES)), "")
        if not re.fullmatch(r"[!-~]+", token):
            raise EnvironmentFailure("--issues needs a token with `issues: write` in GITHUB_TOKEN")
        self._api = (env.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
        if not re.match(r"https?://[^/]", self._api):
            raise BadInput(f'GITHUB_API_URL: "{self._api}" must start with https://')
        self.web = (
            f"{(env.get('GITHUB_SERVER_URL') or 'https://github.com').rstrip('/')}/{self.repo}"
        )
        self._token, self._say, self._clock = token, say, clock
        self._not_before = self._next_write = 0.0
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "nightloop",
        }
        self._http = httpx2.Client(
            headers=headers, timeout=30, trust_env=not is_loopback(self._api)
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, once: bool = False) -> Any:
        """`once` is for a request that must not be repeated blindly: it raises Unanswered."""
        return _json(self._send(method, f"{self._api}/repos/{self.repo}/{path}", body, once))

    def pages(self, path: str) -> Iterator[Any]:
        url = f"{self._api}/repos/{self.repo}/{path}"
        for _ in range(_MOST_PAGES):
            reply = self._send("GET", url)
            if not isinstance(items := _json(reply), list):
                raise EnvironmentFailure(f"GitHub sent no list for {path}. Check GITHUB_API_URL")
            yield from items
            if "next" not in reply.links:
                return
            url = self._beside(reply, reply.links["next"]["url"])
        raise EnvironmentFailure(f"GitHub's list of {path} did not end in {_MOST_PAGES} pages")

    def _send(
        self, method: str, url: str, body: object = None, once: bool = False
    ) -> httpx2.Response:
        what, trouble = f"{method} {urlsplit(url).path}", ""
        for tries in range(_TRIES):
            try:
                reply = self._paced(method, url, body)
            except httpx2.RequestError as error:
                trouble = one_line(str(error)) or type(error).__name__
            else:
                if reply.is_success:
                    return reply
                trouble = f"{reply.status_code} {self._message(reply)}"
                if reply.has_redirect_location:  # a renamed repository; the method stays
                    url = self._beside(reply, reply.headers["location"])
                    continue
                if self._is_limited(reply, tries):
                    continue
                if reply.status_code < 500:
                    words = f"GitHub answered {what} with {trouble}", _ADVICE.get(reply.status_code)
                    raise Refused(reply.status_code, ". ".join(filter(None, words)))
            self._hold(2**tries)
            if once:
                raise Unanswered(f"GitHub did not confirm {what}: {trouble}")
        raise EnvironmentFailure(f"GitHub failed {what} {_TRIES} times. The last: {trouble}")

    def _paced(self, method: str, url: str, body: object) -> httpx2.Response:
        is_write = method != "GET"
        wait = max(self._not_before, self._next_write if is_write else 0) - self._clock.time()
        if wait > _LONGEST_WAIT:
            raise EnvironmentFailure(f"GitHub's rate limit asks for a wait of {span(wait)}")
        if wait > 20:
            self._say(f"waiting {span(wait)}, as GitHub asks")
        self._clock.sleep(max(wait, 0))
        try:
            reply = self._http.request(method, url, json=body)
        finally:
            if is_write:
                self._next_write = self._clock.time() + _BETWEEN_WRITES
        if reply.headers.get("x-ratelimit-remaining") == "0":
            self._hold(_number(reply, "x-ratelimit-reset") + 1 - self._clock.time())
        return reply

    def _is_limited(self, reply: httpx2.Response, tries: int) -> bool:
        """If so, the next request will wait. A limited request was not carried out."""
        if reply.status_code not in (403, 429):
            return False
        if "retry-after" in reply.headers:
            self._hold(_number(reply, "retry-after") or _SECONDARY_WAIT)
        elif reply.headers.get("x-ratelimit-remaining") == "0":
            self._hold(2**tries)  # in case this machine's clock is ahead of the reset
        elif reply.status_code == 429 or "rate limit" in self._message(reply).lower():
            self._hold(_SECONDARY_WAIT * 2**tries)
        else:
            return False
        return True

    def _hold(self, seconds: float) -> None:
        self._not_before = max(self._not_before, self._clock.time() + seconds)

    def _beside(self, reply: httpx2.Response, link: str) -> str:
        url = str(reply.url.join(link))
        if urlsplit(url)[:2] != urlsplit(str(reply.url))[:2]:
            raise EnvironmentFailure(
                f"GitHub pointed to {urlsplit(url).netloc}, which gets no token"
            )
        return url

    def _message(self, reply: httpx2.Response) -> str:
        words = reply.reason_phrase
        with suppress(ValueError, KeyError, TypeError):
            words = str(reply.json()["message"])
        return one_line(words.replace(self._token, "***")).rstrip(".")


def _number(reply: httpx2.Response, header: str) -> float:
    value = reply.headers.get(header, "")
    return float(value) if re.fullmatch(r"\d+(\.\d+)?", value) else 0


def _json(reply: httpx2.Response) -> Any:
    try:
        return reply.json()
    except ValueError:
        raise EnvironmentFailure(f"{reply.url.host} sent no JSON. Check GITHUB_API_URL") from None
