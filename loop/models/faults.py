"""Why a request brought no answer, and whether asking again can help."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

Cause = Literal["transient", "credit", "key", "model", "size", "request"]

# Running out of money comes as 400, 402 or 429, and that 429 looks like any rate limit.
_NO_CREDIT = re.compile(
    r"spend_limit_reached|billing_error|usage limits|credit balance|insufficient_quota|PerDay"
)
_BAD_KEY = re.compile(r"API[ _]key|authentication_error|permission_error", re.IGNORECASE)
_TOO_LONG = re.compile(r"prompt is too long|input token count|context[ _](length|size|window)")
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


def http_fault(status: int, body: object, headers: Mapping[str, str] | None = None) -> Fault:
    """Reads an error in any provider's shape, one that came inside a 200 included."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    detail = f"HTTP {status}: {fields.get('message') or error or 'no message'}"
    if status == 200:
        code = fields.get("code")
        status = (
            code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(fields.get("type")), 200)
        )
    text = json.dumps(body, default=str)
    return Fault(_cause(status, text), detail, wait=_wait(headers or {}, text))


def network_fault(error: BaseException) -> Fault:
    import httpx2

    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout | httpx2.ProxyError
    detail = f"{type(cause).__name__}: {cause}"
    return Fault("transient", detail, billed=not isinstance(cause, unsent))


@contextmanager
def reading_a_reply() -> Iterator[None]:
    """Given HTML or JSON of another shape, the SDKs and their replies fail in all these ways."""
    try:
        yield
    except (ValueError, TypeError, AttributeError, LookupError, AssertionError) as error:
        detail = f"the reply is not in the provider's format ({type(error).__name__})"
        raise Fault("transient", detail, billed=True) from error


def _cause(status: int, text: str) -> Cause:
    if status >= 500 or status in (408, 409):
        return "transient"
    if status == 402 or _NO_CREDIT.search(text):
        return "credit"
    if status == 429:
        return "transient"
    if status in (401, 403) or _BAD_KEY.search(text):
        return "key"
    if status == 404:
        return "model"
    if status == 413 or _TOO_LONG.search(text):
        return "size"
    return "transient" if status == 200 else "request"


def _wait(headers: Mapping[str, str], text: str) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, TypeError):
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    return float(delay[1]) if (delay := _RETRY_DELAY.search(text)) else 0.0
