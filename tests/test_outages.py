"""A site or a model that is down costs time, and no verdict."""

import json
import re
import signal
import threading

import psutil
import pytest
from providers import FakeProvider, HttpError, in_turn
from staging import PLAY, attempt, staging_study
from studies import (
    command_line,
    game_test,
    nightloop,
    nightloop_json,
    number_study,
    page_study,
    scripted_coder,
    start_nightloop,
    values,
    verdicts,
    wait_until,
)
from test_model_coder import answer, backend

from loop.engine.budget import Allowance
from loop.engine.scheduler import Backoff
from loop.errors import Outage
from loop.referee.comparison import PlannedAttempt


@pytest.mark.slow
def test_a_run_waits_for_the_site_and_the_coder_never_hears_of_it(tmp_path, site):
    study = staging_study(tmp_path / "s", f"{site.url}/game.html", limits={"outage": 2})
    wait = f"touch {tmp_path}/asked; until [ -e {tmp_path}/down ]; do sleep 0.1; done"
    edit = f"echo '    {PLAY}; assert 1 == 2' >>test_game.py; echo Press the button"
    night = "run", "--coder", scripted_coder(tmp_path / "c", f"{wait}; {edit}", ":"), "--json"
    with start_nightloop(study, *night) as run:
        wait_until((tmp_path / "asked").exists)
        site.faults["*"] = 503
        (tmp_path / "down").touch()
        summary = json.loads(run.communicate()[0])
    assert (run.returncode, summary["stop_reason"], summary["attempts"]) == (3, "environment", 2)

    program = study / "program.md"
    program.write_text(program.read_text().replace("outage: 2", "outage: 60"))
    site.faults = {"/round.json": 503}  # the first page is back, and the game's server is not
    with start_nightloop(study, *night, "--experiments", 3) as run:
        wait_until(lambda: site.requests.count("/round.json") == 2)
        site.faults = {}
    assert verdicts(study) == ["baseline", "void", "keep", "invalid"]
    brief = (tmp_path / "c/brief-2").read_text()
    assert ("no fault of the edit" in brief, bool(re.search(r"answer\w+ 503", brief))) == (
        True,
        False,
    )


def test_only_a_part_of_the_site_that_has_worked_can_be_down(tmp_path, site, ready_task_of):
    ready = ready_task_of(staging_study(tmp_path, f"{site.url}/game.html"))
    visit = f"page.goto('{site.url}/hall.html')"
    site.faults["/hall.html"] = 503
    assert attempt(ready, visit).status == "fail"
    site.faults.clear()
    assert attempt(ready, visit).status == "fail"
    site.faults["/hall.html"] = 503
    assert attempt(ready, visit).error.endswith("/hall.html answered 503")
    site.faults = {"/round.json": 500}  # a bug, not an outage
    assert attempt(ready, PLAY).status == "fail"


@pytest.mark.slow
def test_a_server_or_worker_that_dies_is_started_again_unless_the_test_kills_it(
    tmp_path, ready_task_of
):
    ready = ready_task_of(page_study(tmp_path, game_test("pass")))

    def statuses(*lines):
        measurement = ready.measurement({"test_game.py": game_test(*lines).encode()})
        measurement.measure([PlannedAttempt(1)])
        return [outcome.status for outcome in measurement.outcomes]

    for victim in ("http.server", "loop.browser.worker"):
        children = psutil.Process().children(recursive=True)
        for child in (child for child in children if victim in command_line(child)):
            child.kill()
        assert statuses("pass") == ["void", "fail"]
    assert statuses("page.context.browser.close()") == ["void", "void", "fail"]


def test_the_pauses_grow_and_end_with_the_patience_or_the_night(monkeypatch):
    clock, pauses = [0.0], []
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monkeypatch.setattr("time.sleep", lambda s: (pauses.append(s), clock.append(clock.pop() + s)))
    for allowance, words in (
        (Allowance(patience=3600), "60 min, and gave up"),
        (Allowance(patience=3600, until=3660), "60 s, and limits.hours"),
    ):
        backoff = Backoff(lambda text: None)
        with pytest.raises(Outage, match=f"down. Waited {words}"):
            while True:
                backoff.wait(Outage("down"), allowance)
    assert (pauses[:4], max(pauses), clock) == ([0.5, 1, 2, 4], 300, [3660])


def test_a_coder_model_that_is_down_is_waited_for_and_one_out_of_credit_is_not(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    replies = *[HttpError(529)] * 3, answer(("n.txt", "", "5")), HttpError(402)
    with FakeProvider("anthropic", in_turn(*replies)) as server:
        number_study(tmp_path, coder=backend("anthropic", server, timeout=0.3))
        ran = nightloop(tmp_path, "run", status=3)
    assert ("after an outage" in ran.stdout, "out of credit" in ran.stderr) == (True, True)
    assert (values(tmp_path), len(server.requests)) == ([("baseline", 1), ("keep", 5)], 5)


def test_an_agent_whose_model_is_down_is_waited_for(tmp_path):
    turns = "echo 'API Error: 529 Overloaded'; exit 1", "exit 75", "echo 5 >n.txt"
    study, coder = number_study(tmp_path / "s"), scripted_coder(tmp_path / "c", *turns)
    assert nightloop_json(study, "run", "--coder", coder, "--experiments", 1)["kept"] == 1


@pytest.mark.slow
def test_vision_that_is_down_voids_and_neither_no_credit_nor_a_stop_waits(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    stuck = threading.Event()
    replies = in_turn(
        HttpError(503, retry_after=9000), HttpError(402), HttpError(529, retry_after=170)
    )

    def respond(seen):
        if (reply := replies(seen)).status == 529:
            stuck.set()
        return reply

    with FakeProvider("anthropic", respond) as server:
        test, vision = game_test("vision.state()"), backend("anthropic", server)
        page_study(tmp_path, test, "## a\n", vision=vision)
        ran = nightloop(tmp_path, "run", status=3)
        assert "void attempt: vision failed" in ran.stdout
        assert ("out of credit" in ran.stderr, len(server.requests)) == (True, 2)
        with start_nightloop(tmp_path, "run") as run:
            assert stuck.wait(60)
            run.send_signal(signal.SIGTERM)
            assert "interrupted" in run.communicate(timeout=60)[0]


def test_an_agents_own_failing_test_is_no_outage(tmp_path):
    said = "FAILED test_rate_limit.py: the credit balance did not change"
    nightloop(
        number_study(tmp_path), "run", "--coder", f"command:echo {said}; exit 1", "--experiments", 1
    )
    assert verdicts(tmp_path) == ["baseline", "invalid"]
