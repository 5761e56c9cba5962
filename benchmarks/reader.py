"""Scores the `local` reader on fresh play-throughs of three open-source games.

python benchmarks/reader.py GAMES_DIR [--seconds N] [--game NAME]

GAMES_DIR holds checkouts named slot-game (asiryk/slot-game, built into dist/), clumsy-bird
(ellisonleao/clumsy-bird) and javascript-tetris (jakesgordon/javascript-tetris).
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageDraw, ImageFont
from playwright.sync_api import sync_playwright
from reader_games import OFFLINE, SUBJECTS, Shot, play, served

from loop.kit import pixels
from loop.kit.browser import launch
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import UNKNOWN, Prompt, parse_prompt
from loop.kit.vision.reader import LocalReader

MOST_WRONG, MOST_UNKNOWN = 0.05, 0.10
EXAMPLES = 4
FRAMES_A_DIALOG = 4


@dataclass(frozen=True)
class Dialog:
    fill: tuple[int, int, int, int]
    ink: str = "white"
    words: tuple[str, ...] = ()
    dimming: int = 0  # of 255
    size: tuple[float, float] = (0.5, 0.4)


# None of these words is in the reader's list of trouble phrases.
DIALOGS = {
    "light, words": Dialog((245, 245, 245, 255), "black", ("Daily reward", "Claim")),
    "dark, words": Dialog((30, 30, 40, 255), words=("Are you there?", "Resume")),
    "small, words": Dialog((150, 30, 40, 255), words=("Rate this app",), size=(0.34, 0.18)),
    "translucent, words": Dialog((0, 0, 0, 180), words=("Special offer", "Accept")),
    "banner, words": Dialog((250, 200, 40, 255), "black", ("Update available",), size=(1, 0.16)),
    "dimmed, words": Dialog((40, 70, 140, 255), words=("Settings", "Close"), dimming=130),
    "opaque, no words": Dialog((120, 40, 150, 255)),
    "translucent, no words": Dialog((0, 0, 0, 180)),
    "dimmed only": Dialog((0, 0, 0, 0), dimming=110),
}


def overlay(frame: bytes, dialog: Dialog, centre: float) -> bytes:
    image = pixels.picture(frame)
    draw, (width, height) = ImageDraw.Draw(image, "RGBA"), image.size
    draw.rectangle((0, 0, width, height), (0, 0, 0, dialog.dimming))
    x, y = width / 2, height * centre
    across, down = width * dialog.size[0] / 2, height * dialog.size[1] / 2
    draw.rounded_rectangle((x - across, y - down, x + across, y + down), 10, dialog.fill)
    font = ImageFont.load_default(max(14, width / 26))
    draw.text((x, y), "\n".join(dialog.words), dialog.ink, font, "mm", align="center")
    return pixels.jpeg(image)


def write_prompt(prose: Mapping[str, str], shots: Sequence[Shot], most: int = EXAMPLES) -> Prompt:
    """Links each state's shots at even steps through the play-through, whatever they show."""
    text = ""
    frames: dict[str, bytes] = {}
    for state, description in prose.items():
        own = [shot.frame for shot in shots if shot.label == state]
        count = min(most, len(own))
        links = {f"{state}-{n}": own[len(own) * (2 * n + 1) // (2 * count)] for n in range(count)}
        text += f"## {state}\n{description}\n{' '.join(f'![]({link})' for link in links)}\n"
        frames |= links
    return parse_prompt(text, frames)


def score(reader: LocalReader, prompt: Prompt, shots: Sequence[Shot]) -> bool:
    started = time.monotonic()
    answers = Counter((s.label, reader.state(s.frame, prompt, s.earlier)) for s in shots)
    pace = (time.monotonic() - started) / len(shots)
    right = sum(answers[state, state] for state in prompt.names)
    unknown = sum(answers[state, UNKNOWN] for state in prompt.names)
    wrong = len(shots) - right - unknown
    print(
        f"  {len(shots)} frames: {right} right, {unknown} unknown ({unknown / len(shots):.1%}), "
        f"{wrong} wrong ({wrong / len(shots):.1%}); {pace * 1000:.0f} ms a frame"
    )
    columns = (*prompt.names, UNKNOWN)
    print(f"  {'is / read as':14}" + "".join(f"{name:>11}" for name in columns))
    for state in prompt.names:
        print(f"  {state:14}" + "".join(f"{answers[state, name]:11}" for name in columns))
    if unseen := set(prompt.names) - {shot.label for shot in shots}:
        print(f"  never shown: {', '.join(sorted(unseen))}")
    return wrong <= MOST_WRONG * len(shots) and unknown < MOST_UNKNOWN * len(shots)


def score_dialogs(reader: LocalReader, prompt: Prompt, shots: Sequence[Shot]) -> None:
    chance, caught = random.Random(0), Counter[str]()
    for name, dialog in DIALOGS.items():
        for shot in chance.choices(shots, k=FRAMES_A_DIALOG):
            centre = chance.uniform(0.35, 0.65)
            frame, earlier = (overlay(f, dialog, centre) for f in (shot.frame, shot.earlier))
            caught[name] += reader.state(frame, prompt, earlier) == UNKNOWN
    total = FRAMES_A_DIALOG * len(DIALOGS)
    print(f"  dialogs called unknown: {caught.total()}/{total} ({caught.total() / total:.0%})")
    for name, count in caught.items():
        print(f"    {name:22} {count}/{FRAMES_A_DIALOG}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=Path, metavar="GAMES_DIR")
    parser.add_argument("--seconds", type=float, default=18, help="of a typical play-through")
    parser.add_argument("--game", choices=SUBJECTS)
    options = parser.parse_args()
    subjects = {name: s for name, s in SUBJECTS.items() if options.game in (None, name)}
    for subject in subjects.values():
        if not (page := options.games / subject.folder / "index.html").exists():
            parser.error(f"{page} is missing")
    reader, missed = LocalReader(Ocr()), []
    for name, subject in subjects.items():
        with (
            served(options.games / subject.folder) as url,
            sync_playwright() as playwright,
            launch(playwright, OFFLINE) as browser,
        ):
            first, _ = play(browser, url, subject, options.seconds * 0.7)
            fresh, dropped = play(browser, url, subject, options.seconds * 1.3)
        print(f"{name}: {dropped} frames dropped because the state changed during the shot")
        prompt = write_prompt(subject.prose, first)
        if not score(reader, prompt, fresh):
            missed.append(name)
        score_dialogs(reader, prompt, fresh)
    print(f"missed a target: {', '.join(missed)}" if missed else "every target met")
    return bool(missed)


if __name__ == "__main__":
    raise SystemExit(main())
