"""The practice slot with its true state in a corner of each frame, and a model that reads it there.

The stamp's shades are closer together than anything in Nightloop can tell apart.

    python benchmarks/stamped_site.py PORT
"""

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import sandbox
from loop.kit import pixels
from loop.kit.vision.ocr import Line, find_phrase
from loop.kit.vision.prompt import UNKNOWN, parse_prompt
from sandbox import web
from sandbox.layout import make_layout

_SCREENS = ("other", "intro", "ready", "spinning", "bonus", "win", "no_win")
_GREY, _STEP = 96, 8  # a bit in each of the three colours
_DRAWING = "screen.show(compose(game, art, config, now));"
_STAMP = f"""{{
  const name = game.screen === "result" ? (game.win ? "win" : "no_win") : game.screen;
  const number = Math.max(0, {json.dumps(_SCREENS)}.indexOf(name));
  const context = canvas.getContext("2d");
  context.fillStyle = `rgb(${{[0, 1, 2].map((bit) => {_GREY} + {_STEP} * (number >> bit & 1))}})`;
  context.fillRect(0, 0, 48, 48);
}}"""


def true_state(frame: bytes, prompt: str) -> str:
    """The prompt's name for the screen that the game says it drew."""
    shade = np.asarray(pixels.picture(frame))[16:32, 16:32].mean(axis=(0, 1))
    screen = _SCREENS[int((shade > _GREY + _STEP / 2) @ [1, 2, 4])]
    words = make_layout(0).game_words
    said = {
        "other": [],
        "intro": [words.tagline, words.start],
        "bonus": [words.bonus, "BONUS ROUND"],
    }.get(screen)
    lines = [Line(t, (0, 0, 1, 1)) for t in ([getattr(words, screen)] if said is None else said)]
    states = parse_prompt(prompt).states
    return next((s.name for s in states if any(find_phrase(p, lines) for p in s.phrases)), UNKNOWN)


class StandIn:
    """A `Vision` that is never wrong, and takes a second."""

    def __init__(self) -> None:
        self.calls: list[str] = []

    def state(self, frame: bytes, prompt: str, states: Sequence[str]) -> str:
        time.sleep(1)
        self.calls.append(answer := true_state(frame, prompt))
        return answer


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        script = Path(shutil.copytree(web.HERE / "static", Path(name, "static")), "main.js")
        assert _DRAWING in script.read_text()
        script.write_text(script.read_text().replace(_DRAWING, _DRAWING + _STAMP))
        own, web.HERE = web.HERE, Path(name)
        server = sandbox.make_server(int(sys.argv[1]))
        web.HERE = own
    server.serve_forever()


if __name__ == "__main__":
    main()
