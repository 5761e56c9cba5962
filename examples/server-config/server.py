"""Serves photos from a slow store. It prints its port, and stops when its input closes."""

import sys
import threading
import time
import tomllib
import tracemalloc
from collections import OrderedDict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from queue import SimpleQueue
from socket import socket
from socketserver import TCPServer
from typing import Any

PHOTOS, PHOTO_BYTES = 300, 96 * 1024
STORE_SECONDS = 0.06


@dataclass(frozen=True)
class Settings:
    workers: int
    buffer_kb: int
    store_connections: int
    cache_photos: int
    preload_photos: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least = 0 if name.endswith("photos") else 1
            if type(value) is not int or not least <= value <= 1024:
                raise ValueError(f"{name} must be a whole number from {least} to 1024")


def photo(number: int, size: int = PHOTO_BYTES) -> bytes:
    return number.to_bytes(4) * (size // 4)


class Store:
    """Stands in for a remote store: each read is one round trip, and fills at most the buffer."""

    def __init__(self, connections: int) -> None:
        self._connections = threading.Semaphore(connections)

    def read(self, number: int, offset: int, buffer: memoryview) -> int:
        with self._connections:
            time.sleep(STORE_SECONDS)
        size = min(len(buffer), PHOTO_BYTES - offset)
        buffer[:size] = photo(number, size)
        return size


class Server(TCPServer):
    request_queue_size = 128

    def __init__(self, settings: Settings) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.settings, self.store = settings, Store(settings.store_connections)
        self.cache: OrderedDict[int, bytes] = OrderedDict()
        self.lock, self.worker = threading.Lock(), threading.local()
        self.waiting: SimpleQueue[tuple[socket, Any]] = SimpleQueue()
        self.hits = 0
        for number in reversed(range(min(settings.preload_photos, PHOTOS))):
            self.remember(number, photo(number))
        for _ in range(settings.workers):
            buffer = memoryview(bytearray(settings.buffer_kb * 1024))
            threading.Thread(target=self.work, args=[buffer], daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.waiting.put((request, client_address))

    def work(self, buffer: memoryview) -> None:
        self.worker.buffer = buffer
        while True:
            request, address = self.waiting.get()
            try:
                self.finish_request(request, address)
            except OSError:
                self.handle_error(request, address)
            finally:
                self.shutdown_request(request)

    def remember(self, number: int, content: bytes) -> None:
        with self.lock:
            self.cache[number] = content
            while len(self.cache) > self.settings.cache_photos:
                self.cache.popitem(last=False)

    def fetch(self, number: int) -> bytes:
        with self.lock:
            if number in self.cache:
                self.hits += 1
                self.cache.move_to_end(number)
                return self.cache[number]
        content, buffer = b"", self.worker.buffer
        while len(content) < PHOTO_BYTES:
            content += buffer[: self.store.read(number, len(content), buffer)]
        self.remember(number, content)
        return content


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        name = self.path.removeprefix("/photos/")
        if not name.isdecimal() or int(name) >= PHOTOS:
            self.send_error(404)
            return
        content = self.server.fetch(int(name))
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    settings = Settings(**tomllib.loads(Path("server.toml").read_text()))
    tracemalloc.start()
    server = Server(settings)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_address[1], flush=True)
    sys.stdin.read()
    print(tracemalloc.get_traced_memory()[1], server.hits, flush=True)
