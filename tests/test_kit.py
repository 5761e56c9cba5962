"""The kit and the judge's conditions, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from studies import PAGES, slow_after
from websockets.sync.server import serve

from loop.kit import pixels
from loop.kit.conditions import Condition, url_matches
from loop.kit.game import Game
from loop.kit.judge import Judge
from loop.kit.vision.fixture import GameVision
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import parse_prompt
from loop.kit.vision.reader import LocalReader

BUTTON = 0.85, 0.5
PROMPT = parse_prompt('## Waiting\nIt says "Waiting for you".\n## over\nIt says "ROUND OVER".')


class Eyes(Ocr):
    def state(self, frame):
        return LocalReader(self).state(frame, PROMPT)

    def sees(self, frame, text):
        _, green, blue = pixels.picture(frame).getpixel((5, 5))
        return text == "a green table" and green > blue


EYES = Eyes()


@pytest.fixture(scope="module")
def site():
    handler = partial(SimpleHTTPRequestHandler, directory=PAGES)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as web,
        serve(lambda socket: socket.send('{"won": 42}'), "127.0.0.1", 0) as sockets,
    ):
        for server in (web, sockets):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        query = f"?ws=ws://127.0.0.1:{sockets.socket.getsockname()[1]}"
        yield f"http://127.0.0.1:{web.server_port}/{{}}.html{query}"
        web.shutdown()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.mark.parametrize(("name", "query"), slow_after(1, [("game", "&fps=4"), ("framed", "")]))
def test_a_press_lands_on_a_slow_game_and_on_a_scaled_one_out_of_view(page, site, name, query):
    page.goto(site.format(name) + query)
    game = Game(page)
    vision = GameVision(game, EYES, PROMPT.names)
    game.press(*BUTTON, hold_ms=0)
    assert vision.wait_for("over") == "over"
    assert vision.text((0.45, 0.15, 0.65, 0.32)).endswith("42")


def test_a_key_reaches_a_framed_game_without_a_click(page, site):
    page.goto(site.format("framed"))
    Game(page).key("Enter")
    page.frames[1].wait_for_function("rounds === 1", timeout=5000)
    assert page.frames[1].evaluate("events") == []


def test_touch_and_drag_arrive_where_they_were_aimed(page, site):
    page.goto(site.format("game"))
    Game(page).touch(0.2, 0.3)
    Game(page).drag(0.1, 0.1, 0.6, 0.9)
    touch, drag = page.evaluate("events")
    assert (touch["type"], touch["from"]) == ("touch", pytest.approx([0.2, 0.3], abs=0.01))
    assert drag["from"] + drag["to"] == pytest.approx([0.1, 0.1, 0.6, 0.9], abs=0.01)


def test_waits_fail_when_what_they_wait_for_never_comes(page, site):
    page.goto(site.format("game"))
    game, moving, still = Game(page), (0, 0.8, 0.12, 0.95), (0.3, 0.4, 0.6, 1)
    vision = GameVision(game, EYES, PROMPT.names)
    game.wait_for_motion(moving)
    game.wait_for_stillness(still)
    with pytest.raises(AssertionError, match="nothing moved"):
        game.wait_for_motion(still, timeout_ms=300)
    with pytest.raises(AssertionError, match="still moved"):
        game.wait_for_stillness(moving, for_ms=2000, timeout_ms=300)
    with pytest.raises(AssertionError, match="the screen was waiting"):
        vision.wait_for("over", timeout_ms=300)
    with pytest.raises(ValueError, match="which has: waiting, over"):
        vision.wait_for("ovre")
    with pytest.raises(ValueError, match="not pixels"):
        game.press(510, 150)


CONDITIONS = [
    Condition(response="**/round.json"),
    Condition(response="/round.json", count=1),
    Condition(websocket=r'"won": \d+'),
    Condition(url="**#over"),
    Condition(visible="#done"),
    Condition(js="rounds > 0"),
    Condition(js="() => rounds > 0"),
    Condition(changes=(0, 0, 1, 1)),
    Condition(reads=r"over\s*\d+"),
    Condition(sees="a green table"),
]


@pytest.mark.parametrize("alive", [True, False])
def test_every_condition_tells_a_live_game_from_a_dead_one(page, site, alive):
    watch = Judge(page, CONDITIONS, EYES, None)
    page.goto(site.format("game") + ("" if alive else "&dead"))
    watch.learn_idle()
    watch.arm()
    Game(page).press(*BUTTON)
    page.wait_for_timeout(1500)
    watch.conclude()
    assert {c.describe(): watch.holds(c) for c in CONDITIONS} == {
        c.describe(): alive for c in CONDITIONS
    }


def test_replies_count_from_arming_only_when_they_succeed_and_exactly(page, site):
    once, missing = Condition(response="**/round.json", count=1), Condition(response="**/none")
    watch = Judge(page, [once, missing], EYES, None)
    page.goto(site.format("game"))
    held = []
    for _ in range(3):
        page.evaluate("Promise.all([fetch('round.json'), fetch('none')])")
        page.wait_for_timeout(200)
        held.append(watch.holds(once))
        watch.arm()
    assert (held, watch.holds(missing)) == ([False, True, False], False)


def test_a_single_star_stops_at_a_slash():
    assert url_matches("http://a/*/{x,y}", "http://a/b/y?q=1")
    assert not url_matches("http://a/*/x", "http://a/b/c/x")
