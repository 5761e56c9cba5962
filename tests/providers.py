"""A loopback server that speaks the Anthropic, Gemini, OpenAI and TypeSafe (Jev) wire formats.

    with FakeProvider("anthropic", lambda seen: "hello") as server:
        backend = Backend(provider="anthropic", base_url=server.base_url)

`respond` returns a str (a complete reply) or one of the classes below. Requests that the real
service is documented to reject get its error, and never reach `respond`. services.py wraps a
`respond` in quotas, delays and outages.
"""

import base64
import io
import json
import re
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from loop.models.trial import COLOUR, INTRODUCTION

KINDS = ("anthropic", "gemini", "openai")
KEY_VARIABLE = {
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "openai": "OPENAI_API_KEY",
    "jev": "TYPESAFE_API_KEY",
}


@dataclass(frozen=True)
class Seen:
    path: str
    headers: dict[str, str]  # lower-case keys
    body: dict
    text: str = ""  # all system and message text
    images: list[bytes] = field(default_factory=list)
    schema: dict | None = None
    model: str = ""


@dataclass(frozen=True)
class Complete:
    """A complete reply with its usage spelled out. A plain str stands for `Complete(text)`."""

    text: str = ""
    input: int = 100  # not counting `cached`
    output: int = 20  # not counting `thinking`
    cached: int = 0
    thinking: int = 0
    model: str | None = None  # by default, the one asked for
    usage: bool = True
    reason: str | None = None  # the provider's own stop reason, in place of the usual one


class CutOff(Complete):
    pass


class Refusal(Complete):
    """Claude goes on refusing any conversation that holds the turn which it declined."""


class Unfinished(Complete):
    """A reply with no stop reason, as when a stream closes early."""


@dataclass(frozen=True)
class HttpError:
    """An error in the provider's shape. Status 200 sends it inside a successful response."""

    status: int
    message: str = "Something went wrong"
    code: str | None = None  # Anthropic's error_code, Gemini's quotaId, OpenAI's code
    retry_after: float | None = None
    limit: int | None = None  # of the quota of requests that is spent


@dataclass(frozen=True)
class Raw:
    body: str
    content_type: str = "application/json"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Endless:
    """Sends until the client hangs up."""

    status: int = 200
    gzip: bool = False
    size: int = 1_000_000  # of each piece
    pause: float = 0
    sent: int = 0  # before compression
    hung_up: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Trickle:
    """Sends a space every 50 ms before the reply, so that no single read times out."""

    seconds: float
    text: str = "late"


class Disconnect:
    pass


def in_turn(*replies):
    """A `respond` that gives these replies in order, and then repeats the last."""
    queue = list(replies)
    return lambda seen: queue.pop(0) if len(queue) > 1 else queue[0]


def trial_answer(seen):
    """The right answer to a trial question, read from its picture. None for any other question."""
    if INTRODUCTION not in seen.text:
        return None
    colour = COLOUR
    for image in (Image.open(io.BytesIO(data)) for data in seen.images):
        centre = image.getpixel((image.width // 2, image.height // 2))
        colour = ("red", "green", "blue")[centre.index(max(centre))]
    if "state" in seen.schema["properties"]:
        return json.dumps({"state": colour})
    edit = {"path": "colour.txt", "old": "unknown", "new": colour}
    return json.dumps({"why": "", "summary": "Name the colour", "edits": [edit]})


class FakeProvider:
    def __init__(self, kind, respond, workspace=None, answers_trials=True):
        """With `workspace`, the key is one of Anthropic's for several workspaces.

        While it `answers_trials`, they go to `trials`, and neither to `requests` nor to `respond`.
        """
        self._answers_trials, self.trials = answers_trials, []
        self.kind, self._workspace, self._declined = kind, workspace, []
        self.respond = respond
        self.requests: list[Seen] = []
        self.rejections: list[str] = []
        self._wire = {"anthropic": _Anthropic, "gemini": _Gemini, "openai": _OpenAI, "jev": _Jev}[
            kind
        ]()
        self._closing = threading.Event()
        self._crashes = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        suffix = "/v1" if self.kind == "openai" else ""
        self.base_url = f"http://127.0.0.1:{self._server.server_port}{suffix}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._crashes:
            raise self._crashes[0]

    def _answer(self, path, headers, body):
        seen = Seen(path, headers, body)
        try:
            seen = self._wire.read(seen)
            is_named = headers.get("anthropic-workspace-id") == self._workspace
            _require(is_named, "anthropic-workspace-id is required for this API key")
        except _Rejected as rejected:
            self.requests.append(seen)
            self.rejections.append(rejected.error.message)
            return seen, rejected.error
        if self._answers_trials and (answer := trial_answer(seen)):
            self.trials.append(seen)
            return seen, Complete(answer)
        self.requests.append(seen)
        turns = body["messages"] if self.kind == "anthropic" else []
        if any(turns[:-1][: len(declined)] == declined for declined in self._declined):
            return seen, Refusal()
        try:
            reply = self.respond(seen)
        except Exception as error:  # raised again in the test's own thread
            self._crashes.append(error)
            return seen, HttpError(400, f"respond raised {error!r}")
        if turns and isinstance(reply, Refusal):
            self._declined.append(turns)
        return seen, Complete(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        seen, reply = provider._answer(self.path, headers, body)
        with suppress(ConnectionError):
            self._reply(provider, seen, reply)

    def _reply(self, provider, seen, reply):
        wire, streaming = provider._wire, provider.kind == "anthropic" and seen.body.get("stream")
        match reply:
            case Disconnect():
                return
            case Raw():
                self._send(reply.status, reply.body, reply.content_type, headers=reply.headers)
            case Endless():
                kind = "text/event-stream" if streaming else "application/json"
                encoding = {"content-encoding": "gzip"} if reply.gzip else {}
                self._send(reply.status, "", kind, headers=encoding)
                self._flood(provider, reply)
            case Trickle():
                self._send(200, "")
                for _ in range(round(reply.seconds / 0.05)):
                    self.wfile.write(b" ")
                    provider._closing.wait(0.05)
                self.wfile.write(json.dumps(wire.reply(seen, Complete(reply.text))).encode())
            case HttpError(status=200) if streaming:
                start = wire.events(wire.reply(seen, Complete()))[0]
                self._stream([start, wire.error(reply)])
            case HttpError():
                headers = _limit_headers(provider.kind, reply)
                self._send(reply.status, json.dumps(wire.error(reply)), headers=headers)
            case _ if streaming:
                self._stream(wire.events(wire.reply(seen, reply)))
            case _:
                self._send(200, json.dumps(wire.reply(seen, reply)))

    def _flood(self, provider, reply):
        packer, piece = zlib.compressobj(1, wbits=31), b" " * reply.size
        try:
            # The cap spares the machine when a client has no limit.
            while reply.sent < 200_000_000 and not provider._closing.wait(reply.pause):
                packed = reply.gzip and packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
                self.wfile.write(packed or piece)
                reply.sent += reply.size
        except ConnectionError:
            reply.hung_up.set()

    def _stream(self, events):
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self._send(200, text, "text/event-stream")

    def _send(self, status, text, content_type="application/json", headers=None):
        self.send_response(status)
        self.send_header("content-type", content_type)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _limit_headers(kind, error):
    """Gemini says all this in the body."""
    headers = {}
    if kind != "gemini" and error.retry_after is not None:
        headers["retry-after"] = str(error.retry_after)
    name = {"anthropic": "anthropic-ratelimit-requests-{}", "openai": "x-ratelimit-{}-requests"}
    if kind in name and error.limit is not None:
        headers[name[kind].format("limit")] = str(error.limit)
        headers[name[kind].format("remaining")] = "0"
    return headers


class _Rejected(Exception):
    def __init__(self, error):
        self.error = error


def _require(condition, message, status=400):
    if not condition:
        raise _Rejected(HttpError(status, message))


def _image(data, media_type):
    try:
        raw = base64.b64decode(data, altchars=b"-_" if re.search("[-_]", data) else None)
        actual = Image.open(io.BytesIO(raw)).get_format_mimetype()
    except (ValueError, OSError):
        actual = None
    _require(actual == media_type, f"Could not process image as {media_type}")
    return raw


def _objects(schema):
    if isinstance(schema, dict) and schema.get("type") == "object":
        yield schema
    if isinstance(schema, dict | list):
        for child in schema.values() if isinstance(schema, dict) else schema:
            yield from _objects(child)


def _reason(reply, complete, cut_off, refused):
    usual = {Complete: complete, CutOff: cut_off, Refusal: refused, Unfinished: None}
    return reply.reason or usual[type(reply)]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


DECLINED = {"type": "refusal", "category": "cyber", "explanation": "It signs in to a site."}


class _Anthropic:
    def read(self, seen):
        body, headers, path = seen.body, seen.headers, seen.path
        _require(re.search(r"(?<!/v1)/v1/messages$", path), "Not found", 404)
        _require("authorization" in headers or "x-api-key" in headers, "No API key", 401)
        _require("anthropic-version" in headers, "anthropic-version: header is required")
        _require(body.get("max_tokens", 0) > 0, "max_tokens: Field required")
        for name in ("temperature", "top_p", "top_k", "output_format"):
            _require(name not in body, f"{name}: Extra inputs are not permitted")
        forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        _require(not forced, "tool_choice: forced tool use is not supported by this model")
        thinking = body.get("thinking", {}).get("type")
        _require(thinking not in ("enabled", "disabled"), "thinking.type: not supported")
        messages = body.get("messages")
        _require(messages and messages[-1]["role"] == "user", "This model does not support prefill")
        _require(all(m["content"] for m in messages), "messages must have non-empty content")
        blocks = [*_blocks(body.get("system", []))]
        blocks += [block for message in messages for block in _blocks(message["content"])]
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        _require(all(map(str.strip, texts)), "text content blocks must be non-empty")
        _require(sum("cache_control" in b for b in blocks) <= 4, "At most 4 cache_control blocks")
        sources = [block["source"] for block in blocks if block["type"] == "image"]
        _require(len(sources) <= 100, "Too many images")
        images = [_image(source["data"], source["media_type"]) for source in sources]
        longest = max((max(Image.open(io.BytesIO(image)).size) for image in images), default=0)
        _require(longest <= (2000 if len(images) > 20 else 8000), "An image's side is too long")
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        closed = all(o.get("additionalProperties") is False for o in _objects(schema))
        _require(closed, "For 'object' type, 'additionalProperties' must be set to false")
        return Seen(path, headers, body, "\n".join(texts), images, schema, body["model"])

    def reply(self, seen, reply):
        content = [{"type": "thinking", "thinking": "", "signature": "c2ln"}]
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        usage = {
            "input_tokens": reply.input,
            "output_tokens": reply.output + reply.thinking,
            "cache_read_input_tokens": reply.cached or None,
            "cache_creation_input_tokens": None,
        }
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": reply.model or seen.model,
            "content": content,
            "stop_reason": _reason(reply, "end_turn", "max_tokens", "refusal"),
            "stop_details": DECLINED if isinstance(reply, Refusal) else None,
        } | ({"usage": usage} if reply.usage else {})

    def events(self, message):
        usage = message.get("usage", {})
        start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        events = [{"type": "message_start", "message": message | start}, {"type": "ping"}]
        for index, block in enumerate(message["content"]):
            kind = block["type"]
            delta = {"type": f"{kind}_delta", kind: block[kind]}
            events += [
                {
                    "type": "content_block_start",
                    "index": index,
                    "content_block": block | {kind: ""},
                },
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        if reason := message["stop_reason"]:
            written = {"output_tokens": usage.get("output_tokens")}
            events.append(
                {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": written}
            )
            events.append({"type": "message_stop"})
        return events

    def error(self, error):
        kind = {
            200: "overloaded_error",
            400: "invalid_request_error",
            401: "authentication_error",
            402: "billing_error",
            403: "permission_error",
            404: "not_found_error",
            413: "request_too_large",
            429: "rate_limit_error",
            529: "overloaded_error",
        }.get(error.status, "api_error")
        details = {"details": {"error_code": error.code}} if error.code else {}
        fields = {"type": kind, "message": error.message} | details
        return {"type": "error", "error": fields, "request_id": "req_1"}


def _either(mapping, camel):
    """The Gemini SDK leaves some nested keys in snake case, and the service takes both."""
    snake = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), camel)
    return mapping.get(camel, mapping.get(snake))


class _Gemini:
    def read(self, seen):
        body, headers, path = seen.body, seen.headers, seen.path
        route = re.search(r"/(v1|v1beta)/models/([^/:]+):generateContent$", path)
        _require(route and path.count("/v1") == 1, "Not found", 404)
        version, model = route.groups()
        _require(version == "v1beta" or not model.endswith("-latest"), "Model not found", 404)
        _require(headers.get("x-goog-api-key"), "Method doesn't allow unregistered callers", 403)
        deadline = int(headers.get("x-server-timeout", 10))
        _require(deadline >= 10, f"Deadline {deadline}s is short. Minimum allowed deadline is 10s.")
        contents = body.get("contents")
        _require(contents and contents[-1]["role"] == "user", "The last turn must be the user's")
        _require(all(c["role"] in ("user", "model") for c in contents), "Use a valid role")
        _require(all(c.get("parts") for c in contents), "contents.parts must not be empty")
        parts = [*body.get("systemInstruction", {}).get("parts", [])]
        parts += [part for content in contents for part in content["parts"]]
        texts = [part["text"] for part in parts if "text" in part]
        _require(all(texts), "Unable to submit request because it has an empty text parameter")
        blobs = [blob for part in parts if (blob := _either(part, "inlineData"))]
        images = [_image(blob["data"], _either(blob, "mimeType")) for blob in blobs]
        config = body.get("generationConfig", {})
        thinking = config.get("thinkingConfig", {})
        level, budget = _either(thinking, "thinkingLevel"), _either(thinking, "thinkingBudget")
        _require(level is None or budget is None, "Set only one of thinking level and budget")
        minimal = level == "MINIMAL" and model in ("gemini-3.8-flash", "gemini-4-neon")
        _require(not minimal, "Thinking level MINIMAL is not supported for this model")
        schema = config.get("responseJsonSchema") or config.get("responseSchema")
        _require(not schema or config.get("responseMimeType"), "A schema needs a mime type")
        return Seen(path, headers, body, "\n".join(texts), images, schema, model)

    def reply(self, seen, reply):
        candidate = {"finishReason": _reason(reply, "STOP", "MAX_TOKENS", "SAFETY")}
        parts = [{"text": "Let me think.", "thought": True}] if reply.thinking else []
        parts += [{"text": reply.text}] if reply.text else []
        if parts:
            candidate["content"] = {"role": "model", "parts": parts}
        if reply.reason == "CONTINUATION":
            candidate["continuationToken"] = "bW9yZQ=="
        usage = {
            "promptTokenCount": reply.input + reply.cached,
            "cachedContentTokenCount": reply.cached or None,
            "candidatesTokenCount": reply.output,
            "thoughtsTokenCount": reply.thinking or None,
        }
        body = {"candidates": [candidate], "modelVersion": reply.model or seen.model}
        return body | ({"usageMetadata": usage} if reply.usage else {})

    def error(self, error):
        code = 503 if error.status == 200 else error.status
        status = {
            400: "INVALID_ARGUMENT",
            401: "UNAUTHENTICATED",
            402: "RESOURCE_EXHAUSTED",
            403: "PERMISSION_DENIED",
            404: "NOT_FOUND",
            429: "RESOURCE_EXHAUSTED",
        }.get(code, "UNAVAILABLE")
        rpc, details = "type.googleapis.com/google.rpc", []
        if error.code:
            value = {} if error.limit is None else {"quotaValue": str(error.limit)}
            violation = {"quotaId": error.code} | value
            details.append({"@type": f"{rpc}.QuotaFailure", "violations": [violation]})
        if error.retry_after is not None:
            details.append({"@type": f"{rpc}.RetryInfo", "retryDelay": f"{error.retry_after}s"})
        fields = {"code": code, "message": error.message, "status": status, "details": details}
        return {"error": fields}


class _OpenAI:
    def read(self, seen):
        body = seen.body
        _require(seen.path.endswith("/v1/chat/completions"), "Not found", 404)
        _require(body.get("messages"), "'messages' must not be empty")
        _require(not body.get("stream"), "This server does not stream")
        both = "max_tokens" in body and "max_completion_tokens" in body
        _require(not both, "Set only one limit on the reply's length")
        _require(all(m.get("content") for m in body["messages"]), "A message has no content")
        parts = [part for message in body["messages"] for part in _blocks(message["content"])]
        text = "\n".join(part["text"] for part in parts if part["type"] == "text")
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        matches = [re.fullmatch(r"data:(.+?);base64,(.+)", url) for url in urls]
        _require(all(matches), "Invalid image URL")
        images = [_image(match[2], match[1]) for match in matches]
        wanted = body.get("response_format", {})
        named = wanted.get("json_schema", {})
        _require(wanted.get("type") != "json_schema" or "name" in named, "Missing parameter: name")
        for each in _objects(named.get("schema") if named.get("strict") else None):
            full = set(each.get("required", ())) == set(each.get("properties", ()))
            _require(full and each.get("additionalProperties") is False, "Invalid strict schema")
        return Seen(seen.path, seen.headers, body, text, images, named.get("schema"), body["model"])

    def reply(self, seen, reply):
        message = {"role": "assistant", "content": reply.text or None}
        reason = _reason(reply, "stop", "length", "content_filter")
        usage = {
            "prompt_tokens": reply.input + reply.cached,
            "completion_tokens": reply.output + reply.thinking,
            "prompt_tokens_details": {"cached_tokens": reply.cached},
        }
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "model": reply.model or seen.model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        } | ({"usage": usage} if reply.usage else {})

    def error(self, error):
        kind = "invalid_request_error" if 400 <= error.status < 429 else "server_error"
        return {"error": {"message": error.message, "type": kind, "code": error.code}}


class _Jev:
    """A reply's text is the JSON of its answer to the one question, or empty for no answer."""

    def read(self, seen):
        body = seen.body
        _require(re.fullmatch(r"(/typesafe)?/v1/systemone", seen.path), "Not found", 404)
        _require(seen.headers.get("authorization", "").startswith("Bearer "), "No API key", 401)
        by_gateway = seen.path.startswith("/typesafe")
        known = "typesafe-ai/jev(-[0-9.]+)?" if by_gateway else "jev-(latest|preview|[0-9.]+)"
        _require(re.fullmatch(known, body["model"]), "Model not found", 404)
        _require(body.get("state") is not None and body.get("questions"), "Field required", 422)
        for question in body["questions"].values():
            _require(0 < len(question["criteria"]) <= 255, "A choice takes 1 to 255 labels", 422)
        text = "\n".join(question["instructions"] for question in body["questions"].values())
        return Seen(seen.path, seen.headers, body, text, model=body["model"])

    def reply(self, seen, reply):
        names = seen.body["questions"] if reply.text else ()
        usage = {"input_tokens": reply.input, "output_tokens": reply.output}
        return {
            "model": reply.model or seen.model,
            "answers": {name: {"type": "choice"} | json.loads(reply.text) for name in names},
            "usage": usage if reply.usage else {},
        }

    def error(self, error):
        if error.status == 422:
            return {"detail": [{"loc": ["body"], "msg": error.message, "type": "value_error"}]}
        return {"error": {"message": error.message}}
