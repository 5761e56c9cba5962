"""`doctor` and the start of `run` ask each model a real question."""

import json
from contextlib import contextmanager

import pytest
from providers import Complete, FakeProvider, HttpError, Refusal, trial_answer
from services import Slow
from studies import game_test, nightloop, nightloop_json, number_study, page_study
from test_model_coder import answer, backend

from loop import api
from loop.preflight.model_checks import check_models
from loop.referee.history import History
from loop.study.program import load_study
from loop.system.listener import Listener


@pytest.fixture(autouse=True)
def keys(clean_environment, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")


def checked(study, trial=True):
    found = check_models(load_study(study), History(), Listener(), trial)
    return {finding.check: finding for finding in found}


@contextmanager
def browser_study(folder, codes=trial_answer, sees=trial_answer, **settings):
    with (
        FakeProvider("anthropic", codes, answers_trials=False) as claude,
        FakeProvider("gemini", sees, answers_trials=False) as gemini,
    ):
        coder, vision = backend("anthropic", claude), backend("gemini", gemini)
        page_study(folder, game_test("pass"), coder=coder, vision=vision, **settings)
        yield claude, gemini


def test_doctor_asks_each_model_with_a_picture_and_the_schema_and_gives_the_cost(tmp_path):
    def sees(seen):
        return Complete(trial_answer(seen), input=1200, output=500)

    with browser_study(tmp_path, sees=sees, limits={"experiments": 10}) as (claude, gemini):
        assert checked(tmp_path, trial=False).keys() == {"coder key", "vision key"}
        assert claude.requests == gemini.requests == []
        found = checked(tmp_path)
    [coding], [seeing] = claude.requests, gemini.requests
    assert len(coding.images) == len(seeing.images) == 1
    assert "edits" in coding.schema["properties"] and "state" in seeing.schema["properties"]
    assert [found[check].status for check in ("coder", "cost")] == ["ok", "ok"]
    assert "answered a trial question in" in found["vision"].detail
    assert "free tier" in found["vision key"].detail
    # At $1 a million: 100 questions of 2,000 tokens, and a coder's turn of 15,120.
    assert "about $0.22, and a night of 10 experiments about $2.15" in found["cost"].detail


@pytest.mark.parametrize(
    ("sees", "status", "words"),
    [
        (lambda seen: json.dumps({"state": "red"}), "warn", "called a green disc red"),
        (lambda seen: Refusal(), "warn", "refused (SAFETY)"),
        (Slow(trial_answer, 0.3), "warn", "choose a faster model"),
        (lambda seen: HttpError(429, code="PerDay-FreeTier"), "warn", "comes back at"),
        (lambda seen: HttpError(400, "API key not valid"), "fail", "GEMINI_API_KEY"),
    ],
)
def test_doctor_says_what_is_wrong_with_a_model(sees, status, words, tmp_path, monkeypatch):
    monkeypatch.setattr("loop.run.trials._SLOW_VISION", 0.2)
    with browser_study(tmp_path, sees=sees):
        found = checked(tmp_path)["vision"]
    assert found.status == status and words in found.detail + found.fix


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("grep -o green >colour.txt", "ok", "took a trial turn in"),
        ("echo I may not write", "warn", "did not make the edit. It said: I may not write"),
        ("echo Please run /login; exit 1", "fail", "Please run /login"),
        ("no-such-agent", "fail", "not found"),
    ],
)
def test_doctor_gives_an_agent_a_trial_turn(command, status, words, tmp_path):
    found = checked(number_study(tmp_path, coder=f"command:{command}"))["coder"]
    assert found.status == status and words in found.detail + found.fix


def test_a_run_meets_a_bad_key_before_its_baseline_unless_told_to_ask_nothing(tmp_path):
    with FakeProvider("anthropic", lambda seen: HttpError(401), answers_trials=False) as server:
        study = number_study(tmp_path, coder=backend("anthropic", server))
        summary = api.run(study)
        assert (summary.stop_reason, summary.attempts, len(server.requests)) == (
            "environment",
            0,
            1,
        )
        assert not server.requests[0].images  # a command study's coder is sent none
        assert nightloop_json(study, "run", "--no-trial", "--experiments", 0)["attempts"]
        nightloop(study, "doctor", "--no-trial")
    assert len(server.requests) == 1


def test_a_run_reports_and_pays_for_its_trial_and_a_finished_run_asks_none(tmp_path):
    said = []
    with FakeProvider("anthropic", lambda seen: answer(("n.txt", "", "5"))) as server:
        study = number_study(tmp_path, coder=backend("anthropic", server))
        assert api.run(study, experiments=1, say=said.append).usd == pytest.approx(2 * 120e-6)
        api.run(study, experiments=1)
    assert len(server.trials) == 1
    assert "coder: anthropic:m answered a trial question in" in said[1]
    assert "a night of 1 experiment about $0.02" in said[2]


def test_a_service_that_is_down_at_the_trial_does_not_stop_the_run(tmp_path):
    def respond(seen):
        is_trial = trial_answer(seen)
        return HttpError(529, retry_after=3000) if is_trial else answer(("n.txt", "", "5"))

    with FakeProvider("anthropic", respond, answers_trials=False) as server:
        study, said = number_study(tmp_path, coder=backend("anthropic", server)), []
        assert api.run(study, experiments=1, say=said.append).kept == 1
    assert "no answer to a trial question" in said[1]
