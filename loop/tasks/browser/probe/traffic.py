"""What a game's server says, as the conditions that a judge could be written in."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from playwright.sync_api import Page, Request

from loop.kit.calls import Call, SocketMessage, text_of
from loop.kit.conditions import Condition
from loop.kit.network import network_of
from loop.kit.redaction import redact
from loop.tasks.browser.survey import address_glob

_ASSET = re.compile(r"\.(png|jpe?g|webp|avif|gif|svg|mp[34]|ogg|wav|m4a|webm|woff2?|ttf|wasm|js)$")
_KIND = re.compile(r'"(type|event|action|cmd|command|op|method)"\s*:\s*"([\w.:-]+)"')


class Traffic:
    def __init__(self, page: Page, secrets: Iterable[str]) -> None:
        self._secrets = [*secrets]
        self.heard: list[Condition] = []
        self.hosts: set[str] = set()
        page.context.on("request", self._on_request)
        network_of(page).on_answer.append(self._on_answer)
        network_of(page).on_message.append(self._on_message)

    def _on_request(self, request: Request) -> None:
        if request.url.startswith("http"):
            self.hosts.add(urlsplit(request.url).hostname or "")

    def _on_answer(self, call: Call) -> None:
        is_call = call.is_data and call.url.startswith("http")
        if is_call and call.ok and not _ASSET.search(urlsplit(call.url).path.lower()):
            self.heard.append(Condition(response=address_glob(call.url, self._secrets)))

    def _on_message(self, message: SocketMessage) -> None:
        self.hosts.add(urlsplit(message.url).hostname or "")
        if not message.is_from_the_server:
            return
        text = redact(text_of(message.payload), self._secrets).replace("<secret>", "")
        if kind := _KIND.search(text):
            self.heard.append(Condition(websocket=rf'"{kind[1]}":\s*"{re.escape(kind[2])}"'))
        elif word := re.search(r"[A-Za-z_]{3,}", text):
            self.heard.append(Condition(websocket=word[0]))
