"""Puts the site and the game behind one loopback port."""

import os
import socket
import sys
from collections.abc import Collection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import arcade
from .api import GameApi
from .casino import Site
from .layout import make_layout
from .switches import BUGS, HARMLESS_CHANGES, REDESIGNS, switched_layout, switched_routes
from .web import Refusal, Request, Response, Routes, asset_routes, dispatch

FAULTS = ("login-outage", "frozen-game")
RENDERERS = ("2d", "webgl")
MAX_BODY_BYTES = 16_384


def make_server(
    port: int = 0, *, layout: int = 0, renderer: str = "2d", faults: Collection[str] = ()
) -> ThreadingHTTPServer:
    """Bind the practice site to 127.0.0.1. The caller runs `serve_forever` and closes it."""
    if renderer not in RENDERERS:
        raise ValueError(f'unknown renderer "{renderer}". Choose from: {", ".join(RENDERERS)}.')
    arcade_faults = [fault for fault in faults if fault.partition(":")[0] in arcade.FAULTS]
    known = (*FAULTS, *BUGS, *HARMLESS_CHANGES, *REDESIGNS, *arcade.FAULTS)
    for fault in faults:
        if fault not in (*known, *arcade_faults):
            raise ValueError(f'unknown fault "{fault}". Choose from: {", ".join(known)}.')
    variant = switched_layout(make_layout(layout), faults)
    game = GameApi(variant, renderer, faults)
    site = Site(
        variant,
        game,
        username=os.environ.get("GAME_USER") or "player",
        password=os.environ.get("GAME_PASSWORD") or "practice-only",
        outage="login-outage" in faults,
    )
    library = arcade.Arcade(arcade_faults)
    routes = site.routes() | game.routes() | library.routes() | asset_routes()
    return Server(port, switched_routes(routes, faults))


class Server(ThreadingHTTPServer):
    # Parallel browsers connect in bursts, and the default backlog of 5 stalls them for a second.
    request_queue_size = 512

    def __init__(self, port: int, routes: Routes) -> None:
        self.routes = routes
        super().__init__(("127.0.0.1", port), Handler)

    def handle_error(
        self, request: socket.socket | tuple[bytes, socket.socket], client_address: Any
    ) -> None:
        # Browsers are closed mid-request all night long.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def do_GET(self) -> None:
        try:
            request = Request.parse(self.command, self.path, self.headers, self._body())
            response = dispatch(self.server.routes, request)
        except Refusal as refusal:
            response = refusal.response()
        self._send(response)

    do_POST = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers:
            refusal = Refusal(411, "Send the body with a Content-Length.")
        elif not length.isdecimal():
            refusal = Refusal(400, "Content-Length must be a whole number.")
        elif len(length) > 9 or int(length) > MAX_BODY_BYTES:
            refusal = Refusal(413, f"The body must be at most {MAX_BODY_BYTES} bytes.")
        else:
            return self.rfile.read(int(length))
        # The unread body would be taken for the next request.
        self.close_connection = True
        raise refusal

    def _send(self, response: Response) -> None:
        self.send_response(response.status)
        self.send_header("Content-Type", f"{response.kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(response.body)))
        self.send_header("Cache-Control", "no-store")
        if self.close_connection:
            self.send_header("Connection", "close")
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)
