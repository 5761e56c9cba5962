"""How the site receives one visit: sign-ins, rate limits and CAPTCHAs. It runs in the worker."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files

from playwright.sync_api import Error, Page, Request, Response

from loop.kit.canvas import live_frames
from loop.redaction import occurrences
from loop.tasks.browser.site import Site
from loop.tasks.browser.trouble import place_of

MOST_REJECTIONS = 3  # sites commonly lock an account at five
_DENIED = (401, 403, 423)
_CAPTCHA = files(__package__).joinpath("captcha.js").read_text()


@dataclass(frozen=True)
class Received:
    rejections: int = 0  # of a password
    admitted: bool = False
    signed_out: bool = False  # it ended at a password field, and none had been typed
    rate_limited: str = ""  # where
    captcha: str = ""


class Reception:
    def __init__(self, page: Page, site: Site) -> None:
        self._page, self._site = page, site
        self._password = self._rate_limited = self._captcha = ""
        self._forms = self._requests = 0
        self._denied = False
        if site.careful:
            page.context.on("request", self._on_request)
            page.context.on("response", self._on_response)

    def typed(self, password: str) -> None:
        self._password = password

    def submitted(self) -> None:
        self._forms += 1

    def conclude(self, judged: bool, at_the_canvas: bool) -> Received:
        # A page may hash the password, and a page may have no form, but seldom both.
        sent = max(self._forms, self._requests, self._denied) if self._site.careful else 0
        asked = False
        with suppress(Error):  # the test closed or crashed its page
            asked = not judged and asks_for_password(self._page)
            if self._site.careful and not (judged or self._captcha) and self._shows_a_captcha():
                self._captcha = place_of(self._page.url)
        refused = asked or (self._denied and not (judged or at_the_canvas))
        return Received(
            rejections=sent if refused else 0,
            admitted=bool(sent) and not refused,
            signed_out=asked and not (self._password or at_the_canvas),
            rate_limited=self._rate_limited,
            captcha=self._captcha,
        )

    def _shows_a_captcha(self) -> bool:
        return any(frame.evaluate(_CAPTCHA) for frame in live_frames(self._page)[:3])

    def _on_request(self, request: Request) -> None:
        self._requests += not request.redirected_from and self._holds_password(request)

    def _on_response(self, response: Response) -> None:
        request = response.request
        if response.status == 429 and (self._site.owns(request.url) or self._is_login(request)):
            self._rate_limited = place_of(request.url)
        if response.headers.get("cf-mitigated") == "challenge" and self._site.owns(request.url):
            self._captcha = place_of(request.url)
        self._denied |= response.status in _DENIED and self._is_login(request)
        tried_enough = max(self._forms, self._requests) >= MOST_REJECTIONS
        if self._rate_limited or (tried_enough and self._is_login(request)):
            with suppress(Error):  # a test that tries in a loop must reach the site no more
                self._page.context.set_offline(True)

    def _is_login(self, request: Request) -> bool:
        is_post = request.method == "POST" and self._site.owns(request.url)
        return self._holds_password(request) or bool(is_post and self._password)

    def _holds_password(self, request: Request) -> bool:
        sent = request.url.partition("?")[2].encode() + b"\n" + (request.post_data_buffer or b"")
        return bool(self._password and occurrences(sent, self._password))


def asks_for_password(page: Page) -> bool:
    fields = (frame.locator("input[type=password]") for frame in live_frames(page))
    return any(found.filter(visible=True).count() for found in fields)
