"""How many vision questions still reach the model, and is any other answer wrong?

    python benchmarks/model_calls.py [--attempts 40] [--layout 7]

The model is a stand-in that knows the game's true state. It exits 1 when a wrong state is accepted.
"""

import argparse
import sys
from collections import Counter

from model_calls_game import prompts, served
from playwright.sync_api import sync_playwright

from loop.kit.browser import launch
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import Prompt, parse_prompt
from loop.tasks.browser.taught_reader import TaughtReader
from loop.tasks.browser.vision_cache import VisionCache


class StandIn:
    name = "stand-in"

    def __init__(self, truth: dict[bytes, str]) -> None:
        self._truth, self.calls = truth, 0

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        self.calls += 1
        return self._truth[frame]

    def sees(self, frame: bytes, text: str) -> bool:
        raise NotImplementedError


def questions(layout: int, attempts: int) -> list[tuple[bytes, str]]:
    """Each frame that a test asked about, with its true state."""
    asked: list[tuple[bytes, str]] = []

    def answer(frame: bytes, state: str) -> str:
        asked.append((frame, state))
        return state

    with sync_playwright() as driver, launch(driver) as browser, served(browser, layout) as slot:
        for seed in range(1, attempts + 1):
            slot.attempt(seed, answer)
    return asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=40)
    parser.add_argument("--layout", type=int, default=7)
    given = parser.parse_args()
    asked, ocr, mistakes = questions(given.layout, given.attempts), Ocr(), 0
    for name, text in prompts(given.layout).items():
        for is_taught in (False, True):
            model, prompt = StandIn(dict(asked)), parse_prompt(text)
            vision = VisionCache(TaughtReader(model, ocr) if is_taught else model, ocr)
            said = [(state, vision.state(frame, prompt)) for frame, state in asked]
            wrong = Counter(f"{state} as {answer}" for state, answer in said if state != answer)
            way = "cache and reader" if is_taught else "cache alone"
            print(f"{name}, {way}: {model.calls} of {len(asked)} questions. Wrong: {dict(wrong)}")
            mistakes += wrong.total()
    sys.exit(bool(mistakes))


if __name__ == "__main__":
    main()
