"""A loopback server that speaks the Messages API, and has each request answered through a folder.

    with Relay(folder) as relay:  # then use relay.base_url, with any key

Whoever answers, a model with a shell or a person, follows the README.md that the folder is given.
relayed.py has three exercises that use it.
"""

import base64
import hashlib
import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from jsonschema import ValidationError, validate
from PIL import Image

_POLL = 0.1  # seconds
_BYTES_A_TOKEN, _PIXELS_A_TOKEN = 4, 750
_README = """\
# Answering requests

You stand in for a language model behind an API. A program sends requests, and each one becomes a
numbered folder here. Use only what is in this folder, as a model behind an API could.

1. Run `sh {folder}/next`. It waits up to 100 seconds, and prints the requests that need an answer.
   If it prints `WAIT`, run it again: the program can be busy for many minutes. If it prints `DONE`,
   stop.
2. Read that `request.md`, the system prompt that it names, and every picture that it names.
   Requests often share a system prompt, and you need not read the same file twice.
3. Write your reply, and nothing else, to `answer.txt` beside `request.md`. If the request has a
   schema, the reply is one JSON object that fits it. Take the time that you need.

A reply that misses its schema is set aside, and `next` lists the request again with the reason.
Treat each request as a new conversation.
"""
_NEXT = """\
cd "$(dirname "$0")"
for _ in $(seq 100); do
  sleep 1
  [ -e DONE ] && echo DONE && exit
  found=
  for request in [0-9]*/request.md; do
    folder=${request%/*}
    [ -e "$request" ] && [ ! -s "$folder/answer.txt" ] && [ ! -e "$folder/closed" ] || continue
    found=1
    echo "$PWD/$request $(cat "$folder/problem.txt" 2>/dev/null)"
  done
  [ -z "$found" ] || exit 0
done
echo WAIT
"""


@dataclass
class Exchange:
    folder: Path
    schema: dict[str, Any] | None
    tokens: int  # an estimate, of the request
    began: float
    seconds: float | None = None  # that the answer took, once there is one
    text: str = ""
    misfits: int = 0  # answers that missed the schema


class Relay(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        """A folder that has been used before is added to."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.exchanges = folder.resolve(), list[Exchange]()
        self._unanswered: dict[bytes, Exchange] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "DONE").unlink(missing_ok=True)
        for earlier in self.folder.glob("[0-9]*/"):
            (earlier / "closed").touch()
        (self.folder / "README.md").write_text(_README.format(folder=self.folder))
        (self.folder / "next").write_text(_NEXT)
        threading.Thread(target=self.serve_forever, args=(_POLL,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        (self.folder / "DONE").touch()
        self.shutdown()
        self.server_close()

    def summary(self) -> str:
        times = sorted(each.seconds for each in self.exchanges if each.seconds is not None)
        misfits = sum(each.misfits for each in self.exchanges)
        median = f", in a median of {times[len(times) // 2]:.0f} s" if times else ""
        return (
            f"{len(times)} of {len(self.exchanges)} requests were answered{median}. "
            f"{misfits} answers missed their schema, and were written again."
        )

    def answer(self, body: bytes) -> Exchange | None:
        """It waits as long as that takes. A client that asks again joins its first request."""
        with self._lock:
            if body not in self._unanswered:
                self._unanswered[body] = self._write_request(json.loads(body))
            exchange, last = self._unanswered[body], ""
        while not self._closing.wait(_POLL):
            with self._lock:
                if exchange.seconds is None:
                    last = self._read_answer(exchange, last)
                if exchange.seconds is not None:
                    self._unanswered.pop(body, None)
                    return exchange
        return None

    def _write_request(self, request: dict[str, Any]) -> Exchange:
        folder = self.folder / f"{len([*self.folder.glob('[0-9]*/')]) + 1:04}"
        folder.mkdir()
        lines, system = [], "\n\n".join(block["text"] for block in request.get("system", ()))
        if system:
            shared = self.folder / f"system-{hashlib.sha256(system.encode()).hexdigest()[:8]}.md"
            shared.write_text(system, "utf-8")
            lines.append(f"[The system prompt is {shared}]")
        pictures = pixels = 0
        for turn in request["messages"]:
            lines.append(f"[The {turn['role']}'s turn]")
            for block in turn["content"]:
                if block["type"] == "text":
                    lines.append(block["text"])
                    continue
                picture = Image.open(io.BytesIO(base64.b64decode(block["source"]["data"])))
                pictures, pixels = pictures + 1, pixels + picture.width * picture.height
                picture.save(path := folder / f"picture-{pictures}.png")
                lines.append(f"[A picture: {path}]")
        if schema := request.get("output_config", {}).get("format", {}).get("schema"):
            (folder / "schema.json").write_text(json.dumps(schema))
            lines.append(f"[The reply must fit this schema: {json.dumps(schema)}]")
        text = "\n\n".join([*lines, f"[Write the reply to {folder / 'answer.txt'}]\n"])
        (folder / "request.new").write_text(text, "utf-8")
        (folder / "request.new").rename(folder / "request.md")  # so it is never seen in part
        tokens = len(system + text) // _BYTES_A_TOKEN + pixels // _PIXELS_A_TOKEN
        self.exchanges.append(exchange := Exchange(folder, schema, tokens, time.monotonic()))
        return exchange

    def _read_answer(self, exchange: Exchange, last: str) -> str:
        """One that differs from the `last` reading may still be being written."""
        path = exchange.folder / "answer.txt"
        text = path.read_text("utf-8", "replace").strip() if path.exists() else ""
        if not text or text != last:
            return text
        try:
            if exchange.schema:  # the service holds a model to it too
                validate(json.loads(text), exchange.schema)
        except (ValueError, ValidationError) as error:
            exchange.misfits += 1
            problem = f"The last answer missed the schema: {getattr(error, 'message', error)}"
            (exchange.folder / "problem.txt").write_text(problem[:500], "utf-8")
            path.rename(exchange.folder / f"misfit-{exchange.misfits}.txt")
            return ""
        exchange.text, exchange.seconds = text, time.monotonic() - exchange.began
        return text


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        request = json.loads(body)
        if self.path != "/v1/messages" or request.get("stream"):
            self._send_error(400, "The relay takes only /v1/messages, and does not stream")
        elif exchange := self.server.answer(body):
            written = len(exchange.text) // _BYTES_A_TOKEN + 1
            message = {
                "id": f"msg_{exchange.folder.name}",
                "type": "message",
                "role": "assistant",
                "model": request["model"],
                "content": [{"type": "text", "text": exchange.text}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": exchange.tokens, "output_tokens": written},
            }
            self._send(200, message)
        else:
            self._send_error(503, "The relay has closed")

    def _send_error(self, status: int, message: str) -> None:
        self._send(status, {"type": "error", "error": {"type": "api_error", "message": message}})

    def _send(self, status: int, body: object) -> None:
        with suppress(ConnectionError):  # the client gave up waiting
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_: object) -> None:
        pass
