"""Where a back end's requests go, and the credentials that they carry."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.variables import expand
from loop.models.providers import SERVICES
from loop.study.settings import Backend

# Every SDK insists on a key, or goes looking for one on disk.
_NO_KEY = "none"
WORKSPACE, _WORKSPACE_HEADER = "ANTHROPIC_WORKSPACE_ID", "anthropic-workspace-id"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    key_variable: str  # where the key came from, or should
    headers: Mapping[str, str] = field(repr=False)
    api_version: str | None

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_loopback(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    def redact(self, text: str) -> str:
        """Servers quote the credentials that they reject, with or without "Bearer"."""
        values = [self.key, urlsplit(self.url).password or "", *self.headers.values()]
        secrets = {*values, *(value.rpartition(" ")[2] for value in values)} - {"", _NO_KEY}
        for secret in sorted(secrets, key=len, reverse=True):
            # A value such as "1" must not eat the digits of a status.
            pattern = re.escape(secret) if len(secret) > 5 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "***", text)
        return text


def find_endpoint(backend: Backend, env: Mapping[str, str]) -> Endpoint:
    service = SERVICES[backend.provider]
    given_url = _expand(backend, "base_url", backend.base_url or "", env)
    given_url = given_url or env.get(service.url_variable, "").strip()
    url = (given_url or service.url).rstrip("/")
    if not _is_web_address(url):
        where = "base_url" if backend.base_url else service.url_variable
        raise BadInput(f"{backend}: {where} must be an address such as https://HOST[:PORT]/PATH")

    headers = _headers(backend, env)
    variable = backend.api_key_env or service.key_variable(env) or service.keys[0]
    key = env.get(variable, "").strip()
    can_go_without = given_url and (backend.provider == "openai" or headers)
    if not key and (backend.api_key_env or not can_go_without):
        names = backend.api_key_env or " or ".join(service.keys)
        raise EnvironmentFailure(
            f"{backend} needs a key. Set {names} in the environment or in the study's .env."
        )
    _check_sendable(backend, variable, key)
    if backend.provider == "anthropic" and (workspace := env.get(WORKSPACE, "").strip()):
        _check_sendable(backend, WORKSPACE, workspace)
        if _WORKSPACE_HEADER not in map(str.lower, headers):
            headers[_WORKSPACE_HEADER] = workspace
    return Endpoint(backend.model, url, key or _NO_KEY, variable, headers, backend.api_version)


def _headers(backend: Backend, env: Mapping[str, str]) -> dict[str, str]:
    headers = {}
    for name, template in backend.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise BadInput(f"{backend}: write each of `headers` as `Name: value`")
        value = _expand(backend, f"header {name}", template, env)
        _check_sendable(backend, f"header {name}", value)
        headers[name] = value
    return headers


def _expand(backend: Backend, what: str, template: str, env: Mapping[str, str]) -> str:
    try:
        return expand(template, env).strip()
    except KeyError as error:
        raise EnvironmentFailure(
            f"{backend}: {what} needs {error.args[0]}. "
            "Set it in the environment or in the study's .env."
        ) from None


def _check_sendable(backend: Backend, what: str, value: str) -> None:
    # The HTTP library's own complaint would quote the value.
    if not (value.isascii() and value.isprintable()):
        raise EnvironmentFailure(
            f"{backend}: {what} holds a line break or a character outside ASCII. Copy it again."
        )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
