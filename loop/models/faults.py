"""Why a request brought no answer, and whether asking again can help."""

import json
import math
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from loop.models.quota import RateLimit, read_rate_limit

Cause = Literal[
    "transient", "credit", "unpaid", "key", "workspace", "model", "size", "request", "tls", "flood"
]

# Running out of money comes as 400, 402 or 429, and that 429 looks like any rate limit.
_NO_CREDIT = re.compile(
    r"spend_limit_reached|billing_(error|hard_limit|not_active)|usage limits|credit balance"
    r"|insufficient[ _](quota|balance|credits|funds)|budget_exceeded"
    r"|spending cap|credits are depleted",
    re.IGNORECASE,
)
_NO_FREE_QUOTA = re.compile(r"free_tier\w*, limit: 0\b")
_BAD_KEY = re.compile(r"API[ _]key|authentication_error|permission_error", re.IGNORECASE)
_TOO_LONG = re.compile(r"prompt is too long|input token count|context[ _](length|size|window)")
# OpenAI's 429 for one request that is larger than a whole minute's allowance.
_NEVER_FITS = re.compile(r"request[ _]too[ _]large", re.IGNORECASE)
_BAD_TLS = re.compile(r"WRONG_VERSION_NUMBER|record layer failure")
_LONGEST_WAIT = 86400.0
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
_STATUS_OF_TYPE = {"invalid_request_error": 400, "not_found_error": 404}


class Fault(Exception):
    def __init__(
        self, cause: Cause, detail: str, *, billed: bool = False, wait: float = 0.0
    ) -> None:
        super().__init__(detail)
        self.cause = cause
        self.billed = billed  # the service may have done the work, at a cost that is unknown
        self.wait = wait  # seconds that the service asked for
        self.rate_limit: RateLimit | None = None  # of a 429 that may pass


def http_fault(status: int, body: object, headers: Mapping[str, str] | None = None) -> Fault:
    """Reads an error in any provider's shape, one that came inside a 200 included."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    detail = f"HTTP {status}: {fields.get('message') or error or 'no message'}"
    if status == 200:
        code = re.fullmatch(r"[45][0-9][0-9]", str(fields.get("code")))
        status = int(code[0]) if code else _STATUS_OF_TYPE.get(str(fields.get("type")), 200)
    text = json.dumps(body, default=str)
    fault = Fault(_cause(status, text), detail, wait=_wait(headers or {}, text))
    if status == 429 and fault.cause == "transient":
        fault.rate_limit = read_rate_limit(body, headers or {})
    return fault


def network_fault(error: BaseException) -> Fault:
    import httpx2

    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    if isinstance(cause, Fault):  # raised in a hook, and wrapped by the SDK
        return Fault(cause.cause, str(cause), billed=cause.billed)
    unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout | httpx2.ProxyError
    detail = f"{type(cause).__name__}: {cause}"
    is_insecure = _BAD_TLS.search(detail) or _has_a_bad_certificate(cause)
    if isinstance(cause, httpx2.ConnectError) and is_insecure:
        return Fault("tls", detail)
    return Fault("transient", detail, billed=not isinstance(cause, unsent))


def _has_a_bad_certificate(error: BaseException | None) -> bool:
    """By its type, since each system has words of its own for that."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


@contextmanager
def reading_a_reply() -> Iterator[None]:
    """Given HTML or JSON of another shape, the SDKs and their replies fail in all these ways."""
    try:
        yield
    except (
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        AssertionError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        detail = f"the reply is not in the provider's format ({type(error).__name__})"
        raise Fault("transient", detail, billed=True) from error


def _cause(status: int, text: str) -> Cause:
    if status == 402 or _NO_CREDIT.search(text):  # a gateway may pass it on as a 5xx
        return "credit"
    if _NO_FREE_QUOTA.search(text):
        return "unpaid"
    if status < 500 and _NEVER_FITS.search(text):
        return "size"
    if status >= 500 or status in (408, 409, 429):
        return "transient"
    if re.search("workspace[-_ ]id", text, re.IGNORECASE):
        return "workspace"
    if status in (401, 403) or _BAD_KEY.search(text):
        return "key"
    if status == 404:
        return "model"
    if status == 413 or _TOO_LONG.search(text):
        return "size"
    return "transient" if status == 200 else "request"


def _wait(headers: Mapping[str, str], text: str) -> float:
    waits = []
    with suppress(KeyError, ValueError):
        waits.append(float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        waits.append(float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        when = parsedate_to_datetime(headers["retry-after"])
        waits.append((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    if delay := _RETRY_DELAY.search(text):
        waits.append(float(delay[1]))
    return min(next((wait for wait in waits if 0 <= wait < math.inf), 0.0), _LONGEST_WAIT)
