"""Stops visiting a site that has said no, before an account is locked.

A worker watches each visit for sign-ins, rate limits and CAPTCHAs, and reports to the parent.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files

from playwright.sync_api import Error, Frame, Page, Request, Response

from loop.browser.site import Site, too_many_requests
from loop.errors import SiteRefused
from loop.kit.canvas import live_frames
from loop.kit.page_errors import place_of
from loop.kit.redaction import occurrences
from loop.study.settings import Browser

MOST_REJECTIONS = 3  # sites commonly lock an account at five
_DENIED = (401, 403, 423)
_UNANSWERED, _UNREACHABLE = 0, 599
_ANSWER_SECONDS = 5
_CAPTCHA = files(__package__).joinpath("captcha.js").read_text()


@dataclass(frozen=True)
class SignInReport:
    rejections: int = 0  # of a password
    admitted: bool = False
    signed_out: bool = False  # it ended at a password field, and none had been typed
    rate_limited: str = ""  # where
    captcha: str = ""


class SignInWatcher:
    def __init__(self, page: Page, site: Site, so_far: Callable[[SignInReport], None]) -> None:
        """`so_far` is told what should stand if the visit never ends."""
        self._page, self._site, self._so_far = page, site, so_far
        self._password = self._rate_limited = self._captcha = ""
        self._forms, self._is_signing_in, self._is_in = 0, False, False
        # With their statuses. A page may hash the password, so any POST at the time may hold it.
        self._logins: dict[Request, int] = {}
        self._maybe_logins: dict[Request, int] = {}
        if site.careful:
            page.context.on("request", self._on_request)
            page.context.on("response", self._on_response)
            page.context.on("requestfailed", self._on_failure)
            page.on("framenavigated", self._on_navigation)

    def typed(self, password: str) -> None:
        self._password, self._is_signing_in = password, True

    def submitted(self) -> None:
        self._forms += 1
        self._tell()

    def reached_the_game(self) -> None:
        if not self._is_in:
            self._is_in = True
            self._tell()

    def conclude(self, judged: bool, at_the_canvas: bool) -> SignInReport:
        asked = False
        with suppress(Error):  # the test closed or crashed its page
            self._await_answers()
            asked = not judged and asks_for_password(self._page)
            if self._site.careful and not (judged or self._captcha) and self._shows_a_captcha():
                self._captcha = place_of(self._page.url)
        self._so_far = lambda how: None
        refused = asked or (self._denied and not (judged or at_the_canvas))
        return SignInReport(
            rejections=self._sent if refused else 0,
            admitted=bool(self._sent) and not refused,
            signed_out=asked and not (self._password or at_the_canvas),
            rate_limited=self._rate_limited,
            captcha=self._captcha,
        )

    @property
    def _statuses(self) -> list[int]:
        return list((self._logins or self._maybe_logins).values())

    @property
    def _denied(self) -> bool:
        return any(status in _DENIED for status in self._statuses)

    @property
    def _sent(self) -> int:
        """Passwords that the site judged. One that met an outage was not."""
        if not self._site.careful:
            return 0
        lost = sum(status >= 500 for status in self._statuses)
        return max(max(self._forms, len(self._logins)) - lost, self._denied, 0)

    def _tell(self) -> None:
        if self._site.careful:
            rejections, admitted = (0, bool(self._sent)) if self._is_in else (self._sent, False)
            self._so_far(
                SignInReport(rejections, admitted, False, self._rate_limited, self._captcha)
            )

    def _await_answers(self) -> None:
        deadline = time.monotonic() + _ANSWER_SECONDS
        while _UNANSWERED in self._statuses and time.monotonic() < deadline:
            self._page.wait_for_timeout(300)
            self._page.wait_for_load_state()

    def _shows_a_captcha(self) -> bool:
        return any(frame.evaluate(_CAPTCHA) for frame in live_frames(self._page)[:3])

    def _on_navigation(self, frame: Frame) -> None:
        self._is_signing_in &= frame.parent_frame is not None

    def _on_request(self, request: Request) -> None:
        if request.redirected_from or not (self._is_signing_in or request.method != "GET"):
            return
        if self._holds_password(request):
            self._logins[request], self._is_signing_in = _UNANSWERED, False
            self._tell()
        elif self._is_signing_in and request.method == "POST" and self._site.owns(request.url):
            self._maybe_logins[request] = _UNANSWERED

    def _on_response(self, response: Response) -> None:
        request, is_own = response.request, self._site.owns(response.url)
        is_login = self._answered(request, response.status)
        if response.status == 429 and (is_own or is_login):
            self._rate_limited = place_of(request.url)
            self._tell()
        if response.headers.get("cf-mitigated") == "challenge" and is_own:
            self._captcha = place_of(request.url)
            self._tell()
        if self._rate_limited or (is_login and self._sent >= MOST_REJECTIONS):
            with suppress(Error):  # a test that tries in a loop must reach the site no more
                self._page.context.set_offline(True)

    def _on_failure(self, request: Request) -> None:
        self._answered(request, _UNREACHABLE)

    def _answered(self, request: Request, status: int) -> bool:
        """Whether it was a sign-in."""
        for sent in (self._logins, self._maybe_logins):
            if request in sent:
                sent[request] = sent[request] or status
                self._tell()
                return True
        return False

    def _holds_password(self, request: Request) -> bool:
        sent = request.url.partition("?")[2].encode() + b"\n" + (request.post_data_buffer or b"")
        return bool(self._password and occurrences(sent, self._password))


def asks_for_password(page: Page) -> bool:
    fields = (frame.locator("input[type=password]") for frame in live_frames(page))
    return any(found.filter(visible=True).count() for found in fields)


class LockoutGuard:
    def __init__(self, browser: Browser) -> None:
        self._has_only_a_session = bool(browser.storage_state and not browser.secrets)
        self._lock = threading.Lock()
        self._rejections = self._signed_out = 0
        self._refusal = ""

    @contextmanager
    def watching(self) -> Iterator[dict[str, Callable[..., object]]]:
        """For one job. If it hangs or dies, what it had told of its last visit stands."""
        self._check()
        unfinished: list[SignInReport] = []

        def received(how: SignInReport) -> None:
            unfinished.clear()
            self._note(how)

        try:
            yield {"received": received, "received_so_far": unfinished.append}
        finally:
            if unfinished:
                self._note(unfinished[-1])

    def _check(self) -> None:
        """A refusal stands for every later visit."""
        if self._refusal:
            raise SiteRefused(self._refusal)

    def _note(self, received: SignInReport) -> None:
        with self._lock:
            self._rejections = 0 if received.admitted else self._rejections + received.rejections
            self._signed_out = self._signed_out + 1 if received.signed_out else 0
            self._refusal = self._refusal or self._why_stop(received)
        self._check()

    def _why_stop(self, received: SignInReport) -> str:
        if received.rate_limited:
            return str(too_many_requests(received.rate_limited))
        if received.captcha:
            return (
                f"{received.captcha} shows a CAPTCHA, so the site is left alone. Have it turned "
                "off for this account, or sign in yourself and set browser.storage_state"
            )
        if self._rejections >= MOST_REJECTIONS:
            return (
                f"the site rejected {self._rejections} sign-ins in a row, and more could lock the "
                "account. Check the values behind browser.secrets, and how the test signs in"
            )
        if self._has_only_a_session and self._signed_out >= MOST_REJECTIONS:
            return (
                "the site asks for a password, so browser.storage_state has expired. Save it again"
            )
        return ""
