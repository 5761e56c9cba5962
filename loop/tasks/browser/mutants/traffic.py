"""Plants the mutants of requests and replies, between the page and its server."""

import re
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from playwright.sync_api import APIResponse, Error, Route

from loop.kit.conditions import url_matches
from loop.kit.replies import Exchange
from loop.records import Mutant
from loop.tasks.browser.setup import Setup
from loop.tasks.browser.survey import fields_in, with_field

_REFUSAL = '{"error":"refused"}'


class TrafficMutant:
    def __init__(self, mutant: Mutant, is_on: bool, setup: Setup) -> None:
        self._mutant, self.is_on, self._setup = mutant, is_on, setup
        self.was_met = False  # a request or a reply came that it applies to
        self.has_effect = False
        self.lies: list[Decimal] = []  # numbers that the page was told
        self._truths: dict[str, str] = {}  # by what the page was told in their place

    def applies_to(self, url: str) -> bool:
        return any(url_matches(glob, url) for glob in self._mutant.addresses)

    def route(self, route: Route) -> None:
        with suppress(Error):  # the page has gone
            if self.is_on and route.request.method != "OPTIONS":
                self.was_met = True
                self._plant(route)
            else:
                route.fallback()

    def _plant(self, route: Route) -> None:
        how, request = self._mutant.how, route.request
        self.has_effect |= how in ("image", "silent", "500", "refusal")
        if how == "image":
            route.fulfill(status=404)
        elif how == "stake":
            url, body = self._changed(request.url), self._changed(request.post_data or "")
            self.has_effect |= (url, body) != (request.url, request.post_data or "")
            route.fulfill(response=self._fetch(route, url=url, post_data=body or None))
        elif how == "twice":
            first, second = self._fetch(route), self._fetch(route)
            is_taken = second.ok and second.body() != first.body()
            self.has_effect |= is_taken
            route.fulfill(response=second if is_taken else first)
        elif how != "silent":
            reply = self._fetch(route)
            text = _REFUSAL if how in ("500", "refusal") else self._told(reply.text())
            route.fulfill(response=reply, status=500 if how == "500" else reply.status, body=text)

    def _fetch(self, route: Route, **changes: Any) -> APIResponse:
        """It goes round the browser, which is what adds the study's headers."""
        request, setup = route.request, self._setup
        if ours := setup.access.headers_for(request.url, setup.site.template):
            changes |= {"headers": request.headers | ours, "max_redirects": 0}
        return route.fetch(**changes)

    def as_replies_sees(self, exchange: Exchange) -> Exchange:
        """The screen's lies are kept from `replies`, and the server's are not."""
        mutant = self._mutant
        if not exchange.is_socket:
            is_hidden = mutant.kind == "screen lies"
            return (
                replace(exchange, text=self._truths.get(exchange.text, exchange.text))
                if is_hidden
                else exchange
            )
        if not (self.is_on and self.applies_to(exchange.url)):
            return exchange
        self.was_met = True
        self.has_effect |= mutant.how in ("refusal", "stake", "twice")
        if mutant.how == "refusal":
            return replace(exchange, text=re.sub(r"(?s)\{.*\}", _REFUSAL, exchange.text))
        told = self._told(exchange.text) if mutant.how in ("add", "zero") else exchange.text
        return replace(exchange, text=told) if mutant.kind == "server lies" else exchange

    def _told(self, text: str) -> str:
        told = self._changed(text)
        if told != text:
            self._truths[told] = text
            self.lies += [v for name, v in fields_in(told).items() if name == self._mutant.field]
        return told

    def _changed(self, text: str) -> str:
        how, amount = self._mutant.how, Decimal(f"{self._mutant.amount:g}")
        changes = {"add": amount.__add__, "zero": lambda _: Decimal(0), "stake": amount.__mul__}
        return with_field(text, self._mutant.field, changes[how])
