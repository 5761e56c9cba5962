"""What Playwright does not report: a shared worker's traffic, and a service worker's sockets."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from playwright.sync_api import Error, Page

from .calls import LARGEST_BYTES, Call, Listeners, SocketMessage
from .tabs import tabs_of

_Event = dict[str, Any]
_KINDS = [{"type": "shared_worker"}, {"type": "service_worker"}]
_SO_FAR = "performance.getEntriesByType('resource').map(e => [e.name, e.responseStatus])"


class SharedWorkers:
    """Playwright cannot open a session on a worker, so the browser's own carries the messages."""

    def __init__(self, page: Page, listeners: Listeners, started: Callable[[str], None]) -> None:
        self._page, self._listeners, self._started = page, listeners, started
        self._workers: dict[str, _Worker] = {}
        if browser := page.context.browser:
            self._session = session = browser.new_browser_cdp_session()
            session.on("Target.targetCreated", self._attach)
            session.on("Target.receivedMessageFromTarget", self._on_message)
            session.send("Target.setDiscoverTargets", {"discover": True, "filter": _KINDS})
            page.context.once("close", self._detach)

    def _detach(self, _: object) -> None:
        with suppress(Error):  # the browser has gone too
            self._session.detach()

    def _attach(self, event: _Event) -> None:
        target = event["targetInfo"]
        self._started(target["url"])
        with suppress(Error):  # it has ended already
            if target["browserContextId"] == self._context_id():
                attaching = {"targetId": target["targetId"]}
                name = self._session.send("Target.attachToTarget", attaching)["sessionId"]
                self._workers[name] = _Worker(target, partial(self._send, name), self._listeners)
                self._workers[name].listen()

    def _context_id(self) -> str:
        session = self._page.context.new_cdp_session(tabs_of(self._page)[-1])
        return str(session.send("Target.getTargetInfo")["targetInfo"]["browserContextId"])

    def _send(self, name: str, message: _Event) -> None:
        with suppress(Error):  # the worker has ended
            wrapped = {"sessionId": name, "message": json.dumps(message)}
            self._session.send("Target.sendMessageToTarget", wrapped)

    def _on_message(self, event: _Event) -> None:
        # One may speak of its start or its end before `_attach` has been told its name.
        if worker := self._workers.get(event["sessionId"]):
            worker.hear(json.loads(event["message"]))


class _Worker:
    def __init__(
        self, target: _Event, send: Callable[[_Event], None], listeners: Listeners
    ) -> None:
        self._url, self._is_shared = str(target["url"]), target["type"] == "shared_worker"
        self._send, self._listeners = send, listeners
        self._numbers = count(1)
        self._awaited: dict[int, Callable[[_Event], None]] = {}
        self._calls: dict[str, Call] = {}  # by the id of each request
        self._sockets: dict[str, str] = {}  # their addresses, likewise
        self._heard: set[str] = set()

    def listen(self) -> None:
        self._ask("Network.enable", {}, lambda _: None)
        if self._is_shared:
            script = {"expression": _SO_FAR, "returnByValue": True}
            self._ask("Runtime.evaluate", script, self._catch_up)

    def hear(self, message: _Event) -> None:
        if "id" in message:
            self._awaited.pop(message["id"])(message.get("result", {}))
            return
        kind, event = message["method"].removeprefix("Network."), message["params"]
        if kind.startswith("webSocket"):
            self._on_socket(kind.removeprefix("webSocket"), event)
        elif self._is_shared:
            self._on_request(kind, event)

    def _ask(self, method: str, options: _Event, then: Callable[[_Event], None]) -> None:
        self._awaited[number := next(self._numbers)] = then
        self._send({"id": number, "method": method, "params": options})

    def _catch_up(self, answer: _Event) -> None:
        """A worker does not wait to be listened to. Of its first calls, the status may be all."""
        for url, status in answer.get("result", {}).get("value", ()):
            if url not in self._heard:
                self._listeners.answered(Call(url, "GET", status))

    def _on_request(self, kind: str, event: _Event) -> None:
        name = event.get("requestId", "")
        if kind == "requestWillBeSent":
            request = event["request"]
            parts = (part.get("bytes", "") for part in request.get("postDataEntries", ()))
            body = b"".join(map(base64.b64decode, parts))
            self._calls[name] = Call(request["url"], request["method"], 0, body)
        elif kind == "responseReceived":
            reply = event["response"]
            self._heard.add(reply["url"])
            self._calls[name] = call = replace(
                self._calls.get(name) or Call(reply["url"], "GET", 0),
                status=reply["status"],
                by_script=event["type"] in ("Fetch", "XHR"),
                content_type=reply["mimeType"],
                by_a_shared_worker=True,
            )
            self._listeners.answered(call)
        elif kind in ("loadingFinished", "loadingFailed") and name in self._calls:
            call = self._calls.pop(name)
            if call.status and call.is_data and event.get("encodedDataLength", 0) <= LARGEST_BYTES:
                self._ask("Network.getResponseBody", {"requestId": name}, partial(self._end, call))

    def _end(self, call: Call, answer: _Event) -> None:
        text = answer.get("body", "")
        body = base64.b64decode(text) if answer.get("base64Encoded") else text.encode()
        self._listeners.ended(call, lambda: body)

    def _on_socket(self, kind: str, event: _Event) -> None:
        name = event["requestId"]
        if kind == "Created":
            self._sockets[name] = event["url"]
        elif kind in ("FrameSent", "FrameReceived"):
            frame = event["response"]
            data = frame["payloadData"]
            payload = base64.b64decode(data) if frame["opcode"] == 2 else data
            url = self._sockets.get(name, self._url)
            self._listeners.carried(SocketMessage(name, url, payload, kind == "FrameReceived"))
