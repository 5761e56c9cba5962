"""The certificate never says more than was shown, however often it is tried."""

import random
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from nights import Proposer, Site, Version, World, make_loop, run_night
from studies import git, make_study, nightloop, nightloop_json, write

from loop.errors import EnvironmentFailure
from loop.records import Certificate, Outcome, Record
from loop.referee.certificate import Claim, GoalTarget
from loop.referee.history import History
from loop.referee.odds import hits_needed, interval, shows
from loop.referee.score import Score
from loop.tasks.browser.control import DeadInputControl

GOAL = {"pass_rate": 0.95}
STEADY = (0, 1, 0, 0)  # every proposal has no effect


def chance_of_ever_showing(bound, risk, attempts):
    """Exactly, for a version whose rate is the bound itself, looking after every attempt."""
    going, shown = {0: 1.0}, 0
    for done in range(1, attempts + 1):
        after = defaultdict(float)
        for misses, chance in going.items():
            after[misses] += chance * bound
            after[misses + 1] += chance * (1 - bound)
        going = {
            m: c for m, c in after.items() if c > 1e-9 and not shows((done - m, m), bound, risk)
        }
        shown += sum(c for m, c in after.items() if shows((done - m, m), bound, risk))
    return shown


@pytest.mark.parametrize("bound", [0.5, 0.95])
def test_looking_after_every_attempt_stays_within_the_risk(bound):
    assert 0.01 < chance_of_ever_showing(bound, 0.025, 300) <= 0.025


def test_the_interval_holds_its_rate_and_agrees_with_the_test():
    chance, outside = random.Random(1), 0
    for _ in range(300):
        rate, size = chance.uniform(0.05, 0.99), chance.randrange(1, 200)
        hits = sum(chance.random() < rate for _ in range(size))
        tally = hits, size - hits
        low, high = interval(tally, 0.025)
        assert low <= hits / size <= high
        outside += not low <= rate <= high
        needed = hits_needed(tally, 0.9, 0.025)
        assert (needed == 0) == (low >= 0.9)
        assert shows((hits + needed, size - hits), 0.9, 0.025)
        assert not needed or not shows((hits + needed - 1, size - hits), 0.9, 0.025)
    assert outside <= 15


def test_all_the_champions_of_a_night_share_one_risk():
    records, certificates, risk = (), (), 0
    for number in range(40):
        records += (Record(number=number, verdict="keep", summary=""),)
        risk += 0.95 ** Claim(GoalTarget(0.95), History(records, certificates)).needed
        failed = (Outcome(number, "fail"),)
        refused = {"goal": 0.95, "granted": False, "reason": "", "outcomes": failed}
        certificates += (Certificate(number=number + 1, champion=number, **refused),)
    assert risk <= 0.05


def nights(rate, times, **limits):
    world = World(0, STEADY, start=rate)
    return [run_night(world, n, goal=GOAL, limits=limits) for n in range(times)]


def test_a_rare_failure_does_not_cost_a_good_version_its_certificate():
    assert sum(night.claimed for night in nights(0.985, 30, experiments=0)) >= 27


def test_a_version_just_under_the_goal_is_seldom_certified():
    assert sum(night.claimed for night in nights(0.945, 40, experiments=3)) <= 2


@pytest.mark.parametrize(("rate", "held"), [(1, GoalTarget(0.95).streak), (0, 5)])
def test_budget_is_kept_back_for_a_champion_that_may_be_certified(rate, held):
    loop = make_loop(Site(World(0), 1), Version(rate), 1, goal=GOAL, limits={"attempts": 110})
    loop.ensure_baseline("")
    proposer = Proposer(World(0, STEADY), 1)
    while not loop.limit_reached():
        loop.experiment(proposer.propose(loop.context), "")
    assert 0 <= 110 - held - loop.night.notebook.history.attempts < 8


def test_a_certificate_that_is_cut_short_forgets_nothing():
    class Shaky(Site):
        def attempt(self, request):
            if self.attempts == 70:
                self.attempts += 1
                raise EnvironmentFailure("the site went down")
            self.attempts += 1
            return Outcome(request.seed, "fail" if self.attempts == 65 else "pass")

    loop = make_loop(Shaky(World(0), 1), Version(1), 1, goal=GOAL)
    loop.ensure_baseline("")
    with suppress(EnvironmentFailure):
        loop.certifier.certify_if_due()
    assert loop.certifier.certify_if_due()
    first, second = loop.night.notebook.history.certificates
    assert (first.granted, first.reason[:5], "the site went down" in first.reason) == (
        *(False, "59/60", True),
    )
    passes, attempts = map(int, re.match(r"(\d+)/(\d+)", second.reason).groups())
    assert (attempts - passes, passes > GoalTarget(0.95).streak) == (1, True)


def test_a_tight_budget_says_what_was_shown_and_more_budget_goes_on_from_there(tmp_path):
    settings = {"edit": "x", "command": {"run": "true"}, "goal": GOAL, "limits": {"attempts": 40}}
    study, run = make_study(tmp_path, settings, {}), ("run", "--coder", "command:false")
    summary = nightloop_json(study, *run, status=1)
    assert [summary[key] for key in ("stop_reason", "certified", "attempts")] == [
        "attempts",
        False,
        40,
    ]
    stored = " ".join(git(study, "log", "-1", "nightloop/s").split())
    assert "30/30 fresh attempts show at least 86% (interval 86." in stored
    assert "only shows a true pass rate of at least 86%," in nightloop(study, "log").stdout
    program = study / "program.md"
    program.write_text(program.read_text().replace("40", "400"))
    assert nightloop_json(study, *run)["attempts"] == 10 + GoalTarget(0.95).streak
    assert nightloop_json(study, "log")[0]["certificate"]["interval"] == [0.95, 1]


def test_the_search_goes_on_when_time_was_kept_back_in_vain():
    class Slow(Site):
        def attempt(self, request):
            return replace(super().attempt(request), seconds=45)

    world = World(0, STEADY, start=0.85)
    for night in range(20):
        limits = {"hours": 1, "experiments": 2}
        loop = make_loop(Slow(world, night), Version(0.85), night, goal=GOAL, limits=limits)
        assert loop.run(Proposer(world, night)).limit == "experiments"


def test_the_last_try_gets_the_last_chance(tmp_path):
    run = f"cat fix && echo >>{tmp_path}/count && [ $(wc -l <{tmp_path}/count) != 20 ]"
    settings = {"edit": "fix", "command": {"run": run}, "goal": {"pass_rate": 0.9}}
    study = make_study(tmp_path / "study", settings, {})
    write(Path(nightloop_json(study, "brief")["folder"]), {"fix": "yes"})
    assert nightloop_json(study, "try", "-m", "Fix it", "--experiments", 1)["certified"]
    assert "certificate refused" in git(study, "log", "nightloop/s")


def test_a_baseline_that_had_no_room_for_the_control_is_measured_again():
    class Controlled(Site):
        confirmation = DeadInputControl()

        def attempt(self, request):
            if request.dead_from:
                return Outcome(request.seed, "fail", dead_from=1, ending="failed")
            return Outcome(request.seed, "pass", 1, path=1)

    site = Controlled(World(0), 1)
    tight, roomy = (make_loop(site, Version(1), 1, limits={"attempts": n}) for n in (2, 99))
    tight.ensure_baseline("")
    roomy.night.notebook.history = tight.night.notebook.history
    roomy.ensure_baseline("")
    assert [Score(record.outcomes).passes for record in roomy.night.notebook.history.records] == [
        0,
        10,
    ]
