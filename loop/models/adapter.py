"""What is asked of a model and what comes back, and the seam to each provider's SDK."""

import base64
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeGuard

import httpx2

from loop.models.faults import Fault

if TYPE_CHECKING:
    from loop.models.endpoint import Endpoint

Role = Literal["coder", "vision", "player"]
# "broken" is any other reason that a service gives, such as a reply that missed its schema.
Stop = Literal["complete", "cut_off", "refused", "broken"]
_TROUBLES = {"cut_off": "was cut off", "refused": "refused", "broken": "broke off its reply"}


@dataclass(frozen=True)
class Picture:
    data: bytes = field(repr=False)
    media_type: str = "image/jpeg"
    ends_stable_part: bool = False  # all up to here comes again, so it is marked for caching

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    parts: tuple[str | Picture, ...]


@dataclass(frozen=True)
class Question:
    """What a decision model takes in place of turns. It picks one of the criteria's labels."""

    state: Mapping[str, Any]
    criteria: Mapping[str, Any]


@dataclass(frozen=True)
class Ask:
    system: str  # the stable part: marked for prompt caching
    turns: tuple[Message, ...]
    schema: dict[str, Any] | None = None  # a server may ignore it, so validate the reply
    max_tokens: int = 16000  # thinking spends these too
    effort: Literal["low", "medium", "high"] = "medium"
    question: Question | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    stop: Stop
    model: str  # as the service names it, which may differ from the one asked for
    usd: float  # retries included
    reason: str = ""  # the service's own words for the stop
    seconds: float = 0  # of the request that brought it, without retries and waits
    tokens: "Tokens | None" = None

    @property
    def trouble(self) -> str | None:
        """What the model did in place of finishing, such as "refused (SAFETY)"."""
        return None if self.stop == "complete" else f"{_TROUBLES[self.stop]} ({self.reason})"


@dataclass(frozen=True)
class Tokens:
    input: int  # all of it, cached or not
    output: int  # thinking included
    cache_read: int = 0
    cache_write: int = 0


def unwrapped(text: str) -> str:
    """A reply without the thinking and the code fence that local models put around it."""
    text = re.sub(r"\A\s*<think>.*?</think>", "", text, flags=re.DOTALL).strip()
    return re.sub(r"\A```\w*\n|```\Z", "", text)


# Request fields that some models and servers reject, and that an ask can do without.
Option = Literal["effort", "schema", "max_tokens"]


@dataclass(frozen=True)
class Answer:
    text: str
    stop: Stop | None  # None when the reply neither finished nor gave a reason
    model: str
    tokens: Tokens | None  # None when the reply did not say
    reason: str = ""  # the provider's own word for the stop


class Adapter(Protocol):
    @property
    def options(self) -> Mapping[Option, tuple[str, ...]]:
        """For each option, the words by which an error message rejects it."""

    def send(self, ask: Ask, seconds: float, without: frozenset[Option]) -> Answer:
        """Makes exactly one request. Raises `Fault` when no answer comes."""


def stop_of(reason: object, known: Mapping[str, Stop]) -> Stop | None:
    return known.get(str(reason), "broken") if reason else None


def client_options(
    endpoint: "Endpoint", *hooks: Callable[[httpx2.Response], None]
) -> dict[str, Any]:
    """For the HTTP client under each SDK."""
    options: dict[str, Any] = {"event_hooks": {"response": [read_within_limits, *hooks]}}
    if endpoint.is_loopback:  # a proxy cannot reach it, though SSL_CERT_FILE may vouch for it
        options |= {"trust_env": False, "verify": httpx2.create_ssl_context()}
    return options


def count_tokens(
    sent: object, written: object, cache_read: object = 0, cache_write: object = 0
) -> Tokens | None:
    """The SDKs do not validate replies, and some servers report zeros in place of nothing."""
    if not (_is_count(sent) and _is_count(written) and sent > 0):
        return None
    read, wrote = (n if _is_count(n) else 0 for n in (cache_read, cache_write))
    return Tokens(max(sent, read + wrote), written, read, wrote)


def _is_count(number: object) -> TypeGuard[int]:
    return type(number) is int and 0 <= number < 10**9


# A stream spends about 120 bytes on each event, and the longest replies have 128,000 tokens.
MAX_MEGABYTES = 20


def read_within_limits(response: httpx2.Response) -> None:
    """A response hook. Raising closes the connection."""
    # The request's timeout bounds each read. This ends a thread that the retry loop has left.
    seconds = response.request.extensions.get("timeout", {}).get("read") or math.inf
    deadline = time.monotonic() + seconds
    chunks = response.iter_bytes()  # after decompression, which can multiply them by a thousand

    def limited() -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > MAX_MEGABYTES * 1_000_000:
                detail = f"HTTP {response.status_code} with over {MAX_MEGABYTES} MB"
                raise Fault("flood", detail, billed=response.is_success)
            if time.monotonic() > deadline:
                raise Fault("transient", f"no reply in {seconds:.3g} s", billed=True)
            yield chunk

    # httpx has no limit of its own, and `read` is its only way to keep a body.
    response.iter_bytes = limited  # type: ignore[method-assign, assignment]
    try:
        response.read()
    finally:
        del response.iter_bytes
