"""The ways in which real games lose input. Each is a page in pages/traps, with the same button."""

import threading
from contextlib import ExitStack, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Error
from studies import PAGES, slow_after

from loop.kit import pixels
from loop.kit.canvas import find_canvas, prepare
from loop.kit.game import Game

BUTTON = 0.9, 0.1
PHONE = {
    "viewport": {"width": 390, "height": 664},
    "device_scale_factor": 3,
    "is_mobile": True,
    "has_touch": True,
}


@pytest.fixture(scope="module")
def site():
    handler = partial(SimpleHTTPRequestHandler, directory=PAGES / "traps")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


@pytest.fixture
def visit(browser, site):
    with ExitStack() as stack:

        def visit(name, screen_axes=False, **options):
            context = stack.enter_context(browser.new_context(**options))
            prepare(context, screen_axes)
            page = context.new_page()
            game = Game(page)
            page.goto(f"{site}/{name}.html")
            return page, game, lambda: find_canvas(page).frame.evaluate("hits")

        yield visit


def shows_the_button(frame):
    image = pixels.picture(frame)
    red, green, blue = image.getpixel((BUTTON[0] * image.width, BUTTON[1] * image.height))
    return red > 220 and 100 < green < 170 and blue < 60


@pytest.mark.parametrize(
    "name", ["several", "stretched", "scrolled", "large", "turned", "nested", "shadow"]
)
def test_fractions_mean_the_same_place_to_a_press_and_to_a_picture(visit, name):
    _, game, hits = visit(name)
    assert shows_the_button(game.look())
    game.press(*BUTTON)
    assert hits() == 1


def test_a_study_can_keep_to_the_screens_axes_on_a_turned_canvas(visit):
    _, game, hits = visit("turned", screen_axes=True)
    game.press(0.1, 0.9)
    assert (hits(), pixels.picture(game.look()).size) == (1, (240, 480))


def test_fractions_hold_at_twice_the_pixel_density(visit):
    _, game, hits = visit("stretched", device_scale_factor=2)
    game.press(*BUTTON)
    assert (hits(), shows_the_button(game.look())) == (1, True)


@pytest.mark.parametrize("name", slow_after(1, ["slow-frames", "slow-timer"]))
def test_a_slow_game_that_polls_sees_each_hover_press_and_release(visit, name):
    _, game, hits = visit(name)
    game.wait(700)
    for _ in range(2):
        game.press(*BUTTON, hold_ms=0)
    for _ in range(2):
        game.key("Space", hold_ms=0)
    assert hits() == 4


def test_inputs_leave_a_gap_between_them(visit):
    _, game, hits = visit("debounced")
    for _ in range(5):
        game.key("Space", hold_ms=0)
    assert hits() == 5


@pytest.mark.parametrize("name", ["loading", "decoding", "blank"])
def test_the_first_input_waits_for_the_game_to_load(visit, name):
    _, game, hits = visit(name)
    game.press(*BUTTON)
    assert hits() == 1


def test_a_key_reaches_a_frame_of_another_site_without_a_click(visit):
    page, game, hits = visit("nested")
    frame = find_canvas(page).frame
    frame.evaluate("() => { onkeydown = () => (hits += 10); onpointerup = () => (hits += 100); }")
    game.key("a")
    assert hits() == 10


@pytest.mark.parametrize("name", ["touch", "touch-wide", "touch-panned"])
def test_a_finger_lands_on_a_phone(visit, name):
    _, game, hits = visit(name, **PHONE)
    assert shows_the_button(game.look())
    game.touch(*BUTTON)
    assert hits() == 1


def test_a_swipe_ends_where_it_was_aimed(visit):
    _, game, hits = visit("touch", **PHONE)
    game.swipe(0.2, 0.8, *BUTTON)
    assert hits() == 1


def test_a_look_ends_when_the_page_is_replaced_under_it(visit, site):
    page, game, _ = visit("plain")
    looks = 0
    for turn in range(8):
        elsewhere = site.replace("127.0.0.1", "localhost") if turn % 2 == 0 else site
        leave = "([ms, url]) => { setTimeout(() => (location.href = url), ms) }"
        page.evaluate(leave, [10 * turn, f"{elsewhere}/plain.html"])
        while not page.url.startswith(elsewhere):
            with suppress(Error):
                looks += bool(game.look())
        page.wait_for_load_state()
    assert looks and shows_the_button(game.look())
