"""The practice site, over real HTTP and in a real browser."""

import html
import io
import math
import re
import threading
import time
from contextlib import ExitStack
from dataclasses import astuple
from itertools import combinations, count
from urllib.parse import urlsplit

import httpx2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from sandbox import BUGS, HARMLESS_CHANGES, make_server, meter_regions
from sandbox.layout import make_layout
from sandbox.slot import deal
from sandbox.tokens import TokenStore

USUAL = make_layout(0)
LOGIN = {"username": "player", "password": "practice-only"}
BONUS_SEED = next(s for s in count() if deal(s, 0).prizes and deal(s, 0).spin_ms < 1100)
PLAIN_SEED = next(s for s in count() if not deal(s, 0).prizes and deal(s, 0).spin_ms < 1100)


@pytest.fixture
def serve(monkeypatch):
    """Starts a site and returns an HTTP client of it."""
    monkeypatch.delenv("GAME_USER", raising=False)
    monkeypatch.delenv("GAME_PASSWORD", raising=False)
    with ExitStack() as stack:

        def start(**options):
            server = stack.enter_context(make_server(**options))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            url = f"http://127.0.0.1:{server.server_port}"
            client = httpx2.Client(base_url=url, follow_redirects=True, trust_env=False)
            return stack.enter_context(client)

        yield start


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(15_000)
        yield context.new_page()


def open_table(client, seed):
    """Signs in to layout 0 and returns a function that calls the game's API."""
    client.get(f"/?seed={seed}")
    client.post("/login", data=LOGIN)
    token = re.search(r"token=([\w-]+)", client.get("/games/reef-riches").text)[1]
    headers = {"Authorization": f"Bearer {token}"}
    return lambda action, **body: client.post(f"/api/{action}", json=body, headers=headers)


class Player:
    """Walks in through the pages, knowing the layout, and plays with the mouse."""

    def __init__(self, page, client, seed, layout=USUAL):
        self.page, self.layout, self.boxes = page, layout, layout.stage.boxes
        self.calls = []
        page.on("request", lambda request: self.calls.extend(request.url.split("/api/")[1:]))
        markup = layout.markup
        page.goto(str(client.base_url.join(f"/?seed={seed}")))
        page.fill(f"[name={markup.user_field}]", LOGIN["username"])
        page.fill("[type=password]", LOGIN["password"])
        self.consent("login")
        page.click(".submit .button")
        self.consent("lobby")
        tile = page.locator(".tile", has_text=layout.theme.title)
        (tile if markup.tile_control == "card" else tile.locator(".button")).click()
        self.consent("play")
        self.canvas = page.frame_locator("iframe").locator("canvas")
        self.area = self.canvas.bounding_box()

    def consent(self, step):
        if self.layout.markup.banner_step == step:
            self.page.get_by_text(self.layout.site_words.accept, exact=True).click()

    def press(self, box, hold_ms=70):
        scale = self.area["height"] / self.layout.stage.height
        x, y = self.area["x"] + box.x * scale, self.area["y"] + box.y * scale
        self.page.mouse.click(x, y, delay=hold_ms)

    def look(self):
        shot = Image.open(io.BytesIO(self.page.screenshot(clip=self.area)))
        return np.asarray(shot.convert("L"), dtype=int)

    def change(self, before):
        return (abs(self.look() - before) > 10).mean()

    def until(self, condition):
        deadline = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting; calls so far: {self.calls}"
            self.page.wait_for_timeout(50)

    def see_intro(self):
        # Until the intro, the canvas is mostly one flat colour.
        self.until(lambda: np.bincount(self.look().ravel()).max() < self.area["width"] ** 2 / 4)
        return self.look()

    def start(self):
        intro = self.see_intro()
        self.press(self.boxes["start"])
        self.press(self.boxes["start"])
        self.until(lambda: self.change(intro) > 0.3)


def test_wrong_password_shows_an_error_and_keeps_the_lobby_shut(serve):
    client = serve()
    refused = client.post("/login", data=LOGIN | {"password": "guess"})
    assert (refused.status_code, "Wrong username or password" in refused.text) == (401, True)
    assert client.get("/lobby").url.path == "/login"


def test_credentials_come_from_the_environment(serve, monkeypatch):
    monkeypatch.setenv("GAME_PASSWORD", "señal & más")
    client = serve()
    assert client.post("/login", data=LOGIN).status_code == 401
    assert client.post("/login", data=LOGIN | {"password": "señal & más"}).url.path == "/lobby"
    assert client.get("/logout").url.path == client.get("/lobby").url.path == "/login"


def test_seed_survives_login_and_decides_the_round(serve):
    first, again, other = (open_table(serve(), seed)("spin", bet=1).json() for seed in (5, 5, 6))
    assert first == again != other
    assert first["grid"] == deal(5, 0).grid


def test_about_one_round_in_five_is_a_bonus_and_spin_time_varies():
    rounds = [deal(seed, 0) for seed in range(2000)]
    assert 0.17 < np.mean([bool(dealt.prizes) for dealt in rounds]) < 0.23
    times = [dealt.spin_ms for dealt in rounds]
    assert 1000 <= min(times) < 1050 and 2150 < max(times) <= 2200


def test_round_settles_once_and_only_after_its_spin_and_pick(serve):
    call = open_table(serve(), BONUS_SEED)
    assert call("settle").status_code == call("pick", choice=0).status_code == 409
    assert call("spin", bet=10).json()["bonus"]
    assert call("settle").status_code == call("spin", bet=10).status_code == 409
    assert call("pick", choice=3).status_code == 400
    prize = call("pick", choice=1).json()["prize"]
    assert call("pick", choice=2).status_code == 409
    assert call("settle").json() == {"win": prize, "balance": 990 + prize}
    assert call("settle").status_code == 409


def test_bad_requests_are_refused_with_a_reason(serve):
    client = serve()
    call = open_table(client, 1)
    replies = [
        client.get("/?seed=seven"),
        call("spin", bet="1"),
        call("spin", bet=3),
        client.post("/api/spin", json={"bet": 1}),
        client.get("/nowhere"),
        client.get("/api/spin"),
        client.post("/login", content=b"x" * 17_000),
    ]
    assert [reply.status_code for reply in replies] == [400, 400, 400, 401, 404, 405, 413]
    assert all(reply.json()["error"] for reply in replies)


@pytest.mark.parametrize("options", [{"renderer": "svg"}, {"faults": ["flood"]}])
def test_unknown_option_is_refused_with_the_choices(options):
    with pytest.raises(ValueError, match="Choose from"):
        make_server(**options)


def test_only_one_tile_leads_to_a_game_and_it_is_on_the_other_host(serve):
    client = serve()
    tiles = re.findall(r'class="tile" href="(.+?)"', client.post("/login", data=LOGIN).text)
    pages = "".join(client.get(path).text for path in tiles)
    [frame] = re.findall(r'src="(http.+?)"', pages)
    assert len(tiles) > 3
    assert urlsplit(html.unescape(frame)).hostname == "localhost"


def test_login_outage_refuses_the_right_password(serve):
    client = serve(faults=["login-outage"])
    assert client.get("/").status_code == client.post("/login", data=LOGIN).status_code == 503


def test_least_recently_used_token_is_forgotten():
    store = TokenStore(capacity=2)
    used, idle = store.add("used"), store.add("idle")
    store.get(used)
    store.add("new")
    assert (store.get(used), store.get(idle)) == ("used", None)


def test_layouts_repeat_differ_and_keep_their_controls_apart():
    layouts = [make_layout(number) for number in range(-20, 200)]
    assert make_layout(7) == make_layout(7)
    assert len({repr(layout.markup) for layout in layouts}) == len(layouts)
    assert len({layout.stage.boxes["spin"] for layout in layouts}) > 150
    for stage in (layout.stage for layout in layouts):
        boxes = [box for name, box in stage.boxes.items() if name not in ("deck", "start", "logo")]
        for box in boxes:
            assert box.w / 2 <= box.x <= stage.width - box.w / 2
            assert box.h / 2 <= box.y <= stage.height - box.h / 2
        for a, b in combinations(boxes, 2):
            assert abs(a.x - b.x) >= (a.w + b.w) / 2 or abs(a.y - b.y) >= (a.h + b.h) / 2


def test_consent_banner_blocks_the_lobby_until_answered(serve, page):
    page.goto(str(serve().base_url))
    page.get_by_label("Username").fill(LOGIN["username"])
    page.get_by_label("Password").fill(LOGIN["password"])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_text("Reef Riches").wait_for()
    with pytest.raises(PlaywrightTimeout):
        page.get_by_text("Reef Riches").click(timeout=400)
    page.get_by_role("button", name="Reject optional").click()
    page.get_by_text("Reef Riches").click()
    page.frame_locator("iframe").locator("canvas").wait_for()


def test_only_a_focused_held_press_on_the_button_spins(serve, page):
    player = Player(page, serve(), PLAIN_SEED)
    intro = player.see_intro()
    player.press(player.boxes["start"])
    page.wait_for_timeout(200)
    assert player.change(intro) < 0.1, "the focus click also dismissed the intro"
    player.press(player.boxes["start"])
    player.until(lambda: player.change(intro) > 0.3)
    ready = player.look()
    player.until(lambda: player.change(ready) > 0)
    player.press(player.boxes["message"])
    player.press(player.boxes["spin"], hold_ms=0)
    player.press(player.boxes["max"])
    page.wait_for_timeout(200)
    assert player.calls == ["open"]
    with page.expect_response("**/api/settle"), page.expect_request("**/api/spin") as spin:
        player.press(player.boxes["spin"])
    assert spin.value.post_data_json == {"bet": 100}
    assert player.calls == ["open", "spin", "settle"]


def test_held_press_counts_when_it_falls_between_two_frames(serve, page):
    page.add_init_script("window.requestAnimationFrame = (draw) => setTimeout(draw, 500)")
    player = Player(page, serve(), PLAIN_SEED)
    player.start()
    player.press(player.boxes["spin"])
    player.until(lambda: "spin" in player.calls)


@pytest.mark.parametrize(("number", "renderer"), [(0, "2d"), (1, "webgl"), (2, "2d")])
@pytest.mark.slow
def test_bonus_waits_for_a_pick_before_it_settles(serve, page, number, renderer):
    layout = make_layout(number)
    player = Player(page, serve(layout=number, renderer=renderer), BONUS_SEED, layout)
    player.start()
    assert player.canvas.evaluate("(canvas, kind) => !!canvas.getContext(kind)", renderer)
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    with page.expect_response("**/api/spin"):
        player.press(player.boxes["spin"])
    page.wait_for_timeout(1800)
    assert player.calls == ["open", "spin"]
    player.until(lambda: player.press(layout.stage.picks[-1]) or "settle" in player.calls)
    assert player.calls == ["open", "spin", "pick", "settle"]


def test_frozen_game_stops_moving_and_ignores_input(serve, page):
    player = Player(page, serve(faults=["frozen-game"]), PLAIN_SEED)
    player.start()
    ready = player.look()
    player.press(player.boxes["spin"])
    page.wait_for_timeout(600)
    assert (player.change(ready), player.calls) == (0, ["open"])


WIN_SEED = next(s for s in count() if deal(s, 0).pays > 1 and deal(s, 0).spin_ms < 1100)
WIN = deal(WIN_SEED, 0).pays
# The test turns the frames itself, so that a busy machine changes nothing.
INSTRUMENTS = """
    let now = 0;
    performance.now = () => now;
    window.requestAnimationFrame = (frame) => (window.nextFrame = frame);

    const replies = [];
    const realFetch = fetch;
    window.fetch = (...request) => {
        const reply = realFetch(...request).then((response) => response.json());
        replies.push(reply);
        return reply.then((body) => ({ ok: !body.error, json: () => body }));
    };
    window.step = async (ms) => {
        now += ms;
        nextFrame();
        await Promise.all(replies);
        await new Promise((resolve) => setTimeout(resolve));
        nextFrame();
    };

    window.texts = {};
    const context = CanvasRenderingContext2D.prototype;
    const { fillText, drawImage } = context;
    context.fillText = function (text, ...rest) {
        this.canvas.text = text;
        fillText.call(this, text, ...rest);
    };
    context.drawImage = function (image, ...rest) {
        const [sx, sy, , , x, y] = rest;
        const centre = [x - sx + image.width / 2, y - sy + image.height / 2];
        if (this.canvas.isConnected && image.text) texts[centre] = image.text;
        drawImage.call(this, image, ...rest);
    };
"""
HEALTHY_ROUND = {
    "balance": f"{999 + WIN:,}",
    "bet": "1",
    "win": str(WIN),
    "message": f"{USUAL.game_words.win} {WIN}",
    "staked": 1,
    "settled": True,
    "symbols": True,
    "reels moved": True,
    "spins again": True,
    "errors": 0,
}
SYMPTOMS = {
    "nan-balance": {"balance": "NaN"},
    "stale-balance": {"balance": "1,000"},
    "double-stake": {"balance": f"{998 + WIN:,}"},
    "unpaid-win": {"balance": "999"},
    "wrong-bet": {
        "staked": 100,
        "balance": f"{900 + 100 * WIN:,}",
        "win": str(100 * WIN),
        "message": f"{USUAL.game_words.win} {100 * WIN}",
    },
    "hidden-win": {"win": "0", "message": USUAL.game_words.no_win},
    "blank-reels": {"symbols": False, "reels moved": False},
    "still-reels": {"reels moved": False},
    "dead-second-spin": {"spins again": False},
    "late-exception": {"errors": 1},
    "endless-round": {
        "settled": False,
        "balance": "999",
        "win": "0",
        "message": USUAL.game_words.spinning,
        "spins again": False,
    },
    "no-result": {"message": USUAL.game_words.ready},
}


def watch_a_winning_round(page, client):
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request))
    page.add_init_script(INSTRUMENTS)
    client.get(f"/?seed={WIN_SEED}")
    client.post("/login", data=LOGIN)
    page.goto(re.search(r'src="(http.+?)"', client.get("/games/reef-riches").text)[1])
    page.wait_for_function("!!window.nextFrame", polling=20)
    width = page.evaluate("document.querySelector('canvas').width")
    boxes, zoom = USUAL.stage.boxes, page.viewport_size["width"] / USUAL.stage.width

    def step(ms):
        page.evaluate("step", ms)

    def press(name):
        page.mouse.click(boxes[name].x * zoom, boxes[name].y * zoom, delay=70)
        step(200)

    def text(name):
        texts, scale = page.evaluate("texts"), width / USUAL.stage.width
        centre = boxes[name].x * scale, boxes[name].y * scale
        return texts[min(texts, key=lambda at: math.dist(map(float, at.split(",")), centre))]

    def reels():
        x, y, w, h = (zoom * side for side in astuple(boxes["reels"]))
        shot = page.screenshot(clip={"x": x - w / 2, "y": y - h / 2, "width": w, "height": h})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("L"), dtype=int)

    def sent(action):
        return [request.post_data_json for request in requests if request.url.endswith(action)]

    step(1000)
    press("start")
    press("start")
    resting = reels()
    press("spin")
    step(500)
    turning = reels()
    step(5000)
    step(200)
    seen = {name: text(name) for name in ("balance", "bet", "win", "message")}
    press("spin")
    return seen | {
        "staked": sent("spin")[0]["bet"],
        "settled": bool(sent("settle")),
        "symbols": (resting > 150).mean() > 0.02,
        "reels moved": (abs(turning - resting) > 10).mean() > 0.02,
        "spins again": len(sent("spin")) == 2,
        "errors": len(errors),
    }


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_has_its_symptom_and_no_other(serve, page, bug):
    assert watch_a_winning_round(page, serve(faults=[bug])) == HEALTHY_ROUND | SYMPTOMS[bug]


def test_harmless_changes_leave_a_round_healthy(serve, page):
    assert watch_a_winning_round(page, serve(faults=HARMLESS_CHANGES)) == HEALTHY_ROUND
    assert page.locator("canvas").get_attribute("width") == str(round(1.18 * 960))


def test_bugs_combine(serve, page):
    bugs = ["double-stake", "unpaid-win", "hidden-win", "late-exception", "no-result"]
    symptoms = {"balance": "998", "win": "0", "errors": 1, **SYMPTOMS["no-result"]}
    assert watch_a_winning_round(page, serve(faults=bugs)) == HEALTHY_ROUND | symptoms


def test_harmless_changes_slow_the_spin_and_the_network_and_turn_the_colours(serve):
    usual, changed = (open_table(serve(faults=faults), 1) for faults in ((), HARMLESS_CHANGES))
    assert changed("open").json()["theme"]["hue"] == usual("open").json()["theme"]["hue"] + 120
    spin = changed("spin", bet=1)
    assert spin.json()["spin_ms"] == 2 * usual("spin", bet=1).json()["spin_ms"]
    assert spin.elapsed.total_seconds() >= 0.3


def test_a_meters_region_holds_the_whole_meter_and_little_else():
    assert meter_regions(0).keys() == {"balance", "bet", "win"}
    for number in range(100):
        stage = make_layout(number).stage
        for name, (left, top, right, bottom) in meter_regions(number).items():
            box = stage.boxes[name]
            spare = [
                box.x - box.w / 2 - left * stage.width,
                right * stage.width - box.x - box.w / 2,
                box.y - box.h / 2 - top * stage.height,
                bottom * stage.height - box.y - box.h / 2,
            ]
            assert all(-1e-6 < units < 10 for units in spare)
            assert 0 <= left < right <= 1 and 0 <= top < bottom <= 1
