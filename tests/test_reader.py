import random

import pytest
from PIL import Image, ImageDraw, ImageFont

from loop.kit import pixels
from loop.kit.ocr import Line, Ocr, find_phrase
from loop.kit.prompt import parse_prompt
from loop.kit.reader import LocalReader

READER = LocalReader(Ocr())


def frame(*labels, lamp=None, seed=0, background="navy"):
    image = Image.new("RGB", (640, 360), background)
    draw, chance = ImageDraw.Draw(image), random.Random(seed)
    for column in range(4):
        colour = tuple(chance.choice((0, 255)) for _ in range(3))
        draw.rectangle((40 + 60 * column, 280, 90 + 60 * column, 340), colour)
    if lamp:
        draw.ellipse((480, 220, 600, 340), lamp)
    for row, (text, size) in enumerate(labels):
        draw.text((40, 30 + 80 * row), text, "white", ImageFont.load_default(size))
    return pixels.jpeg(image)


WORDS = parse_prompt("""
## ready
The bar says \u201cYour move\u201d, and not "PAUSED" or "OFFLINE".
## result
It says "WIN" or "NO LUCK".
## offer
A dialog titled "DAILY GIFT".
""")


@pytest.mark.parametrize(
    ("labels", "state"),
    [
        ([("YOUR MOVE!", 28)], "ready"),
        ([("WIN 250", 28)], "result"),
        ([("NO LUCK", 28)], "result"),
        ([("WINTER", 28)], "unknown"),
        ([("YOUR MOVE", 28), ("OFFLINE", 20)], "unknown"),
        ([("YOUR MOVE", 24), ("DAILY GIFT", 48)], "offer"),
        ([], "unknown"),
    ],
)
def test_quoted_phrases_name_the_state(labels, state):
    assert READER.state(frame(*labels), WORDS) == state


def test_a_label_that_changes_in_place_is_read_again():
    ocr = Ocr()
    texts = [ocr.text(frame((f"CREDIT {amount}", 28))) for amount in (1008, 1006, 1008)]
    assert [text[-4:] for text in texts] == ["1008", "1006", "1008"]


def test_look_alike_letters_and_lost_spaces_still_match():
    assert find_phrase("Game over", [Line("GAME0VER", (0, 0, 1, 1))])
    assert not find_phrase("You win", [Line("YOU WON", (0, 0, 1, 1))])


def test_linked_frames_name_states_that_have_no_words():
    examples = {f"{lamp}{n}": frame(lamp=lamp, seed=n) for lamp in ("lime", "red") for n in (1, 2)}
    prompt = parse_prompt("## go\n![](lime1) ![](lime2)\n## stop\n![](red1) ![](red2)", examples)
    fresh = [frame(lamp=lamp, seed=9) for lamp in ("lime", "red", "white")]
    fresh.append(frame(lamp="lime", seed=1, background="silver"))
    assert [READER.state(f, prompt) for f in fresh] == ["go", "stop", "unknown", "unknown"]
