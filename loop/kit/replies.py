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
from urllib.parse import parse_qsl

from playwright.sync_api import Page

from .calls import LARGEST_BYTES, Call, SocketMessage, matches, payload_of, text_of
from .conditions import url_matches
from .game import Game
from .network import network_of
from .page_errors import place_of
from .tabs import sleep

_MOST_KEPT = 10_000
_READING_SECONDS, _LOST_SECONDS, _POLL_MS = 2, 5, 100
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
    sent_bytes: bytes = b""  # `sent` and `text` as they came, where they are binary
    data: bytes = b""
    by_a_shared_worker: bool = False  # of a call

    def matches(self, glob: str, sent: str | None, body: str | None) -> bool:
        return (
            url_matches(glob, self.url)
            and matches(sent, self.sent_bytes or self.sent)
            and matches(body, self.data or self.text)
        )

    def value(self, raw: bool) -> Any:
        return self.data or self.text.encode() if raw else decode(self.text)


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
    time: float
    is_read: bool = False


class ExchangeRecorder:
    """Logs fetch and XHR replies, and socket messages. An asset, or a large reply, has no text."""

    def __init__(self, page: Page, inputs_sent: Callable[[], int] = lambda: 0) -> None:
        self.log: list[Exchange] = []
        self.rewrite: Callable[[Exchange], Exchange] = lambda exchange: exchange
        self.listeners: list[Callable[[Exchange], None]] = []
        self._inputs_sent = inputs_sent
        self._page = page
        self._arrivals: deque[_Arrival] = deque()
        self._last_sent: dict[object, str | bytes] = {}  # on each socket
        network_of(page).on_end.append(self._on_end)
        network_of(page).on_message.append(self._on_message)

    def catch_up(self) -> None:
        """Waits until all that has arrived is in the log. No game time is stepped meanwhile."""
        deadline = time.monotonic() + _READING_SECONDS
        while self._arrivals and time.monotonic() < deadline:
            sleep(self._page, 2)
        if self._arrivals and time.monotonic() - self._arrivals[0].time > _LOST_SECONDS:
            self._read(self._arrivals[0], "")  # or it would hold up all that follow

    def _on_end(self, call: Call, read: Callable[[], bytes]) -> None:
        arrival = self._arrived(call.url, call.sent, call.status, is_socket=False)
        arrival.exchange = replace(arrival.exchange, by_a_shared_worker=call.by_a_shared_worker)
        self._read(arrival, payload_of(read()))

    def _on_message(self, message: SocketMessage) -> None:
        if "EIO=" in message.url and _HEARTBEAT.fullmatch(text_of(message.payload)):
            return
        if message.is_from_the_server:
            sent = self._last_sent.get(message.socket, "")
            self._read(self._arrived(message.url, sent, 101, is_socket=True), message.payload)
        else:
            self._last_sent[message.socket] = message.payload[:LARGEST_BYTES]

    def _arrived(self, url: str, sent: str | bytes, status: int, is_socket: bool) -> _Arrival:
        exchange = Exchange(url, text_of(sent), "", status, is_socket, self._inputs_sent())
        exchange = replace(exchange, sent_bytes=sent) if isinstance(sent, bytes) else exchange
        self._arrivals.append(arrival := _Arrival(exchange, time.monotonic()))
        return arrival

    def _read(self, arrival: _Arrival, payload: str | bytes) -> None:
        """Bodies are read side by side, and logged in the order of their arrival."""
        payload = payload if len(payload) <= LARGEST_BYTES else ""
        data = payload if isinstance(payload, bytes) else b""
        arrival.exchange = replace(arrival.exchange, text=text_of(payload), data=data)
        arrival.is_read = True
        while self._arrivals and self._arrivals[0].is_read:
            for exchange in map(self.rewrite, _messages(self._arrivals.popleft().exchange)):
                self.log.append(exchange)
                for listener in self.listeners:
                    listener(exchange)
        del self.log[:-_MOST_KEPT]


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

    def all(
        self, glob: str, sent: str | None = None, body: str | None = None, raw: bool = False
    ) -> list[Any]:
        """The server's replies from matching addresses ("**/spin"), oldest first, decoded from JSON
        or a form. A socket's messages count too, and a Socket.IO event is `[name, data]`. `sent`
        and `body` are regexes for the request's query or body, and for the reply's body. `raw=True`
        gives bytes, for a binary protocol."""
        return [exchange.value(raw) for exchange in self._matching(glob, sent, body)]

    def last(
        self, glob: str, sent: str | None = None, body: str | None = None, raw: bool = False
    ) -> Any:
        """The newest of `all`. Fails if there is none."""
        if found := self._matching(glob, sent, body):
            return found[-1].value(raw)
        raise AssertionError(f"there has been no {self._wanted(glob, sent, body)}")

    def wait_for(
        self,
        glob: str,
        sent: str | None = None,
        body: str | None = None,
        timeout_ms: float = 10_000,
        raw: bool = False,
    ) -> Any:
        """The first such reply since the last input that no `wait_for` has returned yet."""
        clock = self._game._clock
        deadline = clock.now() + timeout_ms / 1000
        while True:
            is_late = clock.now() > deadline
            for exchange in self._matching(glob, sent, body):
                if exchange.after_input >= self._inputs_sent() and id(exchange) not in self._given:
                    self._given[id(exchange)] = exchange
                    return exchange.value(raw)
            if is_late:
                wanted = self._wanted(glob, sent, body)
                raise AssertionError(f"waited {timeout_ms:g} ms for a new {wanted}")
            self._game.wait(_POLL_MS)

    def _matching(self, glob: str, sent: str | None, body: str | None) -> list[Exchange]:
        self._game._clock.catch_up()
        self._recorder.catch_up()
        return [exchange for exchange in self._recorder.log if exchange.matches(glob, sent, body)]

    def _wanted(self, glob: str, sent: str | None, body: str | None) -> str:
        places = [*dict.fromkeys(place_of(exchange.url) for exchange in self._recorder.log)]
        return (
            f"reply from {glob}"
            + (f" to a request that matches /{sent}/" if sent else "")
            + (f" that matches /{body}/" if body else "")
            + f". Replies came from: {', '.join(places[-8:]) or 'nowhere'}"
        )
