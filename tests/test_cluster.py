"""Attempts on a real Dask scheduler, with worker processes in folders of their own."""

import json
import shutil
from pathlib import Path

import psutil
import pytest
from clusters import dask_cluster
from providers import Complete, FakeProvider
from staging import PLAY
from studies import (
    PAGES,
    PYTHON,
    alive,
    command_line,
    game_test,
    git,
    make_study,
    nightloop,
    nightloop_json,
    page_study,
    start_nightloop,
    wait_until,
)
from test_model_coder import backend

from loop.errors import LimitReached
from loop.models import Ledger
from loop.notebook.reading import read_run
from loop.preflight.scaffold import write_demo
from loop.records import Request
from loop.study.program import load_study
from loop.tasks.cluster import worker
from loop.tasks.cluster.allocation import SpendGrants, WorkerSlots
from loop.tasks.cluster.bundle import StudyBundle


@pytest.fixture
def dask(tmp_path_factory):
    # Not under tmp_path, whose long name would not fit in the path of Chromium's socket.
    with dask_cluster(tmp_path_factory.mktemp("d")) as dask:
        yield dask


def offspring(process, word):
    children = alive(psutil.Process(process.pid).children(recursive=True))
    return children if any(word in command_line(child) for child in children) else []


def night_with_a_loss(study, dask, *flags):
    """Kills the first worker in the middle of an attempt."""
    with start_nightloop(study, "run", "--cluster", dask.address, "--json", *flags) as run:
        started = wait_until(lambda: offspring(dask.processes[1], "--type=renderer"), 300)
        dask.processes[1].kill()
        summary = json.loads(run.communicate()[0])
    wait_until(lambda: not alive(started) and not offspring(dask.processes[2], "--port"))
    history = read_run(load_study(study)).history
    assert any("was lost" in o.error for o in history.played if o.status == "void")
    return summary, history


@pytest.mark.slow
def test_a_game_is_certified_though_a_worker_is_killed_and_spend_is_counted(
    tmp_path, dask, monkeypatch
):
    dask.add_workers(2, ANTHROPIC_API_KEY="of-the-worker")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "of-the-driver")
    monkeypatch.setenv("WORD", "from the driver")
    shutil.copytree(PAGES, tmp_path / "site")
    serve = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d site # --port"
    lines = 'assert len(secrets["word"]) == 15', "vision.state()", PLAY
    test = game_test(*lines, 'page.get_by_text("Done").wait_for(timeout=500)')
    with FakeProvider("anthropic", lambda seen: Complete('{"state": "a"}')) as server:
        browser = {"serve": serve, "secrets": {"word": "${WORD}"}}
        settings = {"vision": backend("anthropic", server), "goal": {"pass_rate": 0.1}}
        page_study(tmp_path, test, "## a\n", browser, attempts=2, coder="command:true", **settings)
        summary, _ = night_with_a_loss(tmp_path, dask, "--experiments", 0)
    assert summary["certified"]
    assert 0.1 < summary["usd"] < 0.2  # all that the lost attempt was allowed, and the real calls
    assert "of-the-worker" in str([seen.headers for seen in server.requests])


def test_a_metrics_pairs_stay_on_one_worker_and_a_stop_leaves_nothing(tmp_path, dask, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    dask.add_workers(2, threads=2, nanny=True)
    measure = "echo METRIC n=$(($(cat n) * 100 + NIGHTLOOP_SEED % 7)); echo METRIC at=${WORKER#w}"
    measure += '; [ -z "$PYTHONHASHSEED" ]'
    command = {"setup": "cp n.txt n", "run": measure, "metric": "n", "direction": "higher"}
    settings = {"edit": "n.txt", "command": command, "goal": {"value": 200}}
    study = make_study(tmp_path, settings, {"n.txt": "1"})
    flags = "--cluster", dask.address, "--coder", "command:echo 2 >n.txt"
    assert nightloop_json(study, "run", *flags, "--experiments", 1)["certified"]
    baseline, kept = read_run(load_study(study)).history.records
    assert {outcome.metrics["at"] for outcome in baseline.outcomes} == {1, 2}
    places = {outcome.seed: outcome.metrics["at"] for outcome in kept.outcomes}
    assert len(kept.rivals) > 5 and all(places[o.seed] == o.metrics["at"] for o in kept.rivals)
    assert not list(dask.folder.rglob(".git")) and git(study, "status", "--porcelain") == ""

    make_study(
        other := tmp_path / "other", {"edit": "a", "command": {"run": "sleep 99"}}, {"a": ""}
    )
    with start_nightloop(other, "run", *flags) as run:
        sleepers = wait_until(lambda: offspring(dask.processes[1], "sleep 99"))
        run.terminate()
        assert "interrupted" in run.communicate(timeout=30)[0]
    wait_until(lambda: not any("sleep" in command_line(p) for p in alive(sleepers)), 10)


def test_a_worker_ends_an_attempt_whose_driver_is_silent_and_calls_it_void(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "LEASE_SECONDS", 1)
    run = f"pwd >{tmp_path}/where; sleep 99"
    study = load_study(make_study(tmp_path, {"edit": "a", "command": {"run": run}}, {"a": ""}))
    bundle = StudyBundle.of(study, tmp_path, ["a"], study.settings.vision)
    reply = worker.attempt(bundle.token, bundle, Request({"a": b""}, 1), None)
    assert reply.outcome.status == "void"
    assert not Path((tmp_path / "where").read_text().strip()).exists()


@pytest.mark.slow
def test_a_worker_that_lacks_something_is_left_out(tmp_path, dask):
    dask.add_workers(2)
    (dask.folder / "w2/tools").mkdir()
    files = {"a": "", ".gitignore": "tools", "tools/x": ""}
    make_study(tmp_path, {"edit": "a", "command": {"run": "true", "link": "tools"}}, files)
    flags = "--cluster", dask.address, "--coder", "command:true", "--experiments", 0
    assert "It gets no more attempts" in nightloop(tmp_path, "run", *flags).stdout
    assert nightloop_json(tmp_path, "log")[0]["passes"] == 10


def test_the_second_of_a_pair_follows_the_first_though_another_worker_is_free():
    slots = WorkerSlots(timed=True)
    slots.update({"a": 4, "b": 4})
    with slots.taking(1), slots.taking(2) as first:
        pass
    with slots.taking(2) as second:
        assert (first, second, slots.count) == ("b", "b", 2)


def test_an_attempt_gets_an_allowance_that_the_limit_covers(tmp_path):
    ledger = Ledger(tmp_path / "ledger", 0.35)
    grants = SpendGrants(ledger, "m")
    grants.settle(grants.grant(), None)
    grants.settle(grants.grant(), 0.08, ran_short=True)
    last = grants.grant()
    assert (last.usd, ledger.spent) == pytest.approx((0.17, 0.35))
    with pytest.raises(LimitReached):
        grants.settle(last, 0.16, ran_short=True)


def test_a_bad_address_is_named(tmp_path):
    study = make_study(tmp_path, {"edit": "a", "command": {"run": "true"}}, {"a": ""})
    assert "such as tcp://" in nightloop(study, "run", "--cluster", "here", status=2).stderr


@pytest.mark.slow
def test_the_demo_ends_certified_though_a_worker_is_killed(tmp_path, dask):
    dask.add_workers(1)
    dask.add_workers(1, threads=3)
    summary, _ = night_with_a_loss(write_demo(tmp_path / "demo", None), dask)
    assert summary["certified"]
