"""The games of attempts.py, each with a test that wins on it."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from loop.records import Files
from loop.run.wiring import ReadyTask, open_checkout
from loop.study.program import load_study
from loop.system.listener import Listener

PRACTICE_OPENING = """
def test_spin(page, game, vision, secrets):
    page.get_by_label("Username").fill(secrets["username"])
    page.get_by_label("Password").fill(secrets["password"])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Reject optional").click()
    page.get_by_role("link", name="Reef Riches").click()
    vision.wait_for("intro")
    game.press(0.5, 0.5)
    game.press(0.5, 0.81)
    vision.wait_for("ready")
"""
_PRACTICE_ROUND = """\
    game.press(0.905, 0.52)
    if vision.wait_for("result", "bonus") == "bonus":
        game.press(0.46, 0.53)
        vision.wait_for("result")
"""
PRACTICE_PROMPT = """
## intro
It says "CONTINUE".
## ready
It says "PRESS TO SPIN".
## bonus
It says "PICK A FISH".
## result
It says "YOU WON" or "NO WIN THIS TIME".
"""
_SLOT_TEST = """
def test_spin(page, game, vision, secrets):
    reels = (0.08, 0.05, 0.8, 0.95)
    vision.wait_for("fresh")
    game.press(0.91, 0.5)
    game.wait_for_motion(reels)
    game.wait_for_stillness(reels)
    vision.wait_for("played")
"""
_SLOT_PROMPT = """
## fresh
It says "100".
## played
It says "95" or "105" or "YOU WON".
"""
_PYTHON = shlex.quote(sys.executable)


def practice_browser(*flags: str) -> dict[str, object]:
    return {
        "url": "http://127.0.0.1:{port}/?seed={seed}",
        "serve": f"{_PYTHON} -m loop sandbox --port {{port}} {shlex.join(flags)}",
        "secrets": {
            "username": "${GAME_USER:-player}",
            "password": "${GAME_PASSWORD:-practice-only}",
        },
        "judge": {"response": "**/api/settle"},
    }


def write_practice(folder: Path, renderer: str) -> Path:
    test = PRACTICE_OPENING + _PRACTICE_ROUND
    return write_study(folder, practice_browser("--renderer", renderer), test, PRACTICE_PROMPT)


def write_slot(folder: Path, built: Path) -> Path:
    """`built` holds a build of asiryk/slot-game."""
    served = shlex.quote(str(built.resolve()))
    browser = {
        "url": "http://127.0.0.1:{port}/",
        "serve": f"{_PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d {served}",
        "allow_hosts": ["127.0.0.1"],
        "judge": {"js": "game.scoreboard.money != 100"},
    }
    return write_study(folder, browser, _SLOT_TEST, _SLOT_PROMPT)


def write_study(folder: Path, browser: Mapping[str, object], test: str, prompt: str) -> Path:
    edit = ["test_spin.py", "vision-prompt.md"]
    settings = {"edit": edit, "vision": "local", "browser": {**browser, "clock": "virtual"}}
    folder.mkdir(parents=True)
    (folder / "program.md").write_text(f"---\n{yaml.safe_dump(settings)}---\n")
    for name, text in zip(edit, (test, prompt), strict=True):
        (folder / name).write_text(text.lstrip())
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


@contextmanager
def rigged(folder: Path, workers: int | None = None) -> Iterator[tuple[ReadyTask, Files]]:
    with open_checkout(load_study(folder), False, workers, Listener()) as opened:
        yield opened
