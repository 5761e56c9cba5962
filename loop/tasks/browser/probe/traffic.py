"""What a page hears from its server, written as the conditions that would match it."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from playwright.sync_api import Page, Request, Response, WebSocket

from loop.kit.conditions import Condition
from loop.kit.redaction import redact

_ASSET = re.compile(r"\.(png|jpe?g|webp|avif|gif|svg|mp[34]|ogg|wav|m4a|webm|woff2?|ttf|wasm|js)$")
_ID = re.compile(r"(?<=/)(\d+|(?=[^/]*\d)[\w-]{12,})(?=/|$)")
_KIND = re.compile(r'"(type|event|action|cmd|command|op|method)"\s*:\s*"([\w.:-]+)"')


class Traffic:
    def __init__(self, page: Page, secrets: Iterable[str]) -> None:
        self._secrets = [*secrets]
        self.heard: list[Condition] = []
        self.hosts: set[str] = set()
        page.context.on("request", self._on_request)
        page.context.on("response", self._on_response)
        page.on("websocket", self._on_socket)

    def _on_socket(self, socket: WebSocket) -> None:
        self.hosts.add(urlsplit(socket.url).hostname or "")
        socket.on("framereceived", self._on_message)

    def _on_request(self, request: Request) -> None:
        if request.url.startswith("http"):
            self.hosts.add(urlsplit(request.url).hostname or "")

    def _on_response(self, response: Response) -> None:
        path = urlsplit(response.url).path
        is_call = response.request.resource_type in ("fetch", "xhr") and response.url[:4] == "http"
        if is_call and response.ok and not _ASSET.search(path.lower()):
            glob = _ID.sub("*", redact(path, self._secrets).replace("<secret>", "*"))
            self.heard.append(Condition(response=f"**{glob}"))

    def _on_message(self, payload: str | bytes) -> None:
        text = payload if isinstance(payload, str) else payload.decode(errors="replace")
        text = redact(text, self._secrets).replace("<secret>", "")
        if kind := _KIND.search(text):
            self.heard.append(Condition(websocket=rf'"{kind[1]}":\s*"{re.escape(kind[2])}"'))
        elif word := re.search(r"[A-Za-z_]{3,}", text):
            self.heard.append(Condition(websocket=word[0]))
