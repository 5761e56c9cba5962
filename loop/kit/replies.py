"""What the game's server says, and the `replies` fixture, whose docstrings the coder is shown."""

import json
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import Error, Page, Request, Response, WebSocket

from .conditions import url_matches
from .game import Game
from .page_errors import place_of
from .tabs import on_every_tab, sleep

_LARGEST_BYTES, _MOST_KEPT = 500_000, 10_000
_ASSETS = ("image/", "audio/", "video/", "font/", "model/", "application/wasm")
_READING_SECONDS, _POLL_MS = 2, 100
_SOCKET_IO = re.compile(r"4\d(?:/[^,]*,)?\d*(?=[\[{])|0(?=\{)")
_HEARTBEAT = re.compile(r"[2356](probe)?|ok")  # of Socket.IO
_FORM = re.compile(r"[\w.%\[\]+-]++=[^&\n]*+(&[^&\n]*+)*+")
_FORM_NUMBER = re.compile(r"-?((0|[1-9]\d*)(\.\d+)?|[1-9]\d{0,2}(,\d{3})+\.\d+)")


@dataclass(frozen=True)
class Exchange:
    url: str
    sent: str  # the request's query and body, or the last message that the page sent on the socket
    text: str
    status: int
    is_socket: bool
    after_input: int  # so many inputs had been sent when it arrived


def sent_by(request: Request) -> str:
    body = (request.post_data_buffer or b"")[:_LARGEST_BYTES].decode(errors="replace")
    return "&".join(filter(None, [urlsplit(request.url).query, body]))


def decode(text: str) -> Any:
    """JSON, a Socket.IO event as [name, data], a form as a dict, or else the text itself."""
    bare = text.strip().lstrip("\ufeff")
    prefix = _SOCKET_IO.match(bare)
    with suppress(ValueError, ArithmeticError, RecursionError):
        data = bare[prefix.end() if prefix else 0 :]
        return json.loads(data, parse_float=Decimal, parse_constant=Decimal)
    if not _FORM.fullmatch(bare):
        return text
    return {
        name: Decimal(value.replace(",", "")) if _FORM_NUMBER.fullmatch(value) else value
        for name, value in parse_qsl(bare, keep_blank_values=True)
    }


@dataclass
class _Arrival:
    exchange: Exchange
    is_read: bool


class ExchangeRecorder:
    """Logs fetch and XHR replies, and socket messages. An asset, or a large reply, has no text."""

    def __init__(self, page: Page, inputs_sent: Callable[[], int] = lambda: 0) -> None:
        self.log: list[Exchange] = []
        self.rewrite: Callable[[Exchange], Exchange] = lambda exchange: exchange
        self.listeners: list[Callable[[Exchange], None]] = []
        self._inputs_sent = inputs_sent
        self._page = page
        self._unfinished: dict[Request, Response] = {}
        self._arrivals: deque[_Arrival] = deque()
        page.context.on("response", self._on_response)
        page.context.on("requestfinished", self._on_finished)
        page.context.on("requestfailed", self._on_finished)
        on_every_tab(page, "websocket", self._on_socket)

    def catch_up(self) -> None:
        """Waits until all that has arrived is in the log. No game time is stepped meanwhile."""
        deadline = time.monotonic() + _READING_SECONDS
        while self._arrivals and time.monotonic() < deadline:
            sleep(self._page, 2)

    def _on_response(self, response: Response) -> None:
        request = response.request
        is_call = request.resource_type in ("fetch", "xhr") and request.method != "OPTIONS"
        if is_call and not response.headers.get("content-type", "").startswith(_ASSETS):
            self._unfinished[request] = response

    def _on_finished(self, request: Request) -> None:
        """Only now is the body asked for: that of a stream would never come."""
        if not (response := self._unfinished.pop(request, None)):
            return
        arrival = self._arrived(request.url, sent_by(request), response.status, is_socket=False)
        text = ""
        with suppress(Error):  # a redirect has no body, and that of a page that has gone is lost
            if not request.failure and _size(response) <= _LARGEST_BYTES:
                text = _text(response.body())
        self._read(arrival, text)

    def _on_socket(self, socket: WebSocket) -> None:
        last_sent = ""

        def is_heartbeat(text: str) -> bool:
            return "EIO=" in socket.url and bool(_HEARTBEAT.fullmatch(text))

        def sent(payload: str | bytes) -> None:
            nonlocal last_sent
            if not is_heartbeat(text := _text(payload)):
                last_sent = text

        def received(payload: str | bytes) -> None:
            if not is_heartbeat(text := _text(payload)):
                self._read(self._arrived(socket.url, last_sent, 101, is_socket=True), text)

        socket.on("framesent", sent)
        socket.on("framereceived", received)

    def _arrived(self, url: str, sent: str, status: int, is_socket: bool) -> _Arrival:
        exchange = Exchange(url, sent, "", status, is_socket, self._inputs_sent())
        self._arrivals.append(arrival := _Arrival(exchange, is_read=False))
        return arrival

    def _read(self, arrival: _Arrival, text: str) -> None:
        """Bodies are read side by side, and logged in the order of their arrival."""
        arrival.exchange, arrival.is_read = replace(arrival.exchange, text=text), True
        while self._arrivals and self._arrivals[0].is_read:
            for exchange in map(self.rewrite, _messages(self._arrivals.popleft().exchange)):
                self.log.append(exchange)
                for listener in self.listeners:
                    listener(exchange)
        del self.log[:-_MOST_KEPT]


def _size(response: Response) -> int:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() else response.request.sizes()["responseBodySize"]


def _text(payload: str | bytes) -> str:
    if len(payload) > _LARGEST_BYTES:
        return ""
    return payload if isinstance(payload, str) else payload.decode(errors="replace")


def _messages(exchange: Exchange) -> list[Exchange]:
    """Socket.IO, while it polls, packs several in one reply."""
    if exchange.is_socket or "EIO=" not in exchange.url:
        return [exchange]
    texts = exchange.text.split("\x1e")
    return [replace(exchange, text=text) for text in texts if not _HEARTBEAT.fullmatch(text)]


class GameReplies:
    def __init__(
        self, game: Game, recorder: ExchangeRecorder, inputs_sent: Callable[[], int]
    ) -> None:
        self._game, self._recorder, self._inputs_sent = game, recorder, inputs_sent
        self._given: dict[int, Exchange] = {}  # by id, since two replies may be equal

    def all(self, glob: str, sent: str | None = None, body: str | None = None) -> list[Any]:
        """The server's replies from matching addresses ("**/spin"), oldest first, decoded from JSON
        or a form. A socket's messages count too, and a Socket.IO event is `[name, data]`. `sent`
        and `body` are regexes for the request's query or body, and for the reply's body."""
        return [decode(exchange.text) for exchange in self._matching(glob, sent, body)]

    def last(self, glob: str, sent: str | None = None, body: str | None = None) -> Any:
        """The newest of `all`. Fails if there is none."""
        if found := self._matching(glob, sent, body):
            return decode(found[-1].text)
        raise AssertionError(f"there has been no {self._wanted(glob, sent, body)}")

    def wait_for(
        self,
        glob: str,
        sent: str | None = None,
        body: str | None = None,
        timeout_ms: float = 10_000,
    ) -> Any:
        """The first such reply since the last input that no `wait_for` has returned yet."""
        clock = self._game._clock
        deadline = clock.now() + timeout_ms / 1000
        while True:
            is_late = clock.now() > deadline
            for exchange in self._matching(glob, sent, body):
                if exchange.after_input >= self._inputs_sent() and id(exchange) not in self._given:
                    self._given[id(exchange)] = exchange
                    return decode(exchange.text)
            if is_late:
                wanted = self._wanted(glob, sent, body)
                raise AssertionError(f"waited {timeout_ms:g} ms for a new {wanted}")
            self._game.wait(_POLL_MS)

    def _matching(self, glob: str, sent: str | None, body: str | None) -> list[Exchange]:
        self._game._clock.catch_up()
        self._recorder.catch_up()
        return [
            exchange
            for exchange in self._recorder.log
            if url_matches(glob, exchange.url)
            and re.search(sent or "", exchange.sent)
            and re.search(body or "", exchange.text)
        ]

    def _wanted(self, glob: str, sent: str | None, body: str | None) -> str:
        places = [*dict.fromkeys(place_of(exchange.url) for exchange in self._recorder.log)]
        return (
            f"reply from {glob}"
            + (f" to a request that matches /{sent}/" if sent else "")
            + (f" that matches /{body}/" if body else "")
            + f". Replies came from: {', '.join(places[-8:]) or 'nowhere'}"
        )
