"""Games that are partly HTML, and which of a page's canvases is the game."""

import pytest
from sessions import CANVAS, game_page, session_at, verdict
from staging import staging_study

from loop.kit import pixels
from loop.kit.canvas import why_no_canvas
from loop.records import Mutant, PlantedFault, Request

SMALL = "<canvas id=c width=120 height=120></canvas>"
CONTROLS = f"""{SMALL}
<button id=over style='position: absolute; left: 20px; top: 70px' onclick=play()>Over</button>
<div id=plain style='width: 60px'>Plain</div> <span id=holder></span>
<form onsubmit='play(); return false'><input id=bet><button>Bet</button></form>
<nav><button onclick='document.title += "n"'>Games</button></nav>
<p>We use cookies. <button onclick='document.title += "c"'>Accept</button></p>"""
WIRING = """plain.addEventListener('mousedown', play);
holder.attachShadow({mode: 'open'}).innerHTML = '<button onclick=play()>Shadow</button>'"""
WAYS = [
    lambda s: s.page.click("#over"),
    lambda s: s.page.click("#plain"),
    lambda s: s.page.click("text=Shadow"),
    lambda s: s.page.click("text=Bet"),
    lambda s: s.page.press("#over", "Space"),
    lambda s: s.page.press("#bet", "Enter"),
    lambda s: s.game.click("text=Shadow"),
    lambda s: s.game.click(s.page.locator("#plain")),
    lambda s: (s.page.focus("#over"), s.game.key("Enter")),
]


@pytest.mark.parametrize("dead_from", [0, 1])
def test_a_control_is_the_games_input_and_the_sites_own_are_not(browser, site, dead_from):
    site.pages["/"] = game_page(CONTROLS, WIRING)
    with session_at(browser, site.url, dead_from=dead_from) as session:
        for number, way in enumerate(WAYS, 1):
            way(session)
            session.game.wait(50)
            rounds = site.requests.count("/round.json")
            assert (session.inputs.count, rounds) == (number, 0 if dead_from else number)
        session.page.click("text=Games")
        session.page.click("text=Accept")
        assert (session.page.title(), session.inputs.count) == ("nc", len(WAYS))
        assert (verdict(session) is None) == (not dead_from)


@pytest.mark.parametrize("script", ["c.onclick = play", ""], ids=["healthy", "broken"])
def test_a_start_button_on_the_way_to_the_canvas_is_not_the_round(browser, site, script):
    site.pages["/"] = game_page(CANVAS + "<button onclick=play()>Start</button>", script)
    once = {"response": "**/round.json", "count": 1}
    with session_at(browser, site.url, judge=once, max_inputs=1) as session:
        session.page.click("text=Start")
        session.replies.wait_for("**/round.json")
        session.game.press(0.5, 0.5)
        session.game.wait(200)
        reason = verdict(session)
        assert reason is None if script else "It was met earlier" in reason


def test_a_sign_in_beside_the_canvas_is_no_input(browser, site):
    form = "<input type=password><button onclick='play()'>Go</button>"
    site.pages["/"] = game_page(CANVAS + form)
    with session_at(browser, site.url, dead_from=1) as session:
        session.page.fill("input", "word")
        session.page.press("input", "Enter")
        session.page.click("text=Go")
        assert "without sending any input" in verdict(session)
        assert "/round.json" in site.requests


@pytest.mark.parametrize("dead_from", [0, 1])
def test_game_click_reaches_a_control_outside_the_games_frame(browser, site, dead_from):
    site.pages["/inner"] = game_page()
    site.pages["/"] = """<iframe src=/inner width=700 height=400></iframe>
    <button id=b disabled onclick=frames[0].play()>Spin</button>
    <script>setTimeout(() => (b.disabled = false), 2000)</script>"""
    with session_at(browser, site.url, dead_from=dead_from) as session:
        session.game.click("text=Spin")
        assert (verdict(session) is None, session.inputs.count) == (not dead_from, 1)
        with pytest.raises(AssertionError, match="no control that matches 'text=Stop'"):
            session.game.click("text=Stop")


def test_mutants_begin_at_a_press_through_page(tmp_path, site, ready_task_of):
    site.pages["/"] = game_page(CANVAS + "<button onclick=play()>Spin</button>")
    ready = ready_task_of(staging_study(tmp_path, site.url))
    test = "def test(page, game):\n" + "    page.click('button'); game.wait(200)\n" * 3

    def planted(first_input, *mutant, **more):
        fault = PlantedFault(0, Mutant("m", *mutant, **more), first_input)
        site.requests.clear()
        outcome = ready.task.attempt(Request({"test_game.py": test.encode()}, 1, fault, True))
        return outcome.effect, site.requests.count("/round.json")

    assert planted(2, "input", "", "dead") == ("showed", 2)
    assert planted(2, "request", "", "twice", addresses=("**/round.json",))[1] == 5


@pytest.mark.parametrize(("selector", "size"), [("#table", (400, 200)), ("html", (1280, 720))])
def test_a_named_element_brings_what_is_beside_the_canvas_into_view(browser, site, selector, size):
    hud = "<b style='position: absolute; left: 50%; top: 50%; padding: 9px; background: red'"
    where = "relative" if selector == "#table" else "static"
    table = f"<div id=table style='position: {where}; width: 400px; height: 200px'>"
    site.pages["/"] = game_page(f"{table}{SMALL}{hud} onclick=play()></b></div>")
    with session_at(browser, site.url, canvas=selector) as session:
        picture = pixels.picture(session.game.look())
        red, green, _ = picture.getpixel((size[0] // 2 + 9, size[1] // 2 + 9))
        assert (picture.size, red - green > 200) == (size, True)
        session.game.press(0.505, 0.51)
        assert verdict(session) is None


def test_canvases_that_are_not_the_game_are_listed_with_the_reason(browser, site):
    reasons = {
        f"<a href=/x>{SMALL}</a>": "`canvas#c` (120x120, 127.0.0.1/) is small, and part of a link",
        f"{SMALL}<input type=password>": "on a sign-in page",
        SMALL * 2: "one of several small ones",
        f"<div style='opacity: 0'>{CANVAS}</div>": "is transparent",
        f"<div hidden>{CANVAS}</div>": "is hidden",
        "": "There is no canvas in any frame of 127.0.0.1/.",
    }
    with session_at(browser, site.url) as session:
        for html, reason in reasons.items():
            site.pages["/"] = game_page(html, "")
            session.page.reload()
            with pytest.raises(AssertionError) as failure:
                session.game.wait_for_canvas(0)
            assert reason in str(failure.value)
        assert why_no_canvas(session.page, "#game").startswith("Nothing matches `canvas: #game`.")


def test_the_first_press_is_not_spent_on_a_loaders_small_canvas(browser, site):
    grow = (
        "setTimeout(() => { c.width = 800; c.height = 400; paint('#00a'); c.onclick = play }, 1500)"
    )
    site.pages["/"] = game_page(SMALL, grow)
    with session_at(browser, site.url) as session:
        session.game.press(0.5, 0.5)
        assert verdict(session) is None
