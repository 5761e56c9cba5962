"""Opt-in: a real model behind an OpenAI-compatible server. See docs/models.md."""

import io
import os

import pytest
from PIL import Image, ImageDraw, ImageFont
from studies import git, nightloop_json, number_study

from loop.kit.vision.prompt import parse_prompt
from loop.models import Ask, Ledger, Message, ModelVision, Picture, open_model
from loop.study.settings import Backend

BASE_URL = os.environ.get("NIGHTLOOP_TEST_BASE_URL")
MODEL = os.environ.get("NIGHTLOOP_TEST_MODEL")

pytestmark = pytest.mark.skipif(
    not (BASE_URL and MODEL), reason="set NIGHTLOOP_TEST_BASE_URL and NIGHTLOOP_TEST_MODEL"
)

PROMPT = parse_prompt("""Classify this screenshot of a slot game.
## ready
The bar says "PRESS TO SPIN".
## result
The bar says "YOU WIN".
## bonus
The bar says "PICK A FISH".
""")
BARS = {"ready": "PRESS TO SPIN", "result": "YOU WIN", "bonus": "PICK A FISH"}


def draw(bar, background="navy"):
    image = Image.new("RGB", (512, 320), background)
    pen = ImageDraw.Draw(image)
    for column, colour in enumerate(("red", "gold", "limegreen")):
        left = 46 + 150 * column
        pen.rectangle((left, 30, left + 120, 200), fill="white")
        pen.ellipse((left + 20, 75, left + 100, 155), fill=colour)
    pen.rectangle((0, 230, 512, 320), fill="black")
    pen.text((256, 275), bar, fill="white", font=ImageFont.load_default(48), anchor="mm")
    image.save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()


def real_model(tmp_path, max_tokens=40):
    backend = Backend(
        provider="openai", model=MODEL, base_url=BASE_URL, max_tokens=max_tokens, timeout=300
    )
    return open_model(backend, "vision", Ledger(tmp_path / "ledger.jsonl", 0.5), os.environ)


def test_picture_reaches_the_model(tmp_path):
    model = real_model(tmp_path)
    for bar in BARS.values():
        turn = Message("user", (Picture(draw(bar)), "What does the text say?"))
        assert bar in model.ask(Ask("", (turn,))).text.upper()


def test_states_are_named_better_than_by_a_constant_answer(tmp_path):
    vision = ModelVision(real_model(tmp_path))
    answers = [
        (name, vision.state(draw(bar, background), PROMPT))
        for background in ("navy", "darkgreen")
        for name, bar in BARS.items()
    ]
    right = sum(name == answer for name, answer in answers)
    print(f"\nstate: {right}/{len(answers)} right; (shown, answered): {answers}")
    assert right > len(answers) / len(BARS)


def test_sees_tells_a_win_from_its_absence(tmp_path):
    vision = ModelVision(real_model(tmp_path))
    answers = {name: vision.sees(draw(bar), 'the words "YOU WIN"') for name, bar in BARS.items()}
    print(f"\nsees: {answers}")
    assert answers == {"ready": False, "result": True, "bonus": False}


def test_reply_that_runs_out_of_tokens_is_cut_off(tmp_path):
    ask = Ask("", (Message("user", ("Write a long story about a fish.",)),))
    assert real_model(tmp_path, max_tokens=2).ask(ask).stop == "cut_off"


def test_a_real_coders_reply_lands_whole_or_not_at_all(tmp_path):
    coder = {"provider": "openai", "model": MODEL, "base_url": BASE_URL, "max_tokens": 100}
    study = number_study(tmp_path, coder=coder)
    assert nightloop_json(study, "run", "--experiments", 1)["stop_reason"] == "experiments"
    _, experiment = nightloop_json(study, "log")
    print(experiment["verdict"], experiment["reason"])
    changed = git(study, "diff", "--name-only", "main", "nightloop/s", "--", ":!experiments")
    assert changed == ("n.txt" if experiment["verdict"] == "keep" else "")
