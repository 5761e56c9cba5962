"""The keyless rung, in a real browser."""

import json
import re
import signal
import socket
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from arcade import BOARD, FLAT, HASTY, SOLID, arcade, failures, pages, write_oracle
from PIL import Image
from staging import Staging
from studies import PYTHON, alive, nightloop, nightloop_json, start_nightloop, wait_until, write
from test_release import unpack

from sandbox.arcade import FAULTS

BAD_LABEL = (
    r"^expected nothing visible to match `text=/NaN\|undefined/`, "
    r'but found span#score "Score NaN", at http://127.0.0.1:\d+/arcade/\d+\?mode=2d$'
)
STUCK = {"timeout": 4}  # which is waited out
CAUGHT = {
    "stuck-loader": (FLAT | STUCK, "board", 'stuck on its loader: .* div.splash "Loading'),
    "disabled-dock": (FLAT | STUCK, "dock", "every control is disabled"),
    "hung-page": (FLAT | {"timeout": 4}, "errors", "stopped answering"),
    "install-prompt": (FLAT, "dock", "goes to div.sheet .Add this game"),
    "clear-overlay": (FLAT, "dock", "goes to div.glass"),
    "ghost-cover": (FLAT, "dock", "div.fog hides"),
    "swallowed-taps": (FLAT, "dock", "never reached"),
    "dock-off-screen": (FLAT, "dock", "off the screen"),
    "small-board": (FLAT, "board", r"fills 4\.\d+%"),
    "blank-webgl": (SOLID, "webgl", "one flat colour"),
    "lost-context": (SOLID, "webgl", "lost its WebGL context"),
    "console-error": (FLAT, "errors", "console error: The sound bank"),
    "tap-error": (FLAT, "errors", "after the tap, page error: TypeError"),
    "missing-asset": (FLAT, "errors", "/static/gems.png answered 404"),
    "stuck-mode": ({"modes": ["3d"]}, "modes", "one flat colour"),
    "no-3d": (SOLID, "webgl", "no canvas on screen uses WebGL"),
    "bad-label": (FLAT, "real numbers", BAD_LABEL),
}
HEALTHY = {"splash": (2, "", FLAT), "badge": (3, "", FLAT), "framed": (4, "", SOLID)}


def test_the_gate_catches_every_fault_and_passes_the_healthy_games(tmp_path):
    assert set(CAUGHT) == set(FAULTS)
    games = {f: (n, f, own | HASTY) for n, (f, (own, *_)) in enumerate(CAUGHT.items(), 7)}
    assert games["install-prompt"][0] % 5 == 0  # a game that has a harmless banner too
    # The prompt that the first game shows to new iPhones is not shown to this one.
    games["android"] = (games["install-prompt"][0], "", FLAT | {"device": "Pixel 7"})
    games["again"] = (games["install-prompt"][0], "", FLAT | HASTY)
    write_oracle(tmp_path, arcade(games | HEALTHY))
    ran = nightloop(tmp_path, "playtest", "gate", "--json", "--workers", 3, status=1)
    rows = json.loads(ran.stdout)
    assert {tuple(row) for row in rows} == {("game", "mode", "check", "ok", "detail")}
    found = failures(rows)
    for fault, (_, check, words) in CAUGHT.items():
        assert re.search(words, found[fault].get(check, "")), (fault, found[fault])
    assert [name for name in found if not found[name]] == ["android", *HEALTHY]
    for fault in ("install-prompt", "again", "clear-overlay", "console-error", "small-board"):
        assert len(found[fault].keys() - {"a turn scores"}) == 1, found[fault]

    assert "[22/22] " in ran.stderr
    assert "Not covered:" in ran.stderr and "real Safari" in ran.stderr
    shown = re.search(r"FAILED install-prompt, mode 2d, dock: .*\n  screenshot: (.*)", ran.stderr)
    with Image.open(tmp_path / shown[1]) as picture:
        assert min(picture.getpixel((5, picture.height - 5))) > 200  # the prompt's white
    suites = ElementTree.parse(tmp_path / "playtest-results/gate/junit.xml").getroot()
    failed = {(c.get("classname"), c.get("name")) for c in suites.iterfind(".//testcase[failure]")}
    assert ("lost-context.3d", "webgl") in failed
    assert len(failed) == int(suites.get("failures")) == sum(map(len, found.values()))
    assert suites.find(".//testcase[@classname='badge.2d'][@name='webgl']/skipped") is not None


@pytest.fixture
def last_results(tmp_path):
    """The release's, which the test must leave as they are."""
    folder = unpack("playtest", tmp_path) / "playtest-results"
    before = {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}
    yield
    assert {path: path.read_bytes() for path in before} == before


def test_a_site_that_is_down_is_no_games_fault(tmp_path, last_results):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        write_oracle(tmp_path, {"games": [{"name": "slot", "url": url}]})
        ran = nightloop(tmp_path, "playtest", "gate", "--json", status=3)
    assert not any(row["ok"] for row in json.loads(ran.stdout))
    assert "still has the last run's results" in ran.stderr


@pytest.mark.parametrize("rung", ["gate", "review"])
def test_a_server_that_does_not_start_is_quoted_and_gets_no_key(
    tmp_path, monkeypatch, last_results, rung
):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-github-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    vision = {"provider": "anthropic", "base_url": "http://127.0.0.1:1"}  # it is never asked
    serve = 'echo "token: ${GITHUB_TOKEN:-none}"; exit 9'
    pages(tmp_path, {"a": ("", {})}, serve=serve, vision=vision)
    said = nightloop(tmp_path, "playtest", rung, status=3).stderr
    assert "status 9" in said and "token: none" in said


def test_a_bad_selector_is_refused_before_any_game_is_visited(tmp_path, last_results):
    pages(tmp_path, {"a": ("", {}), "b": ("", {"dock": "#dock["})})
    write(tmp_path, {"old.xml": "<testsuites/>"})
    flags = "--junit", "old.xml", "--workers", 1
    said = nightloop(tmp_path, "playtest", "gate", *flags, status=2).stderr
    assert "b: dock: `#dock[` is not a selector" in said and not (tmp_path / "old.xml").exists()


def test_results_never_replace_files_of_the_users(tmp_path):
    pages(tmp_path, {"index": ("", {})})
    said = nightloop(tmp_path, "playtest", "gate", "--out", ".", status=2).stderr
    assert "index.html is not a playtest's" in said
    assert (tmp_path / "index.html").read_text() == BOARD


COVER = '<div id="c" style="position: fixed; inset: 0; %s">%s</div>'
ON_TAP = "<script>dock.onclick = () => { %s }</script>"
MENU = COVER % ("", '<button id="deep" onclick="c.remove(); window.deep = 1">Deep</button>')
DEEP = {"modes": [{"name": "deep", "enter": "#deep", "expect": {"js": "window.deep"}}]}
SHADOW = "<div id=h></div><script>h.attachShadow({mode: 'open'}).innerHTML = `%s`</script>"
NO_SCROLL = "<script>addEventListener('touchend', e => e.preventDefault())</script>"
SPIN = """<div id="spin" style="position: fixed; bottom: 0">Spin</div>
<script>dock.append(spin); spin.addEventListener("click", () => {})</script>"""
LAYER = '<canvas id=fx width=390 height=400 style="position: fixed; inset: 0"></canvas><script>'
LOSE = "gl.getExtension('WEBGL_lose_context').loseContext(); fx.hidden = true"
HOME = "<script>dock.innerHTML = '<a href=nowhere>Home</a>' + dock.innerHTML</script>"
NO_FATAL = {"name": "x", "reads": "fatal", "never": True}
ODD = {
    "menu": (MENU, DEEP, None),
    "dead-menu": (MENU.replace("window.deep = 1", ""), DEEP, "modes"),
    "prompt-over-menu": (MENU + COVER % ("", ""), DEEP, "dock"),
    "tint": (COVER % ("pointer-events: none; background: #0002", ""), {}, None),
    "shadow": (SHADOW % (COVER % ("", "")), {}, "dock"),
    "alert": ("<script>alert('Install us')</script>", {}, "dock"),
    "no-dock": ("<script>dock.remove()</script>", {}, "dock"),
    "region": ("", {"dock": [0, 0.8, 1, 1]}, None),
    "covered-region": (COVER % ("top: 330px", ""), {"dock": [0, 0.8, 1, 1]}, "dock"),
    "touch-only": ("<script>dock.ontouchend = e => e.preventDefault()</script>", {}, None),
    "rejection": (ON_TAP % "Promise.reject(new Error('no'))", {}, "errors"),
    "late-asset": (ON_TAP % "fetch('level.json')", {}, "errors"),
    "ignored": ("<script>console.error('ads are off')</script>", {"ignore": "ads"}, None),
    "leaves": (ON_TAP % "location = 'region.html'", {}, None),
    "click-killed": (ON_TAP % "" + NO_SCROLL, {}, "dock"),
    "foot-banner": (COVER % ("top: 370px", ""), {"dock": "canvas"}, "dock"),
    "second-match": (SPIN + COVER % ("top: 600px", ""), {"dock": "button, #spin"}, "dock"),
    "div-button": (SPIN + COVER % ("top: 600px", ""), {}, "dock"),
    "no-box": (SPIN + "<style>#dock { display: contents }</style>", {}, None),
    "hidden-buttons": ("<style>button { visibility: hidden }</style>", {}, "dock"),
    "layers": (LAYER + "</script>", {"dock": "canvas"}, None),
    "empty-layer": (LAYER + "gl = fx.getContext('webgl')</script>", {}, None),
    "lost-on-tap": (LAYER + "gl = fx.getContext('webgl')</script>" + ON_TAP % LOSE, {}, "webgl"),
    "unseen-board": ("<style>canvas { opacity: 0 }</style>", {}, "board"),
    "not-an-image": ("<script>new Image().src = 'PLAYTEST.md'</script>", {}, "errors"),
    "redrawn": ("<script>setInterval(() => dock.innerHTML += '', 30)</script>", {"watch": 1}, None),
    "home-link": (HOME, {}, None),
    "absent": ("", {"url": "http://127.0.0.1:{port}/nowhere.html"}, "errors"),
    "reads": ("<h1>FATAL ERROR</h1>", {"invariants": NO_FATAL}, "x"),
    "replies": (ON_TAP % "fetch('tint.html')", {"invariants": {"response": "**/tint.html"}}, None),
    "still": ("", {"invariants": {"name": "x", "changes": [0, 0, 1, 1]}}, "x"),
    "skipped": (COVER % ("", ""), {"skip": "dock"}, None),
}  # fmt: skip


@pytest.mark.slow
def test_odd_pages(tmp_path):
    games = {
        name: (html, own | (HASTY if check else {})) for name, (html, own, check) in ODD.items()
    }
    pages(tmp_path, games)
    found = failures(nightloop_json(tmp_path, "playtest", "gate", "--workers", 3, status=1))
    first = {name: next(iter(checks), None) for name, checks in found.items()}
    assert first == {name: check for name, (*_, check) in ODD.items()}, found


@pytest.mark.slow
def test_a_game_that_takes_the_server_down_fails_alone(tmp_path):
    server = """
        import http.server, os, sys
        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                os._exit(1) if "poison" in self.path else super().do_GET()
        http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
        """
    write(tmp_path, {"server.py": server})
    games = dict.fromkeys(("a", "poison", "b", "c"), ("", {}))
    pages(tmp_path, games, serve=f"{PYTHON} server.py {{port}}")
    found = failures(nightloop_json(tmp_path, "playtest", "gate", status=1))
    assert [name for name in found if found[name]] == ["poison"]


@pytest.mark.slow
def test_blocked_hosts_and_games_left_out_are_listed_as_not_covered(tmp_path):
    with Staging() as other:
        caller = f'<img src="{other.url.replace("127.0.0.1", "localhost")}/pixel.png">'
        pages(
            tmp_path,
            {"a": (caller, {}), "b": ("", {})},
            allow_hosts=[],
            modes={"x": "?x", "y": "?y"},
        )
        said = nightloop(tmp_path, "playtest", "gate", "--game", "a").stdout
    for words in ("not visited: b", "kept it from localhost", "look the same"):
        assert words in said


@pytest.mark.slow
def test_an_interrupt_keeps_what_was_seen_and_leaves_no_process(tmp_path):
    pages(tmp_path, {"quick": ("", {}), "slow": ("", {"watch": 600})})
    gate = start_nightloop(tmp_path, "playtest", "gate")
    out = Path(tmp_path, "playtest-results", "gate")
    wait_until((out / "shots" / "quick.default.tapped.jpg").exists)
    second = nightloop(tmp_path, "playtest", "gate", status=2)
    assert "another playtest" in second.stderr
    children = psutil.Process(gate.pid).children(recursive=True)
    gate.send_signal(signal.SIGINT)
    assert gate.wait(30) == 130
    wait_until(lambda: not alive(children))
    results = json.loads((out / "results.json").read_text())
    assert (results["complete"], [v["game"] for v in results["visits"]]) == (False, ["quick"])
    assert not (out / "junit.xml").exists()
