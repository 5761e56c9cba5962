"""The one retry loop: every request to every provider is reserved, timed and settled here."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Mapping
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from loop.errors import BadInput, EnvironmentFailure, LimitReached, Outage
from loop.models import quota
from loop.models.adapter import Adapter, Answer, Ask, Message, Option, Reply, Role
from loop.models.endpoint import WORKSPACE, Endpoint, find_endpoint
from loop.models.faults import Cause, Fault
from loop.models.ledger import Ledger
from loop.models.pace import Pace
from loop.models.prices import find_tariff
from loop.models.providers import resolve
from loop.models.quota import FREE_TIER, RateLimit
from loop.study.settings import Backend
from loop.system.text import one_line, span

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    request: float  # seconds
    ask: float  # seconds, with all its retries
    longest_pause: float = 30
    retries: float = math.inf


_FIRST_PAUSE = 0.25
PATIENCE = {
    "coder": Patience(600, 1200),
    "vision": Patience(60, 180),
    # The last request may outlast the deadline by two short margins, and a move has 60 s in all.
    "player": Patience(30, 60 - 2 * _FIRST_PAUSE, longest_pause=5, retries=10),
}
# Waiting out an outage is free. Empty and broken replies may be charged, so they get few tries.
_BILLED_TRIES, _BROKEN_TRIES = 4, 2
_BRIEF = Patience(60, 60, retries=4)
_LONGEST_RATE_LIMIT = 300  # seconds. A longer wait is for a day's quota or a subscription's window
_LONGEST_TIMEOUT = 1e6  # sockets and locks overflow on much more

_ADVICE: dict[Cause, str] = {
    "transient": "gave no usable answer. Check the service at {host}, or raise `timeout`",
    "credit": "is out of credit or quota. Add credit or raise the account's limit",
    "unpaid": "has no quota on the free tier. Turn on billing, or choose another model",
    "workspace": f"needs to know the key's workspace. Set {WORKSPACE} to its id",
    "key": "was denied access. Check the key in {key}, and any `headers`",
    "model": "was not found at {host}. Check the model's name and `base_url`",
    "size": "cannot take a request this large. Send less, or use a model with a longer context",
    "request": "rejected the request. Check the model's name, `max_tokens` and `images`",
    "tls": "has no secure connection to {host}. Check `base_url` and the server's certificate",
    "flood": "sent a reply too large to read. Check `base_url` and `max_tokens`",
}


class Withdrawn(Exception):
    """The asker no longer wants the reply."""


class Model:
    """Safe to share between threads."""

    def __init__(
        self,
        backend: Backend,
        role: Role,
        endpoint: Endpoint,
        ledger: Ledger,
        say: Callable[[str], None] = log.warning,
    ) -> None:
        """`say` is told what a person should know, such as the rate limit that was met."""
        self.name, self.is_elsewhere = str(backend), not endpoint.is_loopback
        self._backend = backend
        self._endpoint = endpoint
        self._ledger = ledger
        try:
            self._adapter = _adapter(backend, endpoint)
        except ValueError as error:
            if "proxy" not in str(error):
                raise
            raise EnvironmentFailure(  # its own words would quote the address
                f"{backend} cannot use the proxy. In ALL_PROXY, HTTP_PROXY and HTTPS_PROXY, start "
                "the address with http://, https:// or socks5://"
            ) from None
        self._tariff = find_tariff(backend, endpoint)
        self.cost = self._tariff.cost
        self.caveat = self._tariff.caveat  # for the person, before anything is spent
        timeout = min(backend.timeout or 0, _LONGEST_TIMEOUT)
        usual = PATIENCE[role]
        if role == "player" and endpoint.is_loopback:  # a retry would start its slow work again
            usual = replace(usual, request=usual.ask)
        self._patience = replace(usual, request=timeout, ask=timeout) if timeout else usual
        may_be_slow = timeout or endpoint.is_loopback
        self._brief_patience = (
            replace(self._patience, retries=_BRIEF.retries) if may_be_slow else _BRIEF
        )
        self._pace, self._say, self._said = Pace(), say, frozenset[str]()
        self.spent = 0.0  # on every request that has ended, answered or not
        self._counting = threading.Lock()
        self._rejected: frozenset[Option] = frozenset()
        # A future, so that one wait can end on either a reply or the closing.
        self._closed: futures.Future[Any] = futures.Future()

    @property
    def gap(self) -> float:
        """Seconds between two requests, once a rate limit has been met."""
        return self._pace.gap

    def close(self) -> None:
        """Ends every `ask`, now and later, with EnvironmentFailure."""
        with suppress(futures.InvalidStateError):
            self._closed.set_result(None)

    def ask(self, ask: Ask, cancel: threading.Event | None = None, briefly: bool = False) -> Reply:
        """Raises EnvironmentFailure if no reply can be had, LimitReached if none is afforded.

        The failure is an Outage when asking again later may help. Once `cancel` is set, Withdrawn
        takes the place of the next request. One under way runs on, to be charged what it cost.
        Asked `briefly`, it does not sit through an outage.
        """
        ask, patience = self._fit(ask), self._brief_patience if briefly else self._patience
        deadline = time.monotonic() + patience.ask
        pause = _FIRST_PAUSE
        costs: list[float] = []
        billed, broken, daily, metered = 0, 0, 0, False
        while True:
            self._await_turn(deadline, cancel)
            without, began = self._rejected, time.monotonic()
            may_retry = len(costs) < patience.retries
            try:
                answer = self._request(ask, deadline, without, costs, cancel)
                self._pace.answered()
                metered |= answer.tokens is not None
                if answer.stop is None or (answer.stop == "complete" and not answer.text.strip()):
                    kind = "an empty reply" if not answer.text.strip() else "an unfinished reply"
                    raise Fault("transient", f"{kind} (stop: {answer.reason})", billed=True)
                broken += answer.stop == "broken"
                is_last = broken >= _BROKEN_TRIES or not may_retry or time.monotonic() >= deadline
                if answer.stop == "broken" and not is_last:
                    continue
                return Reply(
                    text=_encodable(answer.text),
                    stop=answer.stop,
                    model=one_line(answer.model),
                    usd=sum(costs),
                    reason=self._quote(answer.reason),
                    seconds=time.monotonic() - began,
                    tokens=answer.tokens,
                )
            except Fault as fault:
                if may_retry and (options := self._options_rejected_by(fault) - without):
                    self._rejected |= options
                    continue
                billed += fault.billed
                wait = max(pause * random.uniform(0.75, 1), fault.wait)
                out_of_tries = billed >= _BILLED_TRIES or time.monotonic() + wait >= deadline
                if limit := fault.rate_limit:
                    self._learn(limit, 0 if out_of_tries else fault.wait)
                    daily += limit.is_daily
                    # Google names a short wait even then. It costs nothing to try that once.
                    is_a_day = limit.is_daily and (daily > 1 or out_of_tries or briefly)
                    if is_a_day or fault.wait >= _LONGEST_RATE_LIMIT:
                        raise self._quota_spent(fault) from None
                if fault.cause != "transient" or out_of_tries or not may_retry:
                    # A service that charges for its useless replies is too dear to wait for.
                    may_pass = fault.cause == "transient" and not (metered and fault.billed)
                    # The chain of causes is dropped because it can quote a credential.
                    raise self._failure(fault, len(costs), may_pass) from None
                log.info("%s: %s; trying again in %.1f s", self.name, self._quote(fault), wait)
            self._rest(wait, cancel)
            pause = min(2 * pause, patience.longest_pause)

    def _await_turn(self, deadline: float, cancel: threading.Event | None) -> None:
        while True:
            turn = self._pace.book(deadline)
            if (wait := turn - time.monotonic()) > 0 and turn >= deadline:
                outage = Outage(f"{self.name} has no room in its rate limit for {span(wait)}.")
                outage.wait = wait
                raise outage
            self._rest(wait, cancel)
            if self._pace.held_until <= turn:  # else another thread has met a 429 meanwhile
                return

    def _learn(self, limit: RateLimit, wait: float) -> None:
        rate = self._pace.limited(wait, limit.a_minute)
        if limit.is_free_tier:
            self._say_once("tier", f"The key for {self.name} is on the free tier. {FREE_TIER}.")
        if rate:
            words = f"{self.name} allows {rate} requests a minute, so all workers keep to that."
            self._say_once("rate", words)

    def _say_once(self, topic: str, words: str) -> None:
        with self._counting:
            is_new, self._said = topic not in self._said, self._said | {topic}
        if is_new:
            self._say(words)

    def _quota_spent(self, fault: Fault) -> Outage:
        if fault.wait < _LONGEST_RATE_LIMIT:
            seconds, asked = quota.seconds_to_a_new_day(), ""
        else:
            seconds, asked = fault.wait, f"It asked for a wait of {fault.wait:.0f} s. "
        return quota.quota_spent(self.name, seconds, f"{asked}It said: {self._quote(fault)}")

    def _rest(self, seconds: float, cancel: threading.Event | None) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._check_open(cancel)
            futures.wait([self._closed], min(left, _FIRST_PAUSE) if cancel else left)

    def _fit(self, ask: Ask) -> Ask:
        """Applies the settings, and removes the empty blocks that services reject."""
        turns = []
        for turn in ask.turns:
            parts = tuple(
                _encodable(part) if isinstance(part, str) else part
                for part in turn.parts
                if (part.strip() if isinstance(part, str) else self._backend.images)
            )
            turns.append(Message(turn.role, parts or ("(empty)",)))
        return replace(
            ask,
            system=_encodable(ask.system) if ask.system.strip() else "",
            turns=tuple(turns),
            max_tokens=self._backend.max_tokens or ask.max_tokens,
        )

    def _request(
        self,
        ask: Ask,
        deadline: float,
        without: frozenset[Option],
        costs: list[float],
        cancel: threading.Event | None,
    ) -> Answer:
        """One request, with its cost added to the ledger and to `costs` however it ends."""
        usd, tokens = self._tariff.ceiling(ask), None
        call = self._reserve(usd, cancel)
        try:
            seconds = max(min(self._patience.request, deadline - time.monotonic()), _FIRST_PAUSE)
            answer = self._send_within(seconds, ask, without)
            usd, tokens = self._tariff.charge(ask, answer), answer.tokens
            return answer
        except Fault as fault:
            usd = usd if fault.billed else 0.0
            raise
        finally:
            costs.append(usd)
            with self._counting:
                self.spent += usd
            if call:
                self._ledger.settle(call, usd, tokens)

    def _reserve(self, usd: float, cancel: threading.Event | None) -> str | None:
        self._check_open(cancel)
        try:
            call = self._ledger.reserve(self.name, usd) if usd else None
        except LimitReached:
            self._check_open(cancel)  # the calls that closing broke off took the room
            raise
        if call and (self._closed.done() or (cancel and cancel.is_set())):  # as it waited for room
            self._ledger.settle(call, 0.0)
            self._check_open(cancel)
        return call

    def _check_open(self, cancel: threading.Event | None = None) -> None:
        if cancel and cancel.is_set():
            raise Withdrawn from None
        if self._closed.done():
            raise EnvironmentFailure(f"{self.name} was closed before it answered.") from None

    def _send_within(self, seconds: float, ask: Ask, without: frozenset[Option]) -> Answer:
        # An SDK's timeout bounds each read, so a reply that trickles would never trip it.
        future: futures.Future[Answer] = futures.Future()

        def send() -> None:
            try:
                future.set_result(self._adapter.send(ask, seconds, without))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=send, name=self.name, daemon=True).start()
        # The margin lets the SDK say first that it never connected, which costs nothing.
        futures.wait([future, self._closed], seconds + _FIRST_PAUSE, futures.FIRST_COMPLETED)
        if future.done():
            return future.result()
        self._check_open()
        raise Fault("transient", f"no reply in {seconds:.3g} s", billed=True)

    def _options_rejected_by(self, fault: Fault) -> frozenset[Option]:
        message = str(fault).lower() if fault.cause == "request" else ""
        options = self._adapter.options
        return frozenset(o for o, words in options.items() if any(w in message for w in words))

    def _failure(self, fault: Fault, requests: int, may_pass: bool) -> EnvironmentFailure:
        endpoint = self._endpoint
        advice = _ADVICE[fault.cause].format(host=endpoint.host, key=endpoint.key_variable)
        last = f"The last of {requests} requests" if requests > 1 else "The request"
        wait = f" It asked for a wait of {fault.wait:.0f} s." if fault.wait >= 1 else ""
        message = f"{self.name} {advice}.{wait} {last} met: {self._quote(fault)}"
        if not may_pass:
            return EnvironmentFailure(message)
        outage = Outage(message)
        outage.wait = fault.wait
        return outage

    def _quote(self, fault: Fault | str) -> str:
        return one_line(self._endpoint.redact(str(fault))[:4000], 400)


def open_model(
    backend: Backend,
    role: Role,
    ledger: Ledger,
    env: Mapping[str, str],
    say: Callable[[str], None] = log.warning,
) -> Model:
    """Checks the key, the address and the price. Makes no request."""
    backend = resolve(backend, role, env)
    if not backend.is_model:
        raise BadInput(f"{role}: {backend} is not a model. Use anthropic, gemini or openai:MODEL.")
    if role == "vision" and not backend.images:
        raise BadInput("vision: `images: false` leaves the model nothing to see. Remove it.")
    return Model(backend, role, find_endpoint(backend, env), ledger, say)


def _adapter(backend: Backend, endpoint: Endpoint) -> Adapter:
    # Each SDK takes a second or so to import.
    if backend.provider == "anthropic":
        from loop.models.anthropic_api import AnthropicAdapter

        return AnthropicAdapter(endpoint)
    if backend.provider == "gemini":
        from loop.models.gemini_api import GeminiAdapter

        return GeminiAdapter(endpoint)
    if str(backend.provider) == "jev":
        if not find_spec("typesafe_sdk"):
            raise EnvironmentFailure(f"{backend} needs its SDK. Run: pip install typesafe-sdk")
        from loop.models.jev_api import JevAdapter

        return JevAdapter(endpoint)
    if not find_spec("openai"):
        raise EnvironmentFailure(f"{backend} needs the openai package. Run: pip install openai")
    from loop.models.openai_api import OpenAIAdapter

    return OpenAIAdapter(endpoint)


def _encodable(text: str) -> str:
    """Text from a page or a file name can hold half of a surrogate pair."""
    return text.encode(errors="replace").decode()
