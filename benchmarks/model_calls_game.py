"""Plays the practice slot for model_calls.py, and says what the game really shows at each look."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from playwright.sync_api import Browser, Page, Route

from loop.browser.virtual_clock import VirtualClock, install
from loop.kit.canvas import prepare
from loop.kit.game import Game
from loop.kit.vision.fixture import GameVision
from loop.kit.vision.prompt import UNKNOWN
from sandbox import make_server
from sandbox.layout import make_layout
from sandbox.stage import Box

STATES = ("intro", "ready", "bonus", "result")
ROUNDS = 3
Answer = Callable[[bytes, str], str]  # given a frame and its true state


def prompts(layout: int) -> dict[str, str]:
    """One that quotes the game's words, and one that only a model can follow."""
    words = make_layout(layout).game_words
    return {
        "quoted": f'## intro\nIt says "{words.tagline}".\n## ready\nIt says "{words.ready}".\n'
        f'## bonus\nIt says "{words.bonus}".\n'
        f'## result\nIt says "{words.win}" or "{words.no_win}".\n',
        "prose": "## intro\nThe title screen.\n## ready\nThe game invites a first spin.\n"
        "## bonus\nThere are prizes to pick from.\n## result\nA round has been won or lost.\n",
    }


class _Eyes:
    def __init__(self, page: Page, answer: Answer) -> None:
        self._page, self._answer = page, answer

    def state(self, frame: bytes, earlier: bytes | None = None) -> str:
        # The virtual clock has stood still since the picture was taken.
        screen = self._page.evaluate("window.game?.screen")
        return self._answer(frame, screen if screen in STATES else UNKNOWN)

    def text(self, frame: bytes) -> str:
        raise NotImplementedError

    def meter_text(self, picture: bytes) -> str:
        raise NotImplementedError


class Slot:
    def __init__(self, browser: Browser, url: str, layout: int) -> None:
        self._browser, self._url, self._layout = browser, url, make_layout(layout)

    def attempt(self, seed: int, answer: Answer) -> None:
        """Of every ten, one opens the paytable, one loses the server and one misses the button."""
        width, height = self._layout.stage.pixels
        context = self._browser.new_context(viewport={"width": width, "height": height})
        with context, suppress(AssertionError):
            install(context, seed, skip_draws=True)
            prepare(context)
            page = context.new_page()
            VirtualClock(page)
            game, stage = Game(page), self._layout.stage
            vision = GameVision(game, _Eyes(page, answer), STATES)
            page.route("**/main.js", _exposing_the_game)
            if seed % 10 == 6:
                page.route("**/api/settle", lambda route: route.abort())
            page.goto(self._table(page, seed))

            def press(box: Box) -> None:
                game.press(box.x / stage.width, box.y / stage.height)

            vision.wait_for("intro")
            press(stage.boxes["start"])
            if vision.state() == "intro":  # the first press may only take focus
                press(stage.boxes["start"])
            vision.wait_for("ready")
            for _ in range(ROUNDS):
                press(stage.boxes[{3: "info", 9: "logo"}.get(seed % 10, "spin")])
                if vision.wait_for("result", "bonus") == "bonus":
                    press(stage.picks[0])
                    vision.wait_for("result")

    def _table(self, page: Page, seed: int) -> str:
        markup = self._layout.markup
        page.request.get(f"{self._url}/?seed={seed}")
        login: dict[str, str | float | bool] = {
            markup.user_field: "player",
            markup.password_field: "practice-only",
        }
        page.request.post(self._url + markup.login_path, form=login)
        tile = next(tile for tile in markup.tiles if not tile.excuse)
        token = page.request.get(self._url + tile.path).text().split("token=")[1].split('"')[0]
        return f"{self._url}{markup.frame_path}?token={token}"


def _exposing_the_game(route: Route) -> None:
    script = route.fetch()
    route.fulfill(response=script, body=f"{script.text()}\nwindow.game = game;")


@contextmanager
def served(browser: Browser, layout: int) -> Iterator[Slot]:
    with make_server(layout=layout) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Slot(browser, f"http://127.0.0.1:{server.server_port}", layout)
        server.shutdown()
