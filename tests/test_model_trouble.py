"""A vision model that is slow, refuses or is cut off costs time, and is never the test's fault."""

import io
import json
from contextlib import contextmanager
from types import SimpleNamespace

import hosted
import pytest
from PIL import Image
from providers import CutOff, FakeProvider, Refusal, in_turn
from services import Slow
from staging import Staging, staging_study
from studies import game_test
from test_model_coder import backend
from test_quotas import opened

from loop.browser.context import AnswerWait
from loop.kit.vision.prompt import parse_prompt
from loop.models import Ledger, ModelVision
from loop.models.doubts import collecting_doubts
from loop.models.trial import trial_picture
from loop.records import Mutant, PlantedFault, Request
from loop.run.wiring import open_ready_task
from loop.study.program import load_study
from loop.study.settings import Backend
from loop.system.listener import Listener

PROMPT = "## spinning\nRed.\n## result\nGreen.\n## ready\nBlue.\n"
PRESS = "game.press(0.5, 0.5)"
MUTANT = Mutant("input/dead-1", "input", "the first input is lost", "dead")


def by_colour(seen):
    corner = Image.open(io.BytesIO(seen.images[-1])).getpixel((5, 5))
    return json.dumps({"state": ("spinning", "result", "ready")[corner.index(max(corner))]})


def wait_for(state, ms=0):
    return f"vision.wait_for({state!r}, timeout_ms={ms})"


@contextmanager
def flashing(folder, query, **browser):
    """Gives a function that makes one attempt, with Gemini as vision."""
    with (
        Staging() as site,
        FakeProvider("gemini", by_colour) as gemini,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("GOOGLE_API_KEY", "dummy")
        study = load_study(staging_study(folder, f"{site.url}/flash.html?{query}", browser=browser))
        vision, ledger = Backend(**backend("gemini", gemini)), Ledger(folder / "ledger", None)
        with open_ready_task(study, folder, [], vision, ledger, 1, Listener()) as ready:

            def attempt(respond, *lines, prompt=PROMPT, fault=None):
                gemini.respond = respond
                files = {"test_game.py": game_test(*lines), "vision-prompt.md": prompt}
                files = {path: text.encode() for path, text in files.items()}
                return ready.task.attempt(Request(files, 1, fault))

            yield attempt


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    with flashing(tmp_path_factory.mktemp("study"), "spin=2000&result=2500") as attempt:
        yield attempt


def first_slow(seconds):
    respond = in_turn(Slow(by_colour, seconds), by_colour)
    return lambda seen: respond(seen)(seen)


@pytest.mark.parametrize("waits", [["result"], ["spinning", "result"]])
def test_a_result_that_comes_and_goes_during_one_answer_is_seen(attempt, waits):
    lines = [wait_for(state, 4500 if state == waits[0] else 0) for state in waits]
    outcome = attempt(first_slow(5), PRESS, *lines, prompt=f"{waits}\n{PROMPT}")
    assert (outcome.status, outcome.error) == ("pass", "")


@pytest.mark.parametrize("between", ["game.wait(600)", PRESS])
def test_what_was_seen_before_a_pause_or_an_input_meets_no_later_wait(
    attempt, between, monkeypatch
):
    monkeypatch.setattr("loop.models.vision._LATE_SECONDS", 60)
    lines = PRESS, wait_for("spinning"), between, wait_for("result")
    outcome = attempt(first_slow(5), *lines, prompt=f"{between}\n{PROMPT}")
    assert "waited 0 ms for result" in outcome.error


@pytest.mark.parametrize(
    ("trouble", "words"),
    [(Refusal(), "refused (SAFETY)"), (CutOff('{"sta'), "was cut off (MAX_TOKENS)")],
)
def test_a_spoiled_answer_voids_a_failure_and_is_not_cached(attempt, trouble, words):
    lines, prompt = (wait_for("ready"), PRESS, "game.wait(200)"), f"{words}\n{PROMPT}"
    outcome = attempt(lambda seen: trouble, *lines, prompt=prompt)
    assert outcome.status == "void" and words in outcome.error
    assert attempt(by_colour, *lines, prompt=prompt).status == "pass"


def test_a_late_answer_voids_a_failure_but_not_a_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("loop.models.vision._LATE_SECONDS", 0.5)
    in_time = PRESS, "vision.state()", "assert vision.state() == 'spinning'"
    with flashing(tmp_path, "spin=3000&result=60000", vision_cache=False) as attempt:
        assert attempt(by_colour, *in_time, *["vision.state()"] * 10).status == "pass"
        late = attempt(first_slow(3.5), *in_time)
        assert late.status == "void" and "and usually takes" in late.error
        assert attempt(first_slow(1), PRESS, "vision.state()").status == "pass"
        assert attempt(by_colour, PRESS, wait_for("result")).status == "fail"


def test_a_delay_that_keeps_coming_is_no_longer_late(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0, delay=1)

    def respond(seen):
        clock.now += clock.delay
        return '{"state": "ready"}'

    monkeypatch.setattr("loop.models.vision.time", SimpleNamespace(monotonic=lambda: clock.now))
    with FakeProvider("gemini", respond) as server, collecting_doubts() as doubts:
        vision, prompt = ModelVision(opened("gemini", server, tmp_path)), parse_prompt(PROMPT)
        for clock.delay in [1] * 12 + [10] * 8:
            vision.state(trial_picture(), prompt)
    assert len(doubts) == 3


def test_a_refusal_neither_confirms_a_pass_nor_catches_a_mutant(attempt):
    lines, prompt = (PRESS, wait_for("spinning")), f"Planted\n{PROMPT}"
    for fault in PlantedFault(1), PlantedFault(0, MUTANT, 1):
        assert attempt(lambda seen: Refusal(), *lines, prompt=prompt, fault=fault).status == "void"
        assert attempt(by_colour, *lines, fault=fault).status == "fail"


def test_a_refusal_is_not_the_judges_no(tmp_path):
    with flashing(tmp_path, "spin=9000", judge={"sees": "red"}) as attempt:
        assert attempt(lambda seen: Refusal(), PRESS).status == "void"
        assert attempt(lambda seen: '{"answer": "no"}', PRESS).status == "fail"


@pytest.mark.parametrize("seconds", [4, 30, 170])
def test_an_attempt_gets_as_many_answers_however_slow_they_are_and_no_more(seconds):
    waiting, answers = AnswerWait(), 0
    while answers * seconds <= waiting.extended(60):
        waiting.add(seconds)
        answers += 1
    assert answers == 76


def test_a_night_is_certified_through_quotas_slow_answers_and_an_outage(tmp_path, site):
    url, browser = f"{site.url}/flash.html?spin=300&result=60000", {"vision_cache": False}
    study = staging_study(tmp_path, url, browser=browser, attempts=2, goal={"pass_rate": 0.3})
    test = game_test(wait_for("ready", 1000), PRESS, wait_for("result", 1000))
    edit = {"test_game.py": test, "vision-prompt.md": PROMPT}
    conditions = hosted.Conditions(speed=40, a_day=22, latency=0.1, down_after=3, minutes=3.5)
    night = hosted.run_night(study, [edit], by_colour, conditions, workers=2)
    assert (night.summary.certified, night.summary.kept, night.failures()) == (True, 1, {})
    assert night.voids() and night.refused["429 for the day"] and night.refused["Gemini's 503"]
