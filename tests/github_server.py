"""A loopback GitHub: issues and git data, with the documented paging and rate limits."""

import base64
import hashlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPO, TOKEN = "studio/games", "dummy-github-token"


class Clock:
    """Shared by client and server, so that an hour's wait takes no time."""

    def __init__(self):
        self.now = 1_800_000_000.0

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class FakeGitHub:
    def __init__(self, clock=time, quota=5000):
        self.clock, self.quota, self.left, self.reset = clock, quota, quota, clock.time() + 3600
        self.issues, self.objects, self.refs = [], {}, {}
        self.requests = []  # (time, method, path)
        self.offences = []  # requests sent when the documentation says to wait
        self.faults = []  # (method, path's end, status, headers, message, is it carried out?)
        self.can_push, self.drops_labels = True, False
        self._quiet_until = self._last_write = 0

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN, "GITHUB_REPOSITORY": REPO}
        self.env["GITHUB_SERVER_URL"] = f"{self.url}/web"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, title="", body=None, labels=("playtest",), **more):
        number = len(self.issues) + 1
        issue = {"number": number, "title": title, "body": body, "state": "open"}
        issue |= {"labels": [{"name": name} for name in labels], "state_reason": None}
        self.issues.append(issue | {"html_url": f"{self.url}/web/{REPO}/issues/{number}", **more})
        return self.issues[-1]

    def file(self, commit, path):
        tree = self.objects[self.objects[commit]["tree"]]["tree"]
        [sha] = [entry["sha"] for entry in tree if entry["path"] == path]
        return base64.b64decode(self.objects[sha]["content"])

    def answer(self, method, target, headers, body):
        now, path = self.clock.time(), urlsplit(target).path
        self.requests.append((now, method, path))
        if now < self._quiet_until or (method != "GET" and now - self._last_write < 1):
            self.offences.append((method, path))
        self._last_write = self._last_write if method == "GET" else now
        if headers.get("Authorization") != f"Bearer {TOKEN}" or not headers.get("User-Agent"):
            return 401, {}, {"message": "Bad credentials"}
        if now >= self.reset:
            self.left, self.reset = self.quota, now + 3600
        self.left, is_spent = max(self.left - 1, 0), not self.left
        limits = {"x-ratelimit-remaining": self.left, "x-ratelimit-reset": int(self.reset)}
        self._quiet_until = 0 if self.left else self.reset
        if is_spent:
            return 403, limits, {"message": "API rate limit exceeded"}
        fault = next((m for m in self.faults if m[0] == method and path.endswith(m[1])), None)
        if fault:
            self.faults.remove(fault)
            _, _, status, more, message, is_done = fault
            if is_done:
                self._route(method, target, body)
            if "secondary" in message:
                self._quiet_until = now + more.get("retry-after", 60)
            return status, limits | more, {"message": message}
        status, more, value = self._route(method, target, body)
        return status, limits | more, value

    def _route(self, method, target, body):
        url = urlsplit(target)
        if url.path.startswith("/repos/studio/old/"):
            moved = self.url + target.replace("/repos/studio/old", "/repositories/7")
            return 301 if method == "GET" else 307, {"Location": moved}, {"message": "Moved"}
        place = re.sub(rf"^/(repos/{REPO}|repositories/7)/", "", url.path)
        if (method, place) == ("GET", "issues"):
            return self._list(dict(parse_qsl(url.query)))
        if len((body or {}).get("body", "")) > 65536:
            return 422, {}, {"message": "Validation Failed"}
        if (method, place) == ("POST", "issues"):
            labels = () if self.drops_labels else body["labels"]
            return 201, {}, self.add(body["title"], body["body"], labels)
        if method == "PATCH" and place.startswith("issues/"):
            issue = self.issues[int(place[7:]) - 1]
            issue.update(body)
            return 200, {}, issue
        if place.startswith("git/"):
            return self._git(method, place[4:], body)
        return 404, {}, {"message": "Not Found"}

    def _list(self, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        found = [i for i in self.issues if query.get("state", "open") in ("all", i["state"])]
        found = [i for i in found if {"name": query["labels"]} in i["labels"]]
        found = found if query.get("direction") == "asc" else found[::-1]
        pages = {"prev": page - 1, "next": page + 1, "last": (last := -(-len(found) // size))}
        links = [
            f'<{self.url}/repositories/7/issues?{urlencode(query | {"page": n})}>; rel="{rel}"'
            for rel, n in pages.items()
            if 1 <= n <= last and n != page
        ]
        return 200, {"Link": ", ".join(links)} if links else {}, found[(page - 1) * size :][:size]

    def _git(self, method, place, body):
        kind, _, name = place.partition("/")
        if method == "GET":
            found = self.objects.get(name) or (
                name in self.refs and {"object": {"sha": self.refs[name]}}
            )
            return (200, {}, found) if found else (404, {}, {"message": "Not Found"})
        if not self.can_push:
            return 403, {}, {"message": "Resource not accessible by integration"}
        if kind != "refs":
            sha = hashlib.sha1(json.dumps(body).encode()).hexdigest()
            self.objects[sha] = body
            return 201, {}, {"sha": sha}
        name = name or body["ref"].removeprefix("refs/")
        if name in self.refs and self.refs[name] not in self.objects[body["sha"]]["parents"]:
            return 422, {}, {"message": "Update is not a fast forward"}
        self.refs[name] = body["sha"]
        return 200, {}, {"object": {"sha": body["sha"]}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        status, headers, value = self.server.github.answer(
            self.command, self.path, self.headers, body
        )
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, header in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
