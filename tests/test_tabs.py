"""A game that its lobby opens in another tab or window."""

import pytest
from sessions import CANVAS, game_page, session_at, verdict

from loop.kit import pixels

# A round takes a second of the game's time, and has a bug.
GAME = game_page(script="c.onclick = () => setTimeout(() => { play(); missing(); }, 1000)")
LOBBIES = {
    "link": "<a href=/game target=_blank>Play</a>",
    "redirect": """<p onclick="open('/go?/game', '', 'noopener')">Play</p>""",
    "framed": """<p onclick="open('/framed', '', 'width=700,height=400')">Play</p>""",
    "late": """<p onclick="w = window.open();
        setTimeout(() => (w.location = '/game'), 900)">Play</p>""",
    "written": """<p onclick="w = window.open(); fetch('/game').then(r => r.text()).then(text => {
        w.document.write(text); w.document.close() })">Play</p>""",
    "ornament": game_page(CANVAS + "<a href=/game target=_blank>Play</a>", ""),
}


@pytest.fixture
def lobby(site):
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    site.pages |= {"/game": GAME, "/framed": f"<iframe src={elsewhere}/game width=620 height=320>"}
    site.pages |= {f"/{name}.html": html for name, html in LOBBIES.items()}
    return lambda name: f"{site.url}/{name}.html"


def is_green(frame):
    _, green, blue = pixels.picture(frame).getpixel((100, 100))
    return green > blue


@pytest.mark.parametrize(("name", "clock"), [("link", "real"), *((n, "virtual") for n in LOBBIES)])
def test_everything_follows_the_game_into_its_tab(browser, lobby, name, clock):
    judge = [{"response": "**/round.json", "count": 1}, {"js": "window.won && !window.w"}]
    with session_at(browser, lobby(name), clock, dead_from=2, judge=judge) as session:
        session.page.click("text=Play")
        session.game.press(0.5, 0.5)
        assert session.replies.wait_for("**/round.json") == {}
        session.game.wait(100)
        assert is_green(session.game.look())
        session.game.tab().mouse.click(200, 200)  # the control keeps this one from the game
        session.game.wait(1200)
        assert (verdict(session), session.inputs.count) == (None, 2)
        assert session.page_errors.faults == ["page error: missing is not defined"]


def test_a_game_may_close_its_window_and_be_opened_again(browser, site, lobby):
    site.pages["/game"] = game_page(script="c.onmousedown = () => play().then(() => close())")
    with session_at(browser, lobby("link"), rounds=2) as session:
        for _ in range(2):
            with session.page.expect_popup() as opened:
                session.page.click("text=Play")
            session.game.press(0.5, 0.5)
            if not opened.value.is_closed():
                opened.value.wait_for_event("close")
        assert verdict(session) is None


def test_the_game_goes_on_without_its_lobby_and_behind_an_advert(browser, site, lobby):
    site.pages["/game"] = game_page(script="c.onclick = () => (window.ad ? play() : ad = open())")
    with session_at(browser, lobby("link"), "real") as session:
        session.page.click("text=Play")
        session.game.press(0.5, 0.5)
        session.page.close()
        session.game.press(0.5, 0.5)
        assert verdict(session) is None


@pytest.mark.parametrize(("width", "is_followed"), [(300, False), (600, True)])
def test_a_played_canvas_keeps_its_place_from_a_smaller_one(browser, site, width, is_followed):
    site.pages["/"] = game_page(script="c.onclick = () => open('/other')")
    site.pages["/other"] = game_page(f"<canvas id=c width={width} height=300></canvas>")
    with session_at(browser, site.url, "real") as session:
        with session.page.expect_popup() as opened:
            session.game.press(0.5, 0.5)
        opened.value.wait_for_selector("canvas")
        assert session.game.tab() is (opened.value if is_followed else session.page)
