"""Hears each call and socket message of a visit once, from any tab, frame or worker."""

from contextlib import suppress
from functools import partial

from playwright.sync_api import BrowserContext, Error, Page, Request, Response, WebSocket

from .calls import LARGEST_BYTES, Call, Listeners, SocketMessage
from .shared_workers import SharedWorkers
from .tabs import on_every_tab


class Network(Listeners):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._unfinished: dict[Request, tuple[Call, Response]] = {}
        self._unanswered: dict[Request, None] = {}  # of pages. A service worker may pass them on
        self._passed_on: set[Request] = set()
        page.context.on("request", self._on_request)
        page.context.on("response", self._on_response)
        page.context.on("requestfinished", self._on_finished)
        page.context.on("requestfailed", self._on_finished)
        on_every_tab(page, "websocket", self._on_socket)
        self.worker_scripts: set[str] = set()  # the addresses of shared and service workers
        with suppress(Error):  # another browser than Chromium
            SharedWorkers(page, self, self.worker_scripts.add)

    def _on_request(self, request: Request) -> None:
        if not request.service_worker:
            self._unanswered[request] = None
        elif self._claims_a_pages(request):
            self._passed_on.add(request)

    def _claims_a_pages(self, request: Request) -> bool:
        """Whether a service worker's request stands for one that a page is waiting on."""
        for waiting in self._unanswered:
            if _target(waiting) == _target(request):
                del self._unanswered[waiting]
                return True
        return False

    def _on_response(self, response: Response) -> None:
        request = response.request
        self._unanswered.pop(request, None)
        # The browser may tell of the two requests in either order.
        if request.service_worker and (request in self._passed_on or self._claims_a_pages(request)):
            return
        call = Call(
            request.url,
            request.method,
            response.status,
            request.post_data_buffer or b"",
            request.resource_type in ("fetch", "xhr"),
            response.headers.get("content-type", ""),
        )
        self._unfinished[request] = call, response
        self.answered(call)

    def _on_finished(self, request: Request) -> None:
        """Only now may the body be asked for: that of a stream would never come."""
        self._unanswered.pop(request, None)
        self._passed_on.discard(request)
        if request in self._unfinished:
            call, response = self._unfinished.pop(request)
            self.ended(call, partial(_body, response))

    def _on_socket(self, socket: WebSocket) -> None:
        socket.on(
            "framesent", lambda data: self.carried(SocketMessage(socket, socket.url, data, False))
        )
        socket.on(
            "framereceived",
            lambda data: self.carried(SocketMessage(socket, socket.url, data, True)),
        )


def _target(request: Request) -> tuple[str, str]:
    return request.method, request.url.partition("?")[0]


def _body(response: Response) -> bytes:
    with suppress(Error):  # a redirect has no body, and that of a page that has gone is lost
        if not response.request.failure and _size(response) <= LARGEST_BYTES:
            return response.body()
    return b""


def _size(response: Response) -> int:
    length = response.headers.get("content-length", "")
    return int(length) if length.isdecimal() else response.request.sizes()["responseBodySize"]


_networks: dict[BrowserContext, Network] = {}


def network_of(page: Page) -> Network:
    """Ask for it before the game loads."""
    if page.context not in _networks:
        _networks[page.context] = Network(page)
        page.context.once("close", _forget)
    return _networks[page.context]


def _forget(context: BrowserContext) -> None:
    del _networks[context]
