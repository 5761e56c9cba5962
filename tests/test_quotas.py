"""Rate limits, daily quotas and subscriptions' windows cost time, and nothing else."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from providers import KEY_VARIABLE, KINDS, FakeProvider, HttpError, in_turn
from services import Quota
from studies import log_rows, number_study, scripted_coder, verdicts
from test_model_coder import answer, backend
from test_models import HELLO

from loop import api
from loop.coders.agents import key_notice, seconds_to_reset, service_failure
from loop.engine.budget import Allowance
from loop.engine.scheduler import Backoff
from loop.errors import EnvironmentFailure, Outage, QuotaSpent
from loop.models import Ledger, open_model, quota
from loop.study.settings import Backend


def opened(kind, server, folder, say=print):
    settings, ledger = Backend(**backend(kind, server)), Ledger(folder / "ledger", None)
    return open_model(settings, "vision", ledger, {KEY_VARIABLE[kind]: "dummy"}, say)


@pytest.mark.parametrize(
    ("kind", "is_stated"), [*((kind, True) for kind in KINDS), ("gemini", False)]
)
def test_one_429_teaches_all_workers_the_rate(kind, is_stated, tmp_path, monkeypatch):
    limit, said = Quota(lambda seen: "hi", a_minute=10, minute=60, is_stated=is_stated), []
    with FakeProvider(kind, limit) as server, ThreadPoolExecutor(4) as workers:
        model = opened(kind, server, tmp_path, said.append)
        list(workers.map(model.ask, [HELLO] * 10))
        limit.start_a_minute_of(0.6)
        monkeypatch.setattr("loop.models.pace.MINUTE", 0.6 if is_stated else 60)
        model.ask(HELLO)
        assert sum("allows 10 requests a minute" in line for line in said) == 1
        if is_stated:
            list(workers.map(model.ask, [HELLO] * 30))
            # Unpaced, each of the four workers would meet one in each of three minutes.
            assert limit.refused["Minute"] <= 4
    is_free = sum("is on the free tier. Google may train" in line for line in said)
    assert is_free == is_stated


def test_a_spent_day_says_when_it_ends_whatever_short_wait_google_names(tmp_path, monkeypatch):
    monkeypatch.setattr(quota, "seconds_to_a_new_day", lambda: 7200)
    with FakeProvider("gemini", Quota(lambda seen: "hi", a_day=1, minute=0.1)) as server:
        model = opened("gemini", server, tmp_path)
        model.ask(HELLO)
        with pytest.raises(QuotaSpent, match=r"comes back at \d\d:\d\d .*in 2 h 0 min") as spent:
            model.ask(HELLO)
    assert (spent.value.wait, len(server.requests)) == (7200, 3)


def test_googles_day_ends_at_midnight_in_california():
    end = datetime.now().timestamp() + quota.seconds_to_a_new_day() + 1
    assert f"{datetime.fromtimestamp(end, ZoneInfo('America/Los_Angeles')):%H:%M}" == "00:00"


@pytest.mark.parametrize(
    ("hours", "unattended", "pauses"), [(8, True, [3600] * 5), (4, True, []), (8, False, [])]
)
def test_a_quota_outlasts_the_outage_limit_but_not_the_night(
    hours, unattended, pauses, monkeypatch
):
    slept = []
    monkeypatch.setattr("time.monotonic", lambda: math.fsum(slept))
    monkeypatch.setattr("time.sleep", slept.append)
    allowance = Allowance(patience=600, until=hours * 3600, waits_for_quota=unattended)
    backoff = Backoff(print)
    try:
        while left := 5 * 3600 - sum(slept):
            backoff.wait(quota.quota_spent("It", left, ""), allowance)
    except Outage as outage:
        assert "comes back at" in str(outage)
    assert slept == pauses
    backoff.wait(Outage("down"), allowance)  # for which there is still patience


def test_a_night_waits_for_a_coders_window_only_if_there_is_time(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setattr("loop.engine.scheduler._QUOTA_PAUSE", 0.1)
    spent, said = HttpError(429, retry_after=3 * 3600), []
    with FakeProvider("anthropic", in_turn(spent, spent, answer(("n.txt", "", "5")))) as server:
        study = number_study(tmp_path, coder=backend("anthropic", server), limits={"outage": 0})
        assert api.run(study, hours=2, say=said.append).stop_reason == "environment"
        assert "in 3 h 0 min" in said[-1] and "limits.hours has no time" in said[-1]
        assert api.run(study, hours=4, experiments=1).kept == 1
    assert verdicts(study) == ["baseline", "keep"]


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("You've hit your session limit · resets 8:30pm (Asia/Tokyo)", QuotaSpent),
        ("You've hit your usage limit. Upgrade, or try again at 4:15 AM.", QuotaSpent),
        ("You have exhausted your daily quota on this model.", QuotaSpent),
        ("API Error: Request rejected (429)", Outage),
        ("Unable to connect to API (ECONNRESET)", Outage),
        ("ERROR: Selected model is at capacity. Please try a different model.", Outage),
        ("ERROR: stream disconnected before completion: error sending request", Outage),
        ("ERROR: Quota exceeded. Check your plan and billing details.", EnvironmentFailure),
        ("Not logged in · Please run /login", EnvironmentFailure),
        ("The test hit its time limit", type(None)),
    ],
)
def test_an_agents_words_for_its_services_trouble_are_known(said, kind):
    assert type(service_failure(said, said)) is kind


@pytest.mark.parametrize(
    ("said", "minutes"),
    [
        ("resets 8:30pm (Asia/Tokyo)", 81),
        ("resets 3pm", 291),
        ("resets 2am (UTC)", 951),
        ("resets 10am", 1),
        ("resets Jan 2, 10am (UTC)", 4 * 1440 - 9),
        ("or try again at Dec 30th, 2026 10:10 AM.", 1441),
        ("or try again in 1 day 2 hours 11 minutes.", 1571),
        ("Your quota will reset after 3h19m60s.", 200),
        ("resets whenever I am", None),
    ],
)
def test_the_time_that_an_agent_names_is_read(said, minutes):
    seconds = seconds_to_reset(said, datetime(2026, 12, 29, 10, 10, tzinfo=ZoneInfo("UTC")))
    assert seconds == (minutes and 60 * minutes)


def test_an_agents_window_is_waited_for_and_its_narration_is_no_summary(tmp_path, monkeypatch):
    monkeypatch.setattr("loop.engine.scheduler._QUOTA_PAUSE", 0.1)
    spent = 'echo "You\'ve hit your session limit"; echo A warning >&2; exit 1'
    edit = "echo $CODEX_API_KEY >n.txt; echo I will look first.; echo '**Summary:** Raise it'"
    coder = {
        "provider": scripted_coder(tmp_path / "c", spent, edit),
        "api_key_env": "CODEX_API_KEY",
    }
    study = number_study(tmp_path / "s", coder=coder, limits={"outage": 0})
    (study / ".env").write_text("CODEX_API_KEY=5\n")
    api.run(study, experiments=1)
    _, row = log_rows(study)
    assert (row["verdict"], row["summary"], row["value"]) == ("keep", "Raise it", 5)


def test_who_pays_for_an_agent_is_said_where_it_may_surprise():
    claude, codex = {"ANTHROPIC_API_KEY": "k"}, {"CODEX_API_KEY": "k"}
    assert "not a subscription" in key_notice("/opt/bin/claude -p", claude, claude)
    assert "api_key_env: CODEX_API_KEY" in key_notice("codex exec", {}, codex)
    assert key_notice("env -u ANTHROPIC_API_KEY claude -p", claude, claude) is None
    assert key_notice("codex exec", codex, codex | claude) is None
