"""Serves the page on loopback: what is shown as a stream of events, and commands as posts.

An order can spend money, and any site that the person has open can post to loopback. So a request
needs a loopback Host, no other Origin, and the secret in its address.
"""

import json
import re
import secrets
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from loop.errors import BadInput, NightloopError
from loop.players.folder import REPLAY_SOURCES
from loop.players.watch.controller import COMMAND, Controller
from loop.study.text_file import shown_path

_FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    # A replay that the page opens is held to the page's policy as well as its own.
    "Content-Security-Policy": f"default-src 'self' {REPLAY_SOURCES}; img-src data:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # a tunnel may change the port
_MOST_BYTES, _GLANCE = 4096, 0.05


class _Server(ThreadingHTTPServer):
    def __init__(self, controller: Controller, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.controller, self.secret = controller, secrets.token_urlsafe(12)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def handle(self) -> None:
        with suppress(OSError):  # the page has gone
            super().handle()

    def do_GET(self) -> None:
        name = self._admitted()
        if name == "events":
            self._stream()
        elif name in _FILES:
            file, kind = _FILES[name]
            self._reply(HTTPStatus.OK, Path(__file__).with_name(file).read_bytes(), kind)
        elif name is not None:
            self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.")

    def do_POST(self) -> None:
        if (name := self._admitted()) is None:
            return
        try:
            size = int(self.headers["Content-Length"] or "")
            if name != "order" or not 0 < size <= _MOST_BYTES:
                raise ValueError
            command = COMMAND.validate_json(self.rfile.read(size))
        except ValueError:
            self._reply(HTTPStatus.BAD_REQUEST, b"That is not an order.")
        else:
            self.server.controller.command(command)
            self._reply(HTTPStatus.OK)

    def _admitted(self) -> str | None:
        """The path after the secret, or None when the request has been refused."""
        host = self.headers["Host"]
        secret, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        if (
            _LOOPBACK.fullmatch(host or "")
            and self.headers["Origin"] in (None, f"http://{host}")
            and secrets.compare_digest(secret.encode(), self.server.secret.encode())
            and slash
        ):
            return name
        self._reply(HTTPStatus.FORBIDDEN, b"Open the whole address that nightloop play printed.")
        return None

    def _stream(self) -> None:
        controller, version, replays = self.server.controller, -1, 0
        sent = {"picture": "", "panel": "", "end": '""'}
        with controller.watched():
            self._reply(HTTPStatus.OK, kind="text/event-stream")
            # A page sends nothing more on this connection, so it is readable only at its end.
            while sent["end"] == '""' and not select.select([self.connection], [], [], 0)[0]:
                view = controller.view(version, _GLANCE)
                if view.version == version:
                    continue
                for path in view.replays[replays:]:
                    self._send_replay(path)
                version, replays = view.version, len(view.replays)
                panel, end = json.dumps(view.panel), json.dumps(view.farewell)
                for event, data in ("picture", view.picture), ("panel", panel), ("end", end):
                    if data != sent[event]:
                        self._send(event, data)
                        sent[event] = data

    def _send_replay(self, path: Path) -> None:
        with suppress(FileNotFoundError):  # the person has moved it
            replay = {"path": str(shown_path(path)), "html": path.read_text("utf-8")}
            self._send("replay", json.dumps(replay))

    def _send(self, event: str, data: str) -> None:
        self.wfile.write(f"event: {event}\ndata: {data}\n\n".encode())

    def _reply(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> None:
        self.send_response(status)
        for header in {"Content-Type": f"{kind}; charset=utf-8", **_HEADERS}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(controller: Controller, port: int) -> Iterator[str]:
    """Gives the page's address."""
    try:
        server = _Server(controller, port)
    except OSError as error:
        raise BadInput(
            f"--port {port}: {error.strerror}. Choose another, or leave it out"
        ) from None
    farewell = "Nightloop has ended. You can close this page."
    with server:
        threading.Thread(target=server.serve_forever, args=(_GLANCE,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{server.secret}/"
        except NightloopError as error:
            farewell = f"Nightloop has stopped: {error}"
            raise
        finally:
            controller.close(farewell)
            server.shutdown()
