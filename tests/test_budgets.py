"""Limits hold across kills, clones and workers."""

import shutil
import signal
from dataclasses import replace

import pytest
from nights import Proposer, Site, Version, World, make_loop, run_night
from providers import Complete, FakeProvider
from studies import git, make_study, nightloop, nightloop_json, number_study, scripted_coder
from test_model_coder import answer, backend

from loop.engine.usage import Usage
from loop.models import Ledger
from loop.referee.history import History

KILL = "kill -9 $(cat {}/.git/nightloop/s/pid)"


@pytest.mark.parametrize(("most", "experiments"), [(20, 1), (14, 0)])
def test_attempts_are_counted_across_workers_and_kills(tmp_path, most, experiments):
    study, count = tmp_path / "s", tmp_path / "count"
    run = f"echo >>{count}; [ $(wc -l <{count}) -ge 9 ] && mkdir {tmp_path}/once && "
    settings = {"edit": "x", "attempts": 6, "referee": "simple", "limits": {"attempts": most}}
    make_study(study, settings | {"command": {"run": run + KILL.format(study)}}, {})
    night = "run", "--coder", "command:date +%N >x", "--workers", 3
    nightloop(study, *night, status=-signal.SIGKILL)
    summary = nightloop_json(study, *night)
    assert (summary["stop_reason"], summary["experiments"]) == ("attempts", experiments)
    assert most - 5 <= len(count.read_text()) <= summary["attempts"] <= most


@pytest.mark.slow
def test_hours_count_a_killed_turn_and_cut_a_long_one_short(tmp_path):
    study = number_study(tmp_path / "s", limits={"hours": 100 / 3600})
    coder = scripted_coder(tmp_path / "c", f"sleep 3.2; {KILL.format(study)}", "sleep 300")
    nightloop(study, "run", "--coder", coder, status=-signal.SIGKILL)
    for seconds, turns in ((3, 1), (7, 2)):
        summary = nightloop_json(study, "run", "--coder", coder, "--hours", seconds / 3600)
        assert (summary["stop_reason"], summary["experiments"]) == ("hours", 0)
        assert len(list(tmp_path.glob("c/brief-*"))) == turns


def test_a_flawless_certificate_stops_with_the_hours_and_goes_on_later(tmp_path):
    settings = {"edit": "x", "attempts": 2, "goal": {"pass_rate": 0.9}, "coder": "command:true"}
    make_study(tmp_path, settings | {"command": {"run": "sleep 0.05"}}, {})
    short = nightloop_json(tmp_path, "run", "--hours", 1.5 / 3600, status=1)
    assert (short["stop_reason"], short["attempts"] < 2 + 30) == ("hours", True)
    assert nightloop_json(tmp_path, "run")["attempts"] == 2 + 41


@pytest.mark.slow
def test_dollars_hold_without_the_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    dear = Complete(answer(("n.txt", "", "0")), input=399_000, output=1000)
    with FakeProvider("anthropic", lambda seen: dear) as server:
        study = number_study(tmp_path, coder=backend("anthropic", server), limits={"usd": 0.81})
        nightloop(study, "run", "--experiments", 1, "--no-trial")
        shutil.rmtree(study / ".git/nightloop")
        summary = nightloop_json(study, "run", "--no-trial")
    assert (summary["stop_reason"], summary["usd"]) == ("usd", pytest.approx(0.8))
    assert len(server.requests) == 2


def test_the_disk_limit_first_drops_old_evidence_and_then_ends_the_run(tmp_path):
    command = {"run": "seq 500; seq 500 >&2; exit 1"}
    settings = {"edit": "x", "attempts": 3, "referee": "simple", "limits": {"disk": "60kB"}}
    make_study(tmp_path, settings | {"command": command}, {})
    summary = nightloop_json(tmp_path, "run", "--coder", "command:date +%N >x", "--experiments", 99)
    assert (summary["stop_reason"], summary["experiments"] > 10) == ("disk", True)
    evidence = list(tmp_path.glob(".git/nightloop/s/evidence/*"))
    assert sorted(file.stem for file in evidence) == ["0000", f"{summary['experiments']:04}"]
    listing = git(tmp_path, "ls-tree", "-r", "--format=%(objectsize)", "nightloop/s", "experiments")
    used = sum(map(int, listing.split())) + sum(file.stat().st_size for file in evidence)
    assert 55_000 < used < 62_000


def test_on_a_plateau_the_brief_asks_for_another_approach_before_the_run_ends(tmp_path):
    study = number_study(tmp_path / "s", limits={"plateau": 3})
    coder = scripted_coder(tmp_path / "c", *["echo 0 >n.txt"] * 3)
    assert nightloop_json(study, "run", "--coder", coder)["stop_reason"] == "plateau"
    briefs = [(tmp_path / f"c/brief-{n}").read_text() for n in (1, 2, 3)]
    assert ["different approach" in brief for brief in briefs] == [False, False, True]


def test_dollars_are_kept_back_for_a_certificate_that_needs_paid_vision(tmp_path):
    ledger = Ledger(tmp_path / "ledger", 1)

    class Paid(Site):
        def attempt(self, request):
            ledger.settle(ledger.reserve("vision", 0.01), 0.01)
            return super().attempt(request)

    settings = {"goal": {"pass_rate": 0.9}, "limits": {"usd": 1}}
    loop = make_loop(Paid(World(0), 1), Version(1), 1, **settings)
    loop.night.budget = replace(loop.night.budget, usage=Usage(ledger, History()))
    loop.ensure_baseline("")
    proposer = Proposer(World(0, (0, 0, 0, 1)), 1)
    while not (limit := loop.limit_reached()):
        loop.experiment(proposer.propose(loop.context), "")
    assert str(limit) == "limits.usd (1) is reached"
    assert loop.certify_if_due() and loop.night.notebook.history.experiment_count > 2


def test_totals_that_are_carried_on_are_those_of_a_notebook_that_is_read_anew():
    night = run_night(World(0.9), 1, goal={"pass_rate": 0.95}, limits={"attempts": 400})
    carried = History()
    for record in night.history.records:
        carried = carried.with_entry(record)
        for certificate in (c for c in night.history.certificates if c.after == record.number):
            carried = carried.with_entry(certificate)
        anew = History(carried.records, carried.certificates)
        for name in ("attempts", "champion", "champion_outcomes", "champion_runs"):
            assert getattr(carried, name) == getattr(anew, name)
