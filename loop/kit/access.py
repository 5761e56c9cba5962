"""What a staging site asks of a visitor: credentials, headers, a locale and trust."""

import base64
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote, urlsplit

from .settings import ANY_CERTIFICATE, SessionSettings
from .text_file import decode
from .variables import defaults, expand, variables

if TYPE_CHECKING:  # a study of a command loads no Playwright
    from playwright.sync_api import Browser

_USER = re.compile(r"(?<=://)[^/?#]*@")
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([\w+/=\s]+)-----END CERTIFICATE-----")
_LARGEST = 2_000_000  # bytes, of a bundle of certificates


@dataclass(frozen=True, repr=False)
class Access:
    """With the values behind the settings. Each method's `site` is the address of the site."""

    credentials: tuple[str, str] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    own_origins: tuple[str, ...] = ()
    certificate: Path | None = None
    trusts_any: bool = False
    locale: str | None = None
    private: tuple[str, ...] = ()  # the values that came from variables

    @classmethod
    def of(cls, settings: SessionSettings, env: Mapping[str, str], folder: Path) -> Self:
        """Raises KeyError(NAME) for a variable that is not set, and ValueError for a bad one."""
        credentials, address = None, urlsplit(settings.url)
        if given := settings.http_credentials:
            credentials = expand(given.username, env), expand(given.password, env)
        elif address.username:
            credentials = unquote(address.username), unquote(address.password or "")
        headers = {name: expand(text, env).strip() for name, text in settings.headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the value of the header {name} must be one line of ASCII")
        written = " ".join(settings.access_templates)
        private = [
            env[n] for n in variables(written) if env.get(n) not in (None, "", *defaults(written))
        ]
        private += [_token(credentials)] if credentials and private else []
        trusts_any = settings.certificate == ANY_CERTIFICATE
        named = None if trusts_any else settings.certificate
        file = folder / Path(named).expanduser() if named else None
        return cls(
            credentials,
            headers,
            settings.own_origins,
            file,
            trusts_any,
            settings.locale,
            tuple(private),
        )

    def origins(self, site: str) -> list[str]:
        """Only these are sent the credentials and the headers."""
        port = str(urlsplit(site).port)
        return [origin_of(url.replace("{port}", port)) for url in (site, *self.own_origins)]

    def headers_for(self, url: str, site: str) -> dict[str, str]:
        is_own = self.headers and origin_of(url) in self.origins(site)
        return {name.lower(): value for name, value in self.headers.items()} if is_own else {}

    def context_options(self, site: str) -> dict[str, Any]:
        options: dict[str, Any] = {"ignore_https_errors": True} if self._is_lenient else {}
        options |= {"locale": self.locale} if self.locale else {}
        if self.credentials:
            account = dict(zip(("username", "password"), self.credentials, strict=True))
            options["http_credentials"] = [{**account, "origin": o} for o in self.origins(site)]
        return options

    @property
    def flags(self) -> list[str]:
        """For Chromium. A context's own leniency does not reach its service workers."""
        return ["--ignore-certificate-errors"] if self._is_lenient else []

    @contextmanager
    def adding_headers(self, browser: "Browser", site: str) -> Iterator[None]:
        """For every page and worker of a Chromium.

        Playwright's `extra_http_headers` go to every host, and those of a route follow a redirect.
        """
        if not self.headers:
            yield
            return
        from playwright.sync_api import Error

        session = browser.new_browser_cdp_session()

        def add_headers(paused: dict[str, Any]) -> None:
            request = paused["request"]
            ours = self.headers_for(request["url"], site)
            theirs = {k: v for k, v in request["headers"].items() if k.lower() not in ours}
            headers = [{"name": name, "value": value} for name, value in (theirs | ours).items()]
            with suppress(Error):  # its page has gone
                going = {"requestId": paused["requestId"], "headers": headers}
                session.send("Fetch.continueRequest", going)

        try:
            session.on("Fetch.requestPaused", add_headers)
            patterns = [{"urlPattern": f"{origin}/*"} for origin in self.origins(site)]
            session.send("Fetch.enable", {"patterns": patterns})
            yield
        finally:
            with suppress(Error):
                session.detach()

    def plain_headers(self) -> dict[str, str]:
        """For a request to the site that no browser makes, and that follows no redirect."""
        basic = {"authorization": f"Basic {_token(self.credentials)}"} if self.credentials else {}
        return basic | {name.lower(): value for name, value in self.headers.items()}

    def tls(self) -> ssl.SSLContext | None:
        """For such a request. The file is read each time, since `serve` may write it."""
        if not self._is_lenient:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so the site's own is enough
        if self.certificate:
            context.load_default_certs()
            with suppress(OSError, ValueError):  # `distrust` will say so
                context.load_verify_locations(cadata=_certificates(self.certificate))
        else:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def distrust(self, error: BaseException) -> str | None:
        """What to do, if such a request failed over a certificate."""
        if "CERTIFICATE_REQUIRED" in str(error):
            return "It asks for a client certificate, and browser.certificate cannot supply one"
        if "certificate" not in str(error).lower():
            return None
        if not self.certificate:
            return NAME_A_CERTIFICATE
        try:
            ssl.create_default_context(cadata=_certificates(self.certificate))
            flaw = "does not vouch for it"
        except (ssl.SSLError, ValueError):
            flaw = "holds no certificate"
        except OSError as unread:
            flaw = f"cannot be read: {unread.strerror}"
        return f"browser.certificate names {self.certificate}, which {flaw}"

    @property
    def _is_lenient(self) -> bool:
        return self.trusts_any or self.certificate is not None


NAME_A_CERTIFICATE = (
    "Set browser.certificate to the file of its certificate or of its authority, or to `any`"
)


def origin_of(url: str) -> str:
    """As a browser writes it."""
    parts = urlsplit(without_credentials(url))
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    name, colon, port = host.partition(":")
    return (
        f"{parts.scheme}://{name if name.isascii() else name.encode('idna').decode()}{colon}{port}"
    )


def without_credentials(url: str) -> str:
    """A page that was opened with them in its address cannot fetch a relative one."""
    start = url.partition("//")[0]
    return _USER.sub("", url, 1) if _USER.match(url, len(start) + 2) else url


def _token(credentials: tuple[str, str]) -> str:
    return base64.b64encode(":".join(credentials).encode(errors="replace")).decode()


def _certificates(file: Path) -> bytes:
    """As DER, which the file is already unless it is PEM."""
    with file.open("rb") as opened:
        data = opened.read(_LARGEST)
    if data.startswith(b"\x30\x82"):
        return data
    if not (found := _PEM.findall(decode(data))):
        raise ValueError
    return b"".join(base64.b64decode("".join(text.split())) for text in found)
