"""A request with its reply, and a socket's message, whoever made them. Patterns match them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

LARGEST_BYTES = 500_000  # of a body or a message that is read
_HIGH_BYTE = re.compile(r"\\x[89a-fA-F]")  # in a pattern
_ASSETS = ("image/", "audio/", "video/", "font/", "model/", "application/wasm")


@dataclass(frozen=True)
class Call:
    url: str
    method: str
    status: int
    request_body: bytes = b""
    by_script: bool = True  # with fetch or XHR. A game never reads a beacon's reply
    content_type: str = ""
    by_a_shared_worker: bool = False

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_data(self) -> bool:
        return self.by_script and not self.content_type.startswith(_ASSETS)

    @property
    def sent(self) -> str | bytes:
        """The query and the body."""
        query = urlsplit(self.url).query.encode()
        return payload_of(b"&".join(filter(None, [query, self.request_body[:LARGEST_BYTES]])))


@dataclass(frozen=True)
class SocketMessage:
    socket: object  # the same for all that one socket carries
    url: str
    payload: str | bytes
    is_from_the_server: bool


class Listeners:
    def __init__(self) -> None:
        self.on_answer: list[Callable[[Call], None]] = []  # as soon as its status is known
        # With its body's reader.
        self.on_end: list[Callable[[Call, Callable[[], bytes]], None]] = []
        self.on_message: list[Callable[[SocketMessage], None]] = []

    def answered(self, call: Call) -> None:
        # A browser's CORS preflight is not the game's call.
        for listener in self.on_answer if call.method != "OPTIONS" else ():
            listener(call)

    def ended(self, call: Call, read: Callable[[], bytes]) -> None:
        for listener in self.on_end if call.is_data and call.method != "OPTIONS" else ():
            listener(call, read)

    def carried(self, message: SocketMessage) -> None:
        for listener in self.on_message:
            listener(message)


def payload_of(body: bytes) -> str | bytes:
    """Unlike a socket's message, a body does not say whether it is text."""
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body


def text_of(payload: str | bytes) -> str:
    return payload if isinstance(payload, str) else payload.decode(errors="replace")


def matches(pattern: str | None, payload: str | bytes) -> bool:
    r"""Bytes are matched one by one, so `\x92` is the byte 0x92. A pattern that names no byte
    beyond ASCII in that way may match them as UTF-8 text too."""
    if pattern is None or isinstance(payload, str):
        return bool(re.search(pattern or "", text_of(payload)))
    as_text = not _HIGH_BYTE.search(pattern) and re.search(pattern, text_of(payload))
    return bool(as_text or re.search(pattern, payload.decode("latin-1"), re.DOTALL))
