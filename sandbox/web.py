"""Requests, responses, templates and routing: the little of a web framework that the site needs."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlsplit

import jinja2

HERE = Path(__file__).parent
ASSET_KINDS = {".js": "text/javascript", ".css": "text/css"}
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes = b""
    kind: str = "text/html"
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """A request that the server will not carry out, and why."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    def response(self) -> Response:
        return as_json({"error": str(self)}, self.status)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    hostname: str
    port: int
    cookies: dict[str, str]
    bearer: str
    body: bytes

    @classmethod
    def parse(cls, method: str, target: str, headers: Message, body: bytes) -> Self:
        try:
            url, host = urlsplit(target), urlsplit("//" + headers.get("Host", ""))
            port = host.port or 80
        except ValueError:
            raise Refusal(400, "The address or the Host header is malformed.") from None
        pairs = (pair.strip().partition("=") for pair in headers.get("Cookie", "").split(";"))
        return cls(
            method="GET" if method == "HEAD" else method,
            path=url.path,
            query=dict(parse_qsl(url.query, keep_blank_values=True)),
            hostname=host.hostname or "",
            port=port,
            cookies={name: value for name, _, value in pairs},
            bearer=headers.get("Authorization", "").removeprefix("Bearer "),
            body=body,
        )

    def cookie_name(self, name: str) -> str:
        # Cookies ignore ports, so two practice sites in one browser would overwrite each other's.
        return f"{name}_{self.port}"

    def cookie(self, name: str) -> str:
        return self.cookies.get(self.cookie_name(name), "")

    def set_cookie(self, name: str, value: str) -> dict[str, str]:
        return {"Set-Cookie": f"{self.cookie_name(name)}={value}; Path=/; HttpOnly; SameSite=Lax"}

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(errors="replace")))

    def integer(self, name: str) -> int:
        """One whole-number field of a JSON body."""
        try:
            value = json.loads(self.body)[name]
        except (ValueError, LookupError, TypeError, RecursionError):
            value = None
        if type(value) is not int:
            raise Refusal(400, f'The body must be a JSON object with a whole number "{name}".')
        return value


View = Callable[[Request], Response]
Routes = dict[tuple[str, str], View]


def dispatch(routes: Routes, request: Request) -> Response:
    if view := routes.get((request.method, request.path)):
        return view(request)
    if allowed := ", ".join(method for method, path in routes if path == request.path):
        response = Refusal(405, f"{request.path} takes {allowed}.").response()
        response.headers["Allow"] = allowed
        return response
    raise Refusal(404, f"There is nothing at {request.path}.")


def as_json(value: object, status: int = 200) -> Response:
    return Response(status, json.dumps(value).encode(), "application/json")


def render(template: str, status: int = 200, **values: object) -> Response:
    return Response(status, TEMPLATES.get_template(template).render(values).encode())


def redirect(path: str, headers: dict[str, str] | None = None) -> Response:
    return Response(303, headers={"Location": path} | (headers or {}))


def asset_routes() -> Routes:
    def view(file: Path) -> View:
        response = Response(200, file.read_bytes(), ASSET_KINDS[file.suffix])
        return lambda _: response

    files = (file for file in (HERE / "static").iterdir() if file.suffix in ASSET_KINDS)
    return {("GET", f"/static/{file.name}"): view(file) for file in files}
