"""Frames games, human limits, the sweep and the audit, in a real browser."""

import io
import json
import random
import signal
from contextlib import closing, contextmanager
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import yaml
from games import coins, traced
from PIL import Image
from providers import KEY_VARIABLE, KINDS, Complete, CutOff, FakeProvider, HttpError
from studies import ROOT, nightloop, nightloop_json, start_nightloop, wait_until, write

from loop.errors import BadInput
from loop.players.audit import javascript, python
from loop.players.audit.audit import audit
from loop.players.audit.review import open_reviewer, review
from loop.players.audit.scan import scan
from loop.players.bots import Bot, HumanLimits, limits_for, load_bot
from loop.players.frames import FrameMatch
from loop.players.manifest import capped, load_game
from loop.players.model_setup import ModelFlags
from loop.players.results import Deaths
from loop.players.runtime import open_runtime
from loop.players.selection import choose_player
from loop.players.session import Session
from loop.players.sweep import SweepPoint, SweptGame, grid_of, plot

slow = pytest.mark.slow

# A lamp comes on at frame 20, and each real tap scores. One coin shows, and one lies to the right.
LAMP = """
<!doctype html>
<body style="margin: 0">
<canvas width="200" height="100" style="position: absolute"></canvas>
<script>
  var game = { frame: 0, taps: [], coins: [{ x: 50, y: 50 }, { x: 400, y: 50 }], secret: 0.5 };
  var pen = document.querySelector("canvas").getContext("2d");
  var draw = () => {
    pen.clearRect(0, 0, 200, 100);
    for (const { x, y } of game.coins) pen.fillRect(x - 5, y - 5, 10, 10);
  };
  var step = () => {};
  var loop = () => (game.frame++, draw(), step(), requestAnimationFrame(loop));
  requestAnimationFrame(loop);
  pen.canvas.onpointerdown = (event) => event.isTrusted && game.taps.push(event.pointerType);
  CHANGES
</script>
"""
LAMP_ADAPTER = """
window.nightloop = {
  eyes: () => ({ isOn: game.frame > 20, coins: game.coins.filter(({ x }) => x >= -5 && x <= 205) }),
  state: () => ({ taps: game.taps }),
  score: () => game.taps.length,
  over: () => false,
  draw: () => draw(),
  world: () => ({ things: game.coins, screen: { x: 0, y: 0, width: 200, height: 100 }, reach: 5 }),
  seen: () => ((game.coins[0].y += 20), () => (game.coins[0].y -= 20)),
  CHANGES
};
"""
SECRET = """unseen: { secret(random) {
  const was = game.secret;
  game.secret = random();
  return () => (game.secret = was);
} },"""


def deciding(expression):
    return f"function bot() {{ return (view, hand) => {expression}; }}\n"


def lamp(folder, script="", adapter="", bot=None, **settings):
    settings = {
        "kind": "frames",
        "url": "index.html",
        "replay": "view.js",
        "players": {"baseline": "bot.js"},
        "viewport": {"width": 320, "height": 240},
        "seconds": 1,
        "hold": 0,
        **settings,
    }
    files = {
        "game.yaml": yaml.safe_dump(settings),
        "index.html": LAMP.replace("CHANGES", script),
        "adapter.js": LAMP_ADAPTER.replace("CHANGES", adapter),
        "view.js": "function draw() {}",
        "bot.js": bot or deciding("view.isOn"),
    }
    write(folder, files)
    return folder


def flown(runtime, bot="baseline", limits=None, seed=1):
    bot = load_bot(runtime.game, bot) if isinstance(bot, str) else bot
    with closing(Session(runtime)) as session:
        match = FrameMatch(session, bot, seed, limits or HumanLimits())
        while not match.trace.finished:
            match.advance()
    return match.trace


def audited(folder, game=None, player="baseline", seeds=range(1, 2), **cap):
    game = capped(load_game(game or folder), cap.get("ticks"), cap.get("seconds"))
    return audit(game, game.url, choose_player(game, player), seeds, folder)


def not_passed(found):
    return {check.name: check.verdict for check in found.checks if check.verdict != "pass"}


def detail(found, name):
    return next(check.detail for check in found.checks if check.name == name)


@contextmanager
def cave(query="", seconds=60):
    game = capped(load_game("cave"), None, seconds)
    with open_runtime(game, game.url + query) as runtime:
        yield runtime


def test_each_human_limit_holds_a_bot_back(tmp_path):
    with open_runtime(load_game(lamp(tmp_path, seconds=3))) as runtime:
        patient = Bot(
            "patient", tmp_path, deciding("view.isOn && Math.round(hand.now / 0.016) % 10 === 0")
        )
        unhurried = flown(runtime, patient, HumanLimits(reaction=0, repeat=0)).notes["taps"]
        human = flown(runtime)
    taps = human.notes["taps"]
    assert [tap["decided"] for tap in unhurried[:2]] == [20, 30]
    assert taps[0]["decided"] == 20 + 10  # 0.15 s, in whole frames of 16 ms
    assert {tap["landed"] - tap["decided"] for tap in unhurried} == {2, 3, 4}  # 50 ± 20 ms
    assert min(b["landed"] - a["landed"] for a, b in pairwise(taps)) == 8  # 0.12 s
    assert human.ticks[-1].state["taps"] == ["mouse"] * len(taps)


@slow
def test_a_frames_game_is_taken_past_its_title_screen(tmp_path):
    script = "onkeydown = (event) => game.taps.push(event.key);"
    with open_runtime(load_game(lamp(tmp_path, script, 'start: [{ key: "Enter" }],'))) as runtime:
        assert flown(runtime).ticks[0].state["taps"] == ["Enter"]


@slow
def test_a_touch_game_gets_a_finger(tmp_path):
    with open_runtime(load_game(lamp(tmp_path, touch=True, hold=0.032))) as runtime:
        assert set(flown(runtime).ticks[-1].state["taps"]) == {"touch"}


@pytest.mark.parametrize(
    ("kind", "flags", "words"),
    [
        ("frames", {"reaction": 150}, "150 ms is 0.15"),
        ("frames", {"light": 16}, "from 0 to 1"),
        ("frames", {"lag": -1}, "--lag takes seconds"),
        ("frames", {"jitter": float("nan")}, "--jitter takes seconds"),
        ("turns", {"repeat": 0.1}, "--repeat is for a frames game"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(kind, flags, words):
    with pytest.raises(BadInput, match=words):
        limits_for(kind, **flags)


@slow
def test_a_faulty_bot_is_named_with_its_line(tmp_path):
    faults = {
        "\n\nfunction bot( {": r"bot\.js:3: SyntaxError",
        "export function bot() {}": "A bot is a plain script",
        "const other = 1;": "add `function bot",
        "function bot() {}": "must return a function",
        "\n" + deciding("view.no.such"): r"bot\.js:2: TypeError",
        deciding("({ x: 300, y: 20 })"): "from 0 to 1",
    }
    with open_runtime(load_game(lamp(tmp_path))) as runtime:
        for source, words in faults.items():
            with pytest.raises(BadInput, match=words):
                flown(runtime, Bot("mine", tmp_path / "bot.js", source))


def test_a_seed_repeats_a_flight_and_a_popup_takes_a_tap():
    with cave("?popup=1", seconds=2) as runtime:
        first, again = flown(runtime), flown(runtime)
    assert first == again
    assert [tap["taken_by"] for tap in first.notes["taps"] if tap["taken_by"]] == ["button#popup"]


@slow
def test_the_eyes_return_only_what_is_drawn_brightly_enough():
    with cave(seconds=8) as runtime, closing(Session(runtime)) as session:
        match, dim = FrameMatch(session, load_bot(runtime.game, "baseline"), 3, HumanLimits()), 0
        while not match.trace.finished:
            match.advance(20)
            view, scene = session.evaluate("[nightloop.eyes({ light: 0.16 }), cave.scene()]")
            lights = {(x, y): light for x, y, _, light in scene["rocks"]}
            assert all(lights[rock["x"], rock["y"]] >= 16 for rock in view["rocks"])
            assert all([moth["x"], moth["y"]] in scene["moths"] for moth in view["moths"])
            dim += len(lights) - len(view["rocks"])
    assert dim > 0


@pytest.mark.parametrize(("unseen", "is_unfair"), [(0, False), (3, False), (4, True)])
def test_over_three_percent_of_deaths_unseen_is_unfair(unseen, is_unfair):
    ends = ["unseen"] * unseen + ["seen"] * (100 - unseen) + [None] * 50
    assert Deaths.of(ends).is_unfair == is_unfair


@slow
def test_a_cave_with_no_light_fails_as_unfair(tmp_path):
    dark = f"{ROOT}/sandbox/games/cave/index.html?glow=0&sonar=off"
    played = nightloop_json(tmp_path, "play", "cave", "--url", dark, "--games", 2, status=1)
    assert (played["unseen_deaths"], played["deaths"], played["unfair"]) == (2, 2, True)
    lit = nightloop_json(tmp_path, "play", "cave", "--player", "random", "--games", 2)
    assert (lit["unseen_deaths"], lit["deaths"]) == (0, 2)
    assert traced(lit["games"][0])["notes"]["limits"]["light"] == 0.16


def test_the_audit_passes_the_fair_bot(tmp_path):
    found = audited(tmp_path, "cave", seconds=4)
    assert found.passed
    assert all("moved on" in detail(found, name) for name in ("in the dark", "past the right"))


@pytest.mark.parametrize(
    ("cheat", "place"),
    [
        ("dark-rock", "in the dark"),
        pytest.param("off-screen-rock", "past the right", marks=slow),
        pytest.param("moths-above", "past the top", marks=slow),
    ],
)
def test_a_planted_cheat_is_caught_by_what_it_does(tmp_path, cheat, place):
    found = audited(tmp_path, "cave", f"cheat-{cheat}", seconds=2 if "dark" in cheat else 30)
    [check] = (check for check in found.checks if check.name == place)
    before, after = (path.read_bytes() for path in check.pictures)
    assert (check.verdict, before == after) == ("fail", True)
    assert "the action changed" in check.detail
    assert "cave" in {read.name for read in found.reads}


@slow
@pytest.mark.parametrize(
    ("edge", "spot"),
    [("top", (50, -200)), ("bottom", (50, 300)), ("left", (-200, 50)), ("right", (400, 50))],
)
def test_a_look_past_any_edge_is_caught_though_the_scan_misses_it(tmp_path, edge, spot):
    script = f"[game.coins[1].x, game.coins[1].y] = {list(spot)}; Math.far = game.coins[1];"
    eyes = "eyes: () => ({}),"
    found = audited(lamp(tmp_path, script, eyes, deciding(f"Math.far.y > {spot[1]}")))
    assert not_passed(found) == {f"past the {edge}": "fail"}


@slow
@pytest.mark.parametrize(
    ("bot", "caught"),
    [
        (deciding("game.coins[0].y > 60"), "not yet reacted to"),
        ("function bot() { const s = game.secret; return (v) => v.isOn && s !== 0.5; }", "secret"),
        (deciding("game.coins[1].x > 205"), "past the right"),
    ],
    ids=["dodges its reaction time", "looks once at the start", "asks only if it is there"],
)
def test_a_sly_bot_is_caught(tmp_path, bot, caught):
    found = audited(lamp(tmp_path, adapter=SECRET, bot=bot))
    assert not_passed(found) == {caught: "fail", "source": "fail"}


@slow
def test_eyes_that_tell_too_much_fail_an_honest_bot(tmp_path):
    found = audited(lamp(tmp_path, adapter="eyes: () => new Set(game.coins),"))
    assert not_passed(found) == {"past the right": "fail"}
    assert "what eyes() returns changed" in detail(found, "past the right")


@slow
@pytest.mark.parametrize(
    ("changes", "name", "words"),
    [
        ({"adapter": "unseen: { coin: () => nightloop.seen() },"}, "coin", "shows in the picture"),
        ({"adapter": "unseen: { nothing: () => null },"}, "nothing", "never had anything"),
        ({"adapter": "draw: () => {},"}, "moves", "no picture can be trusted"),
        (
            {"adapter": "unseen: { kept: () => (game.frame++, () => {}) },"},
            "kept",
            "does not undo",
        ),
        (
            {"bot": deciding("({ x: (Math.noise() % 997) / 997, y: 0 })")},
            "moves",
            "player does not repeat",
        ),
    ],
)
def test_a_faulty_audit_neither_passes_a_bot_nor_accuses_it(tmp_path, changes, name, words):
    noise = "Math.noise = () => crypto.getRandomValues(new Uint32Array(1))[0];"
    found = audited(lamp(tmp_path, noise, **changes))
    assert not_passed(found) == {name: "unknown"}
    assert words in detail(found, name)


@slow
def test_a_move_that_returns_no_undo_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r'adapter\.js: unseen\["x"\] must return a function'):
        audited(lamp(tmp_path, adapter="unseen: { x() {} },"))


@slow
def test_a_world_of_copies_passes_nobody(tmp_path):
    things = "game.coins.map((coin) => ({ ...coin }))"
    screen = "{ x: 0, y: 0, width: 200, height: 100 }"
    adapter = f"world: () => ({{ things: {things}, screen: {screen}, reach: 5 }}),"
    with pytest.raises(BadInput, match="holds copies"):
        audited(lamp(tmp_path, adapter=adapter))


@slow
def test_an_adapter_that_draws_random_numbers_does_not_frame_a_fair_bot(tmp_path):
    script = "step = () => (game.coins[0].x = Math.floor(100 * Math.random()));"
    adapter = "unseen: { dice: () => (Math.random(), () => Math.random()) },"
    assert audited(lamp(tmp_path, script, adapter)).passed


LUCK = """
  draw() { pad.textContent = game.coins; },
  seen: () => (game.coins++, () => game.coins--),
  unseen: { luck(random) {
    const was = game.luck;
    game.luck = random();
    return () => (game.luck = was);
  } },
"""


@slow
def test_a_turn_game_that_tells_its_luck_fails_and_a_mended_one_passes(tmp_path):
    in_a_map = "state: () => ({ all: new Map(Object.entries(game)) }),"
    leaky = audited(coins(tmp_path, adapter=LUCK + in_a_map))
    assert not_passed(leaky) == {"luck": "fail"}
    assert "what the player is told changed" in detail(leaky, "luck")
    assert audited(coins(tmp_path, adapter=f"{LUCK} state: () => ({{ n: game.moves }}),")).passed


@slow
def test_a_python_player_that_reaches_into_the_page_is_caught_by_what_it_does(tmp_path):
    peeker = """
        import gc
        from loop.players.session import Session

        def choose(observation):
            [session] = [o for o in gc.get_objects() if type(o) is Session and o._is_open]
            return "one" if int(session.evaluate("game.luck") * 1e6) % 2 else "two"
    """
    write(tmp_path, {"peek.py": peeker})
    adapter = f"{LUCK} state: () => ({{ n: game.moves }}), over: () => game.moves > 12,"
    found = audited(coins(tmp_path, adapter=adapter), player=str(tmp_path / "peek.py"))
    assert not_passed(found) == {"luck": "fail", "source": "fail"}
    assert "the action changed" in detail(found, "luck")


@slow
def test_an_adapter_must_say_what_is_hidden_even_if_nothing_is(tmp_path):
    assert not_passed(audited(coins(tmp_path))) == {"moves": "unknown"}
    assert audited(coins(tmp_path, adapter="unseen: {},")).passed


@slow
@pytest.mark.parametrize("game", ["snake", "2048", "blocks"])
def test_each_practice_baseline_passes(tmp_path, game):
    found = nightloop_json(tmp_path, "play", "audit", game, "--games", 1, "--ticks", 20)
    assert found["passed"]
    assert "moved on" in found["checks"][0]["detail"]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("function bot() { return () => world.x + window.y; }", ["window", "world"]),
        ("const { top, a: [name = dflt], ...rest } = {}; top + name + rest;", ["dflt"]),
        ("{ const world = 1; } world;", ["world"]),
        ("function f(world) { world; } function g() { return { world }; }", ["world"]),
        ("function f() { if (1) { var v; for (var k in {}); } v + k + arguments; } v;", ["v"]),
        ("for (const x of []) x; for (y of []); for (let i = 0; i; ) i; i;", ["i", "y"]),
        ("try {} catch (e) { e; } switch (1) { case 1: let s; default: s; } e;", ["e"]),
        ("class A { m(p) { p + A; } } const f = function me() { me; }; x => x; me;", ["me"]),
        ("`${cave} ok`; 'w'; /w/; a: for (;;) break a; ({ w: 1 }).w; // w", ["cave"]),
        ("eval('1'); Function('1'); import('x');", ["Function", "eval", "import"]),
        ("(() => {}).constructor('return cave'); []['constructor'];", ["constructor"] * 2),
        ("setInterval(() => Date.now()); Math.min(new Map().size, NaN);", ["Date", "setInterval"]),
        ("function bot( {", ["code that cannot be scanned"]),
    ],
)
def test_the_scan_follows_javascripts_scopes(source, names):
    assert sorted(name for _, name in javascript.outside_reads(source)) == names


def test_the_scan_finds_a_read_at_any_depth_unless_a_scope_around_it_declares_the_name():
    chance = random.Random(1)
    scopes = ["function f(N) { @ }", "{ let N; @ }", "for (const [N] of []) { @ }"]
    scopes += ["(({ k: N }) => { @ })();", "try {} catch (N) { @ }", "{ @ function N() {} }"]
    for _ in range(200):
        source, names = "world.x;", chance.choices(["a", "b", "world"], k=chance.randrange(5))
        for name in names:
            source = chance.choice(scopes).replace("N", name).replace("@", source)
            source += "{ const world = 0; }" * chance.randrange(2)
        assert bool(list(javascript.outside_reads(source))) == ("world" not in names), source


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import math, collections.abc\nfrom loop.api import Option", []),
        ("from loop import api\ndef f(o: api.Observation): return api.Decision", []),
        ("import loop.api\nimport loop.api as a\nloop.api.Option, a.Decision", []),
        ("from loop import api\napi.Option, api.play", ["loop.api"]),
        ("from loop import api as a\na.Option, getattr(a, 'play')", ["loop.api"]),
        ("import loop.api\nloop.api.Option, loop.players.session", ["loop.api"]),
        ("from loop import api", ["loop.api"]),  # another of the player's files may take it
        ("import os\nfrom urllib import request", ["os", "urllib.request"]),
        ("from loop.players.session import Session", ["loop.players.session.Session"]),
        ("def f():\n    open = []\n    return open", []),
        ("def f(open): pass\ndef g(): open('x'); __import__('os')", ["__import__", "open"]),
        ("import numpy as np\nnp.load('x'); f.__globals__; bus.load", ["__globals__", "load"]),
    ],
)
def test_the_scan_reads_python(source, names):
    assert sorted(name for _, name in python.outside_reads(source)) == names


def test_the_scan_follows_a_player_into_its_own_modules(tmp_path):
    helper = "\nimport os.path\nimport fair_play_helper\n"
    write(tmp_path, {"mine.py": "import fair_play_helper\nchoose = min\n"})
    (tmp_path / "fair_play_helper.py").write_text(helper)
    chosen = choose_player(load_game("snake"), str(tmp_path / "mine.py"))
    assert "fair_play_helper.py:2 reads `os.path`" in scan(chosen).check.detail
    assert scan(chosen, allowed=["os"]).check.verdict == "pass"


def test_comments_are_cut_and_lines_keep_their_numbers():
    script = "a; // é fair\n/* very\nfair */ b = '// kept';"
    assert javascript.without_comments(script) == "a;  \n\n b = '// kept';"
    module = '"""Very\nfair."""\né = "# kept"  # fair\ndef f(): "fair"; return 1\n'
    assert python.without_comments(module) == '...\n\né = "# kept"  \ndef f(): ...; return 1\n'


def sorting(*kinds):
    inputs = [{"name": f"input {n}", "kind": kind, "why": "so"} for n, kind in enumerate(kinds)]
    return json.dumps({"inputs": inputs})


@pytest.fixture
def reviewer_at(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_STATE", str(tmp_path / "state"))

    @contextmanager
    def serving(kind, reply):
        monkeypatch.setenv(KEY_VARIABLE[kind], "dummy-key-for-tests")
        with FakeProvider(kind, lambda _: reply) as server:
            yield server

    return serving


@pytest.mark.parametrize(
    ("kind", "reply", "verdict"),
    [
        ("anthropic", sorting("visible", "remembered", "motor feel"), "pass"),
        ("anthropic", sorting("visible", "hidden"), "fail"),
        ("anthropic", sorting(), "unknown"),
        ("anthropic", sorting("fine"), "unknown"),
        ("anthropic", CutOff(sorting("visible")), "unknown"),
        *(pytest.param(kind, sorting("hidden"), "fail", marks=slow) for kind in KINDS[1:]),
    ],
)
def test_a_reviewer_sorts_the_inputs_with_no_hint(reviewer_at, kind, reply, verdict):
    game, screen = load_game("cave"), io.BytesIO()
    Image.new("RGB", (8, 8)).save(screen, "PNG")
    scanned = scan(choose_player(game, "cheat-dark-rock"))
    spec = "openai:gpt-5.4-mini" if kind == "openai" else kind
    with (
        reviewer_at(kind, reply) as server,
        closing(open_reviewer(spec, ModelFlags(base_url=server.base_url))) as reviewer,
    ):
        opinion = review(reviewer, scanned, game.adapter, {"waiting": True}, screen.getvalue())
    [seen] = server.requests
    assert (opinion.check.verdict, len(seen.images)) == (verdict, 1)
    assert all(code in seen.text for code in ("cave.lightOn(rock)", "const glide", "eyes("))
    assert not any(hint in seen.text for hint in ("cheat", "Motor feel:", "dark-rock"))
    assert reviewer.ledger.spent > 0


@slow
@pytest.mark.parametrize(
    ("reply", "status", "verdict"),
    [(Complete(sorting("visible")), 0, "pass"), (HttpError(401), 3, "unknown")],
)
def test_the_audit_command_keeps_its_findings_whatever_the_reviewer_does(
    tmp_path, reviewer_at, reply, status, verdict
):
    with reviewer_at("anthropic", reply) as server:
        flags = ["--games", 1, "--reviewer", "anthropic", "--base-url", server.base_url]
        ran = nightloop(lamp(tmp_path), "play", "audit", ".", *flags, "--out", "o", status=status)
    *others, last = json.loads((tmp_path / "o/audit.json").read_text())["checks"]
    assert ({check["verdict"] for check in others}, last["verdict"]) == ({"pass"}, verdict)
    assert ("model-labelled" in ran.stdout) == (status == 0)


def test_a_sweep_always_holds_the_value_in_force():
    assert list(grid_of((), HumanLimits())) == ["light", "reaction", "lag", "jitter", "repeat"]
    assert grid_of(["lag= 0.3, 0", "lag=0.3"], HumanLimits(lag=0.1)) == {"lag": [0, 0.1, 0.3]}
    for asked, words in {"speed": "no limit", "lag=": "numbers", "lag=50": "50 ms is"}.items():
        with pytest.raises(BadInput, match=words):
            grid_of([asked], HumanLimits())


@pytest.mark.parametrize("scores", [[0], [-5, -5], [1, 9, 30]])
def test_a_plot_draws_any_scores_inside_its_panel(scores):
    point = SweepPoint(0.1, True, [SweptGame(score, False, "unseen") for score in scores])
    picture = ElementTree.fromstring(plot("<a> & b", {"lag": [point], "light": []}))
    [mark] = picture.findall(".//{*}circle")
    assert (mark.get("class"), 10 <= float(mark.get("cy")) <= 160) == ("unfair", True)


@slow
def test_a_sweep_shows_the_score_fall_as_a_limit_tightens(tmp_path):
    flags = ["--limit", "repeat=0.3", "--limit", "reaction=0.9", "--games", 2, "--out", "o"]
    swept = nightloop_json(lamp(tmp_path), "play", "sweep", ".", *flags)
    medians = {name: [p["median"] for p in each] for name, each in swept["limits"].items()}
    assert medians == {"repeat": [4, 2], "reaction": [4, 0]}
    assert len(ElementTree.parse(swept["plot"]).findall(".//{*}circle")) == 4
    assert len((tmp_path / "o/scores.jsonl").read_text().split("\n")[1:]) == 6  # the held, once


@slow
def test_a_game_that_reads_its_own_pixels_is_painted_in_a_sweep_and_an_audit(tmp_path):
    script = """step = () => {
      if (game.frame === 9) game.coins[0].x = 150;
      game.alpha = pen.getImageData(150, 50, 1, 1).data[3];
    };"""
    lamp(tmp_path, script, "score: () => game.alpha,")
    swept = nightloop_json(tmp_path, "play", "sweep", ".", "--limit", "lag=0.05", "--games", 1)
    assert swept["limits"]["lag"][0]["scores"] == [255]
    ran = nightloop(tmp_path, "play", "audit", ".", "--games", 1)
    assert "seed 1: score 255 " in ran.stderr


@slow
def test_an_interrupted_sweep_goes_on_and_plays_nothing_twice(tmp_path):
    command = ["play", "sweep", ".", "--limit", "lag=0.2", "--games", 8, "--workers", 1]
    scores = tmp_path / "o/scores.jsonl"
    with start_nightloop(lamp(tmp_path), *command, "--out", "o") as process:
        wait_until(scores.exists, 120)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 1
    kept = scores.read_text()
    scores.write_text(f'{kept}\n{{"format": 1, "lim')
    swept = nightloop_json(tmp_path, *command, "--resume", "o")
    assert [(len(p["scores"]), p["stuck"]) for p in swept["limits"]["lag"]] == [(8, 0)] * 2
    assert (scores.read_text().startswith(kept), scores.read_text().count('"seed"')) == (True, 16)


@slow
@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sweep snake", "no human limits"),
        ("audit snake --player anthropic", "nothing but the observation"),
        ("audit cave --reviewer jev", "--reviewer takes"),
        ("audit cave --prices 1,2", "are for a --reviewer"),
        ("audit snake --player random --reviewer anthropic", "has none"),
    ],
)
def test_a_command_that_cannot_work_says_why_and_writes_nothing(tmp_path, command, words):
    assert words in nightloop(tmp_path, "play", *command.split(), status=2).stderr
    assert list(tmp_path.iterdir()) == []
