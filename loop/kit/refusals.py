"""Why a site turned the browser away, and which setting would let it in."""

import re
from collections.abc import Callable

from playwright.sync_api import BrowserContext, Error, Page, Request, Response

from .access import NAME_A_CERTIFICATE, Access, origin_of, without_credentials
from .settings import SessionSettings

_ERROR_PAGE = re.compile("ERR_INVALID_AUTH_CREDENTIALS|ERR_HTTP_RESPONSE_CODE_FAILURE")
_WAYS_ON = "a[href], button, input, canvas, iframe, script, meta[http-equiv=refresh i]"


class AccessRefused(Error):
    """Trying again would not help."""


class Refusals:
    def __init__(
        self, context: BrowserContext, settings: SessionSettings, note: Callable[[str], None]
    ) -> None:
        self._settings, self._note = settings, note
        self._site, self._last_401 = settings.url, ""
        # A test may let itself in, with `page.set_extra_http_headers` and a reload.
        self.waits_for_the_test = False
        self.standing = ""  # why the first page was refused then, until a page opens
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_failure)

    def open(self, page: Page, url: str) -> Response | None:
        self._site = url
        try:
            response = page.goto(without_credentials(url))
        except Error as error:
            hides_a_401 = _ERROR_PAGE.search(error.message) and self._last_401
            if reason := hides_a_401 or _of_a_failure(url, error.message):
                raise AccessRefused(reason) from None
            raise
        is_401 = response is not None and response.status == 401
        # A page that signs visitors in may have that status too.
        if (
            response
            and is_401
            and (_is_a_challenge(response) or not page.locator(_WAYS_ON).count())
        ):
            self.standing = self._of_a_reply(response) or ""
            has_a_way_in = self._settings.http_credentials or self._settings.headers
            if has_a_way_in or not self.waits_for_the_test:
                raise AccessRefused(self.standing)
        return response

    def _on_response(self, response: Response) -> None:
        if self.standing and response.ok and response.request.is_navigation_request():
            self.standing = ""
        if response.status in (401, 403) and (reason := self._of_a_reply(response)):
            self._note(reason)
            self._last_401 = reason if response.status == 401 else ""

    def _on_failure(self, request: Request) -> None:
        if reason := _of_a_failure(request.url, request.failure or ""):
            self._note(reason)

    def _of_a_reply(self, response: Response) -> str | None:
        settings, origin = self._settings, origin_of(response.url)
        is_own = origin in Access(own_origins=settings.own_origins).origins(self._site)
        what = f"{origin} answered {response.status}"
        if _is_a_challenge(response):
            what += ", and asks for a user name and a password"
            setting, is_set = "browser.http_credentials", bool(settings.http_credentials)
        elif response.request.is_navigation_request() if is_own else settings.headers:
            setting, is_set = "browser.headers", bool(settings.headers)
        else:
            return None
        if not is_set:
            return f"{what}. To let the browser in, set {setting}"
        if is_own:
            return f"{what}. Check the values behind {setting}"
        return f"{what}. If it is yours and wants {setting}, list it in browser.own_origins"


def _of_a_failure(url: str, failure: str) -> str | None:
    if "ERR_CERT_" in failure:
        return f"{origin_of(url)} has a certificate that is not trusted. {NAME_A_CERTIFICATE}"
    return None


def _is_a_challenge(response: Response) -> bool:
    schemes = response.headers.get("www-authenticate", "").lower()
    return response.status == 401 and any(s in schemes for s in ("basic", "digest", "ntlm"))
