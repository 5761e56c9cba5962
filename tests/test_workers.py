"""Calls, sockets and game loops in every kind of worker, and binary messages."""

import threading

import pytest
from exports import run_pytest
from sessions import CANVAS, game_page, session_at, verdict
from staging import Staging, StagingHandler, staging_study
from studies import nightloop
from websockets.sync.server import serve

from loop.kit.calls import matches
from loop.records import PlantedFault, Request

ASK = "fetch('/spin', {method: 'POST', body: 'bet=2'}).then(r => r.text())"
REGISTER = "navigator.serviceWorker.register('/w.js');"
CLAIM = "onactivate = () => clients.claim();"
# The page's script, and its worker's.
CALLERS = {
    "beacon": ("c.onclick = () => navigator.sendBeacon('/spin', 'bet=2')", ""),
    "dedicated": ("w = new Worker('/w.js'); c.onclick = () => w.postMessage(0)", "onmessage = ask"),
    "shared": (
        "w = new SharedWorker('/w.js').port; w.start(); c.onclick = () => w.postMessage(0)",
        "onconnect = ({ports: [p]}) => (p.onmessage = () => ask().then(() => p.postMessage(0)))",
    ),
    "service, passing on": (
        f"{REGISTER} c.onclick = () => {ASK}",
        f"{CLAIM} onfetch = e => e.respondWith(fetch(e.request))",
    ),
    "service, answering": (
        f"{REGISTER} c.onclick = () => {ASK}",
        f"{CLAIM} onfetch = e => e.respondWith(new Response('{{\"win\": 5}}'))",
    ),
    "service, asking": (
        f"{REGISTER} c.onclick = () => navigator.serviceWorker.controller.postMessage(0)",
        f"{CLAIM} onmessage = ask",
    ),
}


class Handler(StagingHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send(200, '{"win": 5}')

    def send(self, status, body="", **headers):
        kind = {"Content-Type": "text/javascript"} if self.path.endswith(".js") else {}
        super().send(status, body, **headers, **kind)


@pytest.fixture
def site():
    with Staging(handler=Handler) as site:
        yield site


def open_game(site, script, worker, html=CANVAS):
    site.pages |= {"/": game_page(html, script), "/w.js": f"var ask = () => {ASK}; {worker}"}
    return site.url


@pytest.mark.parametrize(
    ("name", "clock"), [("shared", "real"), *((n, "virtual") for n in CALLERS)]
)
def test_a_call_counts_once_whoever_makes_it(browser, site, name, clock):
    once = {"response": "**/spin", "count": 1, "sent": "bet=2"}
    url = open_game(site, *CALLERS[name])
    with session_at(browser, url, clock, judge=once) as session:
        if "service" in name:
            session.page.wait_for_function("navigator.serviceWorker.controller")
        session.game.press(0.5, 0.5)
        assert name == "beacon" or session.replies.wait_for("**/spin", sent="bet=2")
        session.game.wait(200)
        assert verdict(session) is None
        assert session.replies.all("**/spin") == [{"win": 5}] * (name != "beacon")


def test_a_shared_worker_that_calls_as_it_starts_is_heard(browser, site):
    start = "c.onclick = () => new SharedWorker(URL.createObjectURL(new Blob([source])))"
    url = open_game(
        site, f"source = `fetch('{site.url}/round.json').then(r => r.text())`; {start}", ""
    )
    with session_at(browser, url, "real", judge={"response": "**/round.json", "count": 1}) as s:
        s.game.press(0.5, 0.5)
        s.game.wait(700)
        assert verdict(s) is None


@pytest.mark.parametrize("name", ["page", "dedicated", "shared"])
def test_a_binary_message_is_matched_as_bytes(browser, site, name):
    def answer(socket):
        for _ in socket:
            socket.send(b"\x81\x01")
            socket.send(b"\x92\n\xf4")

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        connect = f"""var s = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/play');
        var opened = new Promise(done => (s.onopen = done));
        var ask = () => opened.then(() => s.send(new Uint8Array([0xfe])));"""
        script, worker = CALLERS.get(name, (f"{connect} c.onclick = ask", ""))
        url = open_game(site, script, connect + worker)
        judge = [{"websocket": r"^\x92.\xf4$"}, {"websocket": r"^\x93"}]
        with session_at(browser, url, "real", judge=judge) as session:
            session.game.press(0.5, 0.5)
            reply = session.replies.wait_for("**", sent=r"^\xfe", body=r"^\x92", raw=True)
            assert reply == b"\x92\n\xf4"
            assert [*map(session.judge.holds, session.settings.judge)] == [True, False]


def test_mutants_are_drawn_only_from_traffic_that_they_can_reach(tmp_path, site, ready_task_of):
    def answer(socket):
        for _ in socket:
            socket.send('{"win": 5}')

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        talk = f"""var talk = path => {{
            const s = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/' + path);
            s.onopen = () => s.send('spin') }};"""
        site.pages["/own.js"] = talk + "talk('worker')"
        script, worker = CALLERS["shared"]
        script += f"; {talk} onmouseup = () => (talk('page'), own = new Worker('/own.js'))"
        url, judge = open_game(site, script, worker), {"response": "**/spin"}
        ready = ready_task_of(staging_study(tmp_path, url, browser={"judge": judge}))
        test = "def test(game, replies):\n    game.wait(500); game.press(0.5, 0.5)\n" + "".join(
            f"    replies.wait_for('**/{path}')\n" for path in ("spin", "worker", "page")
        )
        outcome = ready.task.attempt(Request({"test_game.py": test.encode()}, 1, PlantedFault()))
    (played,) = outcome.evidence.survey.rounds
    assert [reply.address for reply in played.replies] == ["ws**/page"]


def test_text_in_a_binary_message_still_matches_as_text():
    assert matches("приз: \\d", "приз: 5".encode())
    assert matches(r"^\ufffd\x01", b"\x92\x01")  # as older studies name such a byte
    assert not matches(r"^[^\x92]", b"\x92\x01")


# It reads its input twice a second. `draw` is where its frames show.
SLOW_LOOP = """let pen, down;
onmessage = ({data}) => data.getContext ? (pen = data.getContext('2d')) : (down = data);
let was; setInterval(() => { DRAW; if (down && !was) ask(); was = down }, 500)"""
FORWARD = """w = new Worker('/w.js');
onmousedown = onkeydown = () => w.postMessage(true);
onmouseup = onkeyup = () => w.postMessage(false);"""
HAND_OVER = """c.replaceWith(c = c.cloneNode());
off = c.transferControlToOffscreen(); w.postMessage(off, [off])"""


@pytest.mark.parametrize(
    ("clock", "script", "draw"),
    [
        ("virtual", HAND_OVER, "pen.fillRect(0, 0, 50, 50)"),
        ("real", "", "postMessage(0)"),
    ],
    ids=["it paints", "it posts"],
)
def test_input_is_held_for_the_frames_of_a_slow_worker(browser, site, clock, script, draw):
    url = open_game(site, FORWARD + script, SLOW_LOOP.replace("DRAW", draw))
    with session_at(browser, url, clock, judge={"response": "**/spin", "count": 2}) as session:
        session.game.wait(1700)
        session.game.key("a", hold_ms=0)
        session.game.press(0.5, 0.5, hold_ms=0)
        assert verdict(session) is None


def test_an_export_plays_an_html_button_in_a_new_tab_through_a_shared_worker(tmp_path, site):
    script, worker = CALLERS["shared"]
    html = f"{CANVAS}<button id=spin>Spin</button>"
    open_game(site, script.replace("c.onclick", "w.onmessage = won; spin.onclick"), worker, html)
    site.pages["/lobby"] = "<a href=/ target=_blank>Play</a>"
    lines = "page.click('a')", "before = game.look()", "game.click('#spin')", "game.wait(500)"
    settings = {"judge": {"response": "**/spin", "count": 1}}
    check = "assert game.changed(before)"
    study = staging_study(tmp_path / "s", f"{site.url}/lobby", *lines, check, browser=settings)
    nightloop(study, "run", "--experiments", 0, "--coder", "command:true")
    nightloop(study, "promote", "--force", "--to", tmp_path / "out")
    assert "1 passed" in run_pytest(tmp_path / "out")
