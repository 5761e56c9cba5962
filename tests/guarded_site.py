"""A staging site behind a private certificate, a password and a header, and a third party."""

import base64
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENV = {"STAGING_USER": "quinn-qa", "STAGING_PASSWORD": "pl4nted pä:ss", "PASS_ID": "pl4nted-token"}
SETTINGS = {
    "http_credentials": {"username": "${STAGING_USER}", "password": "${STAGING_PASSWORD}"},
    "headers": {"X-Bypass": "${PASS_ID}"},
    "certificate": "authority.pem",
    "locale": "de_DE",
}
BASIC = base64.b64encode(f"{ENV['STAGING_USER']}:{ENV['STAGING_PASSWORD']}".encode()).decode()
# It calls on the third party and needs a service worker. Its round comes through a worker.
_GAME = """<canvas id=c width=400 height=300></canvas><script>
const pen = c.getContext("2d"), worker = new Worker("/worker.js");
pen.font = "40px sans-serif";
pen.fillText("\\u0418\\u0413\\u0420\\u0410", 100, 100);
const calls = ["/away", "OTHER/direct"].map((url) => fetch(url, {credentials: "include"}));
const loaded = Promise.allSettled(calls).then(() => navigator.serviceWorker.register("/worker.js"));
c.onpointerup = () => loaded.then(() => worker.postMessage(navigator.language));
worker.onmessage = () => document.body.append("The round is over");
</script><iframe src="OTHER/framed"></iframe>"""
_WORKER = "onmessage = ({data}) => fetch(`/round/${data}`).then((r) => r.ok && postMessage(1))"


def make_certificates(folder):
    """An authority, and a certificate from it for this machine."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    own = "-CA authority.pem -CAkey authority.key -addext subjectAltName=IP:127.0.0.1"
    for name, more in ("authority", ""), ("stranger", ""), ("site", own):
        command = f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


class GuardedSite(ExitStack):
    def __init__(self, folder):
        super().__init__()
        make_certificates(folder)
        self.folder, self.overheard = folder, []  # the third party's paths and headers
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(folder / "site.pem", folder / "site.key")
        self.other, self.url = self._serve(self._as_the_third_party), self._serve(self._as_the_site)

    def _as_the_third_party(self, path, headers):
        self.overheard.append((path, str(headers)))
        return 401, {"WWW-Authenticate": 'Basic realm="staging"'}, ""

    def _as_the_site(self, path, headers):
        if headers["Authorization"] != f"Basic {BASIC}":
            return 401, {"WWW-Authenticate": 'Basic realm="staging"'}, "Who is it?"
        if headers["X-Bypass"] != ENV["PASS_ID"]:
            return 401, {}, "No token"
        if path == "/away":
            return 302, {"Location": f"{self.other}/redirected"}, ""
        if path == "/worker.js":
            return 200, {"Content-Type": "text/javascript"}, _WORKER
        if path.startswith("/round"):
            return 200, {}, headers["X-Bypass"]
        return 200, {"Content-Type": "text/html"}, _GAME.replace("OTHER", self.other)

    def _serve(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self.path, self.headers)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        web = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        web.socket = self._tls.wrap_socket(web.socket, True, do_handshake_on_connect=False)
        web.handle_error = lambda *_: None  # a visitor that distrusts it hangs up
        threading.Thread(target=web.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(web.shutdown)
        return f"https://127.0.0.1:{web.server_port}"
