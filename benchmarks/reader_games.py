"""Plays three open-source games with real input, and labels frames from their own variables."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser

from loop.kit.game import Game

OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_EARLIER_MS = 200
_OVERTIME = 4  # times the allotted seconds, while a state has yet to show or shots are too few
_FEWEST_SHOTS = 30


@dataclass(frozen=True)
class Shot:
    label: str
    frame: bytes
    earlier: bytes


@dataclass(frozen=True)
class Subject:
    folder: str
    label: str  # a JavaScript expression: the state, or null until the game has started
    prose: Mapping[str, str]  # by state, what a person would write
    move: Callable[[Game, str, int, random.Random], None]  # given the state and its shots so far
    shots_a_visit: int  # then the page is loaded again
    pace: float = 1  # its share of the time, against the others


def _move_slot(game: Game, state: str, shots: int, chance: random.Random) -> None:
    if state == "ready":
        game.press(0.91, 0.5)


def _move_bird(game: Game, state: str, shots: int, chance: random.Random) -> None:
    if state in ("get ready", "playing") or shots >= 3:
        game.key("Space", hold_ms=40)


def _move_tetris(game: Game, state: str, shots: int, chance: random.Random) -> None:
    if state == "playing":
        game.key(chance.choice(("ArrowLeft", "ArrowRight", "ArrowUp")), hold_ms=20)
        for _ in range(chance.randrange(4)):
            game.key("ArrowDown", hold_ms=20)
    elif shots >= 4:
        game.key("Space")


SUBJECTS = {
    "slot": Subject(
        "slot-game/dist",
        """!window.game?.victoryScreen ? null
            : game.victoryScreen.container.visible ? "won"
            : game.playBtn.sprite.interactive ? "ready" : "spinning" """,
        {
            "ready": "The reels are at rest.",
            "spinning": "The reels are spinning.",
            "won": 'A panel says "YOU WON!".',
        },
        _move_slot,
        shots_a_visit=30,
        pace=2,
    ),
    "bird": Subject(
        "clumsy-bird",
        """!window.me?.state ? null
            : me.state.isCurrent(me.state.MENU) ? "title"
            : me.state.isCurrent(me.state.GAME_OVER) ? "game over"
            : !me.state.isCurrent(me.state.PLAY) ? null
            : me.state.current().getReady.alpha > 0 ? "get ready" : "playing" """,
        {
            "title": 'It says "Clumsy Bird" and "PRESS SPACE".',
            "get ready": 'It says "Get Ready".',
            "playing": "The bird flies between pipes.",
            "game over": 'It says "Game Over" and "Higher Step".',
        },
        _move_bird,
        shots_a_visit=60,
    ),
    "tetris": Subject(
        "javascript-tetris",
        'typeof dx == "undefined" ? null : playing ? "playing" : "waiting"',
        {"waiting": "The board is empty.", "playing": "A piece is falling."},
        _move_tetris,
        shots_a_visit=20,
        pace=0.7,
    ),
}


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None: ...


@contextmanager
def served(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def play(browser: Browser, url: str, subject: Subject, seconds: float) -> tuple[list[Shot], int]:
    """The shots of one play-through, and how many were dropped because the state changed."""
    shots: list[Shot] = []
    dropped, streak, last, chance = 0, 0, "", random.Random()
    started = time.monotonic()

    def unfinished() -> bool:
        missing = len(shots) < _FEWEST_SHOTS or subject.prose.keys() - {s.label for s in shots}
        return time.monotonic() - started < seconds * subject.pace * (_OVERTIME if missing else 1)

    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        game = Game(page)
        while unfinished():
            page.goto(url)
            page.wait_for_function(subject.label)
            game.wait(300)  # the variables are set before the first drawing
            for _ in range(subject.shots_a_visit):
                if not unfinished():
                    break
                earlier = game.look()
                game.wait(_EARLIER_MS)
                before, frame = page.evaluate(subject.label), game.look()
                if (state := page.evaluate(subject.label)) != before:
                    dropped += 1
                    continue
                shots.append(Shot(state, frame, earlier))
                streak, last = streak + 1 if state == last else 1, state
                subject.move(game, state, streak, chance)
    return shots, dropped
