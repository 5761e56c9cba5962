"""What a look costs on the virtual clock, and that it still shows what the screen does."""

import pytest

from loop.browser.virtual_clock import VirtualClock, install
from loop.kit import camera, pixels
from loop.kit.canvas import prepare
from loop.kit.clock import clock_of
from loop.kit.game import Game
from loop.kit.vision.fixture import GameVision

COVER = """document.body.insertAdjacentHTML("beforeend",
  "<div style='position: fixed; inset: 0; background: #00f; pointer-events: none'></div>")"""
PAINTED = """<body style="margin: 0; background: #00f"><canvas width=640 height=360></canvas>
<script>
const canvas = document.querySelector("canvas"), context = canvas.getContext("%s");
const paint = context.fillRect ? (red) => {
  context.fillStyle = red ? "#f00" : "#0f0"; context.fillRect(0, 0, 640, 360);
  context.fillStyle = "#fff"; context.fillRect(0, 0, 64, 64);
} : (red) => {
  context.disable(context.SCISSOR_TEST); context.clearColor(red, !red, 0, 1); context.clear(16384);
  context.enable(context.SCISSOR_TEST); context.scissor(0, 296, 64, 64);
  context.clearColor(1, 1, 1, 1); context.clear(16384);
};
(function loop() { window.paused || paint(!!window.red); requestAnimationFrame(loop) })();
</script>"""


@pytest.fixture
def painted(browser, site):
    """Opens a green canvas on a blue page. It turns red when `window.red` is set."""
    with browser.new_context() as context:
        install(context, 1, skip_draws=True)
        prepare(context)
        VirtualClock(page := context.new_page())

        def opened(kind="2d"):
            site.pages["/painted.html"] = PAINTED % kind
            page.goto(f"{site.url}/painted.html")
            (game := Game(page)).wait(200)
            return page, game

        yield opened


def colour(frame):
    return ("red", "green", "blue")[pixels.grid(frame)[45, 80].argmax()]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("2d", COVER),
        ("webgl", COVER),
        ("2d", "canvas.style.opacity = 0.01"),
        ("2d", "paused = true; context.clearRect(0, 0, 640, 360)"),
    ],
    ids=["covered", "covered webgl", "faded", "transparent"],
)
def test_a_copy_of_the_canvas_stands_in_only_while_the_screen_shows_the_same(
    painted, monkeypatch, kind, change
):
    shots, screenshot = [], camera.screenshot
    monkeypatch.setattr(camera, "screenshot", lambda page: shots.append(1) or screenshot(page))
    page, game = painted(kind)
    assert {colour(game.look()) for _ in range(5)} == {"green"}
    page.evaluate("window.red = true")
    assert {colour(game.look()) for _ in range(5)} == {"red"} and len(shots) == 2
    page.evaluate(change)
    assert {colour(game.look()) for _ in range(3)} == {"blue"}


class Eyes:
    questions = 0

    def state(self, frame, earlier=None):
        self.questions += 1
        return colour(frame)


def test_a_screen_at_rest_is_not_asked_about_until_it_changes(painted):
    page, game = painted()
    vision, now = GameVision(game, eyes := Eyes(), ["red", "green"]), clock_of(page).now
    with pytest.raises(AssertionError, match="the screen was green"):
        vision.wait_for("red", timeout_ms=30_000)
    assert eyes.questions == 4
    page.evaluate("setTimeout(() => window.red = true, 12_000)")
    began = now()
    assert vision.wait_for("red", timeout_ms=30_000) and 11.5 < now() - began < 14.5


def test_checks_in_a_row_share_a_picture_but_a_repeated_one_sees_time_pass(painted):
    page, game = painted()
    before, began = game.look(), clock_of(page).now()
    assert not (
        game.changed(before) or game.emptied(before) or game.changed(before, (0, 0, 1, 0.5))
    )
    assert clock_of(page).now() - began < 0.15
    page.evaluate("setTimeout(() => window.red = true, 1000)")
    assert any(game.changed(before) for _ in range(12))
