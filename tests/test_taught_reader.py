"""The local reader answers in a model's place only where it has been shown to agree."""

from types import SimpleNamespace

import pytest
from providers import FakeProvider
from studies import game_test, nightloop, page_study
from test_model_coder import backend
from test_speed import OCR, screen

from loop.kit.vision.prompt import parse_prompt
from loop.models.doubts import report_doubt
from loop.tasks.browser.taught_reader import TaughtReader

QUOTED = parse_prompt('## won\n"YOU WON"\n## lost\n"TRY AGAIN"\n')
PROSE = parse_prompt("## won\nA prize is announced.\n## lost\nIt commiserates.\n")


class Model:
    name, says, calls, is_late = "a model", "won", 0, False

    def state(self, frame, prompt, earlier=None):
        self.calls += 1
        if self.is_late:
            report_doubt("it was late")
        return self.says


def won(amount, **look):
    return screen(f"YOU WON {amount}", size=30, **look)


@pytest.fixture
def taught():
    model = Model()
    return SimpleNamespace(model=model, state=TaughtReader(model, OCR).state)


@pytest.mark.parametrize(("prompt", "lessons"), [(QUOTED, 3), (PROSE, 8)])
def test_the_model_is_asked_until_a_screen_is_learnt_and_then_about_a_sample(
    taught, prompt, lessons
):
    assert {taught.state(won(10 + n % 3), prompt) for n in range(lessons + 5)} == {"won"}
    assert taught.model.calls == lessons
    assert {taught.state(won(10), prompt) for _ in range(300)} == {"won"}
    assert 3 <= taught.model.calls - lessons <= 20


@pytest.mark.parametrize(
    ("frame", "prompt"),
    [
        (won(10, dialog=(400, 100, 800, 400)), QUOTED),
        (screen("YOU WON   PLEASE VERIFY", size=30), QUOTED),
        (won(10), parse_prompt(QUOTED.text + "## big\nA large prize.\n")),
    ],
    ids=["a dialog with no words", "new words", "another prompt"],
)
def test_whatever_is_new_goes_to_the_model(taught, frame, prompt):
    for _ in range(6):
        taught.state(won(10), QUOTED)
    taught.model.says = "unknown"
    assert taught.state(frame, prompt) == "unknown"


def test_a_screen_that_the_two_disagree_on_or_that_was_answered_late_is_never_learnt(taught):
    taught.model.says = "lost"
    for _ in range(12):
        assert taught.state(won(10), QUOTED) == "lost"
    taught.model.is_late = True
    for _ in range(12):
        taught.state(screen("TRY AGAIN", size=30), QUOTED)
    assert taught.model.calls == 24


def test_the_log_says_who_answered_how_often(tmp_path):
    test = game_test('assert [vision.state() for _ in "123"] == ["b"]')
    browser = {"url": "http://127.0.0.1:{port}/timed.html"}
    with FakeProvider("anthropic", lambda seen: '{"state": "a"}') as server:
        vision = backend("anthropic", server) | {"headers": {"x-api-key": "dummy"}}
        page_study(tmp_path, test, "## a\n", browser, vision=vision)
        nightloop(tmp_path, "brief")
    said = "the model answered 1, the reader that it taught 0 and the cache 2."
    assert said in nightloop(tmp_path, "log").stdout
