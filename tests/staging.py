"""Somebody's staging site on loopback: tests/pages behind a login, with faults that can be set."""

import json
import threading
from contextlib import ExitStack, contextmanager
from html import escape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

from studies import PAGES, game_test, page_study

from loop.models import Ledger
from loop.records import Request
from loop.run.wiring import open_ready_task
from loop.study.program import load_study
from loop.study.settings import Backend
from loop.system.listener import Listener

PASSWORD = 'pl4nted "pä/ss" & 100%'
SESSION = "5e551on-0f-the-player"
FORM = "<form method=post action=/login><input name=word type=password><button>Go</button></form>"
SIGN_IN = 'page.locator("input").fill(secrets["word"]); page.get_by_text("Go").click()'
PLAY = "game.press(0.85, 0.5); game.wait(300)"


class Staging(ThreadingHTTPServer):
    """`pages`, `faults` and `delays` are by path. The fault of "*" is that of every path."""

    def __init__(self, host="127.0.0.1", handler=None):
        super().__init__((host, 0), handler or StagingHandler)
        self.place = f"{host}:{self.server_address[1]}"
        self.url = f"http://{self.place}"
        self.pages, self.faults, self.requests, self.logins = {}, {}, [], []
        self.delays, self.closing = {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Browsers hang up in the middle of a request."""


class StagingHandler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=PAGES)

    def do_GET(self):
        site, (_, _, path, query, _) = self.server, urlsplit(self.path)
        site.requests.append(path)
        site.closing.wait(site.delays.get(path, 0))
        if status := site.faults.get(path) or site.faults.get("*"):
            self.send(status)
        elif path in site.pages:
            self.send(200, site.pages[path])
        elif path == "/go":
            self.send(302, Location=query)
        elif path == "/" and SESSION in self.headers.get("Cookie", ""):
            self.send(302, Location="/game.html")
        elif path == "/":
            self.send(200, FORM)
        else:
            super().do_GET()

    def do_POST(self):
        word = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["word"][0]
        self.server.logins.append(word)
        if status := self.server.faults.get("/login"):
            self.send(status, FORM)
        elif word == PASSWORD:
            self.send(303, Location="/game.html")
        else:  # a careless site, which repeats what it was sent
            said = f"{escape(word)} {json.dumps(word)} <a href='/?w={quote(word)}'>again</a>"
            self.send(200, f"<p>{said}</p>{FORM}<script>throw Error({json.dumps(word)})</script>")

    def send(self, status, body="", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def staging_study(folder, url, *lines, browser=None, **settings):
    browser = {"url": url, "serve": None, **(browser or {})}
    return page_study(folder, game_test(*lines or ["pass"]), browser=browser, **settings)


@contextmanager
def ready_tasks():
    """Gives a function that opens a study's browser task."""
    with ExitStack() as stack:

        def start(folder):
            vision, ledger = Backend(provider="local"), Ledger(folder / "ledger", 0)
            opened = open_ready_task(load_study(folder), folder, [], vision, ledger, 1, Listener())
            return stack.enter_context(opened)

        yield start


def attempt(ready, *lines, top=""):
    return ready.task.attempt(Request({"test_game.py": (top + game_test(*lines)).encode()}, 1))
