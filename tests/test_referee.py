"""The referees, on made-up attempts. Every chance is seeded."""

import random
from itertools import count

import pytest
from nights import World, run_night

from loop.records import Certificate, Outcome, Record
from loop.referee.adaptive import AdaptiveReferee
from loop.referee.comparison import Comparison
from loop.referee.history import History
from loop.referee.score import Score, seed_stream
from loop.referee.simple import SimpleReferee
from loop.referee.trim import Trim
from loop.study.settings import Command, Settings

PASS = 9
SAME, SMALLER, WEAKER = Trim(), Trim(smaller=True), Trim(weakened="test_a.py:3", in_a_test=True)
METRIC = {"run": "x", "metric": "s", "direction": "lower"}
GOAL = {"pass_rate": 0.95}


def outcomes(*rungs):
    return tuple(Outcome(n, "pass" if r == PASS else "fail", r) for n, r in enumerate(rungs))


def history(champion, *certificates):
    baseline = Record(number=0, verdict="baseline", summary="", outcomes=tuple(champion))
    return History((baseline,), certificates)


def attempt(version, seed, role=""):
    """A version gives True for a pass, a rung, or the fields of a passing outcome."""
    result = version(seed)
    if isinstance(result, dict) or result is True:
        return Outcome(seed, "pass", PASS, role=role, **({} if result is True else result))
    return Outcome(seed, "fail", int(result), role=role)


class Scripted:
    def __init__(self, champion, candidate):
        self.champion, self.candidate, self.rivals, self.counted = champion, candidate, [], []

    def measure(self, planned):
        made = [
            attempt(self.champion if p.rival else self.candidate, p.seed, p.role) for p in planned
        ]
        for plan, outcome in zip(planned, made, strict=True):
            (self.rivals if plan.rival else self.counted).append(outcome)
        return made


def comparison(champion, candidate, number=0, width=1, was=None):
    seeds = seed_stream(number, "test")
    past = history(attempt(was or champion, next(seeds)) for _ in range(10))
    return Comparison(past, Scripted(champion, candidate), seeds, width)


def adaptive(**settings):
    return AdaptiveReferee(Settings(**{"edit": "x", "command": {"run": "x"}, **settings}))


def duels(champion, candidate, times=100, trim=SAME, width=1, **settings):
    tracks = [comparison(champion, candidate, number, width) for number in range(times)]
    return [(adaptive(**settings).decide(t, trim), t) for t in tracks]


def kept(*arguments, **options):
    return sum(decision.keep for decision, _ in duels(*arguments, **options))


def seeded(rate, start=0):
    return lambda seed: (seed / 2**31 - start) % 1 < rate


def flaky(rate):
    chance = random.Random(rate)
    return lambda seed: chance.random() < rate


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("version", [seeded, flaky])
def test_luck_is_seldom_kept_and_a_real_gain_nearly_always(version, width):
    same = version(0.5)
    assert kept(same, same, 200, width=width) <= 6
    assert kept(version(0.5), version(0.95), width=width) >= 95
    assert kept(version(0.5), version(0.3), width=width) <= 1
    assert kept(version(0.5), version(0), width=width) == 0


def test_seeds_are_replayed_only_where_they_reproduce():
    def replayed(version):
        return sum("Replayed" in d.reason for d, _ in duels(version(0.5), version(1)))

    assert (replayed(seeded) >= 95, replayed(flaky) <= 15) == (True, True)


def test_a_loser_is_dropped_after_a_few_attempts():
    assert max(len(t.candidate) for _, t in duels(flaky(0.8), flaky(0))) <= 11


@pytest.mark.parametrize("version", [seeded, flaky])
def test_nothing_is_kept_on_the_champions_old_record_alone(version):
    easier = version(0.95)
    tracks = [comparison(easier, easier, number, was=version(0.2)) for number in range(100)]
    assert sum(adaptive().decide(t, SAME).keep for t in tracks) <= 5


def test_an_edit_that_knows_the_failing_seeds_by_heart_is_seldom_kept():
    half, keeps = seeded(0.5), 0
    for number in range(100):
        known = {outcome.seed for outcome in comparison(half, half, number).history.champion_runs}
        cribbing = comparison(half, lambda seed, known=known: seed in known or half(seed), number)
        keeps += adaptive().decide(cribbing, SAME).keep
    assert keeps <= 15


def test_an_edit_that_fixes_some_seeds_and_breaks_more_is_not_kept():
    assert kept(seeded(0.7), seeded(0.5, start=0.5)) <= 2
    assert kept(seeded(0.85), seeded(0.8, start=0.2)) <= 5
    assert kept(seeded(0.3), seeded(0.9, start=0.1)) >= 90


def test_the_ladder_breaks_ties_and_never_outweighs_passes():
    most = seeded(0.7)
    assert kept(lambda seed: 2, lambda seed: 3) == 100
    assert kept(lambda seed: most(seed) or 2, lambda seed: most(seed) or 5) >= 90
    assert kept(lambda seed: most(seed) or 2, lambda seed: 8) == 0
    ((lower, _),), ((level, _),) = (duels(lambda s: 2, v, 1) for v in (lambda s: 1, lambda s: 2))
    assert [(d.keep, d.tied) for d in (lower, level)] == [(False, False), (False, True)]


def test_less_code_is_kept_only_when_it_is_shown_to_be_no_worse():
    assert kept(seeded(0.8), seeded(0.8), 20, trim=SMALLER) >= 18
    assert kept(seeded(0.8), seeded(0.8), 20) == 0
    assert kept(seeded(1), seeded(0.9), trim=SMALLER) <= 2
    assert kept(lambda seed: 2, lambda seed: 2, 20, trim=SMALLER) == 0


def test_a_shorter_attempt_is_kept_and_jitter_is_not():
    chance = random.Random(1)

    def taking(seconds, rate=1):
        return lambda seed: seeded(rate)(seed) and {"seconds": seconds * chance.uniform(0.8, 1.2)}

    assert kept(taking(8), taking(5), 30) == 30
    assert kept(taking(8), taking(8), 30) == 0
    assert kept(taking(8), taking(5), 30, trim=WEAKER) == 0
    assert kept(taking(8), taking(5, rate=0.85), 30) == 0


@pytest.mark.parametrize(
    ("was", "now"), [(flaky(0.95), flaky(0)), (lambda seed: 4, lambda seed: 1)]
)
def test_a_collapse_is_noticed_and_a_steady_champion_is_left_alone(was, now):
    def noticed(version):
        return sum(
            bool(adaptive().review(comparison(version, None, n, was=was))) for n in range(100)
        )

    assert (noticed(now) >= 95, noticed(was)) == (True, 0)


def test_a_metric_races_in_pairs_and_noise_is_seldom_kept():
    chance = random.Random(1)

    def around(value):
        return lambda seed: {"value": value * chance.gauss(1, 0.05)}

    assert kept(around(10), around(10), command=METRIC) <= 5
    assert kept(around(10), around(9), command=METRIC) >= 90
    assert kept(around(10), around(9), command=METRIC | {"min_effect": "20%"}) == 0
    for _, raced in duels(around(10), around(9), 5, command=METRIC):
        assert [o.seed for o in raced.candidate] == [o.seed for o in raced.rivals]


def test_mending_crashes_wins_at_an_equal_value():
    assert (
        kept(lambda s: seeded(0.7)(s) and {"value": 1}, lambda s: {"value": 1}, command=METRIC)
        >= 90
    )


@pytest.mark.parametrize(("cost", "least", "most"), [(0, 60, 100), (0.018, 0, 0)])
def test_less_code_may_not_cost_a_little_of_the_metric_each_time(cost, least, most):
    chance = random.Random(1)

    def around(value):
        return lambda seed: {"value": value * chance.gauss(1, 0.001)}

    assert least <= kept(around(1), around(1 + cost), trim=SMALLER, command=METRIC) <= most


def test_a_better_value_does_not_pay_for_failures():
    def failing(seed):
        return seeded(0.5)(seed) and {"value": seed % 7}

    assert kept(lambda seed: {"value": 10 + seed % 7}, failing, command=METRIC) <= 5


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("fixed", [0, 0.9])
def test_whole_nights_keep_the_invariants(fixed, workers):
    for number in range(8):
        budget = random.Random(number).choice([25, 90, 300, 900])
        settings = {"goal": GOAL, "limits": {"attempts": budget}}
        night, again = (run_night(World(fixed), number, workers, **settings) for _ in range(2))
        assert (night.kept, night.attempts) == (again.kept, again.attempts)
        past = night.history
        assert night.attempts == past.attempts <= budget
        assert all(child.rate for _, child in night.made if child.serial in night.kept)
        certifying = [o.seed for certificate in past.certificates for o in certificate.outcomes]
        assert len(set(certifying)) == len(certifying)
        for certificate in past.certificates:
            before = past.records[: certificate.champion + 1]
            chose = {o.seed for record in before for o in (*record.outcomes, *record.rivals)}
            assert not chose & {o.seed for o in certificate.outcomes}
        for record in (record for record in past.records[:-2] if record.verdict == "keep"):
            assert record.rivals
            assert {o.role for o in record.fair_outcomes} == {"afresh"}


@pytest.mark.parametrize(
    ("candidate", "champion", "keep", "tied"),
    [
        ([PASS] * 6 + [0] * 4, [PASS] * 5 + [5] * 5, True, False),
        ([5] * 10, [PASS] + [0] * 9, False, False),
        ([2] * 10, [0] * 10, True, False),
        ([0] * 10, [2] * 10, False, False),
        ([2] + [0] * 9, [0] * 10, False, True),
        ([PASS] * 10, [PASS] * 10, False, True),
    ],
    ids=["more passes", "fewer passes", "higher rung", "lower rung", "one stray rung", "equal"],
)
def test_simple_goes_by_passes_and_then_by_the_ladder(candidate, champion, keep, tied):
    decision = SimpleReferee(10).compare(
        Score(outcomes(*candidate)), Score(outcomes(*champion)), SAME
    )
    assert (decision.keep, decision.tied) == (keep, tied)


@pytest.mark.parametrize(("value", "keep"), [(9.0, True), (9.9, False), (11.0, False)])
def test_a_metric_must_gain_its_least_effect(value, keep):
    command = METRIC | {"min_effect": "2%"}
    candidate, champion = (Score([Outcome(1, "pass", value=v)]) for v in (value, 10.0))
    assert SimpleReferee(1, Command(**command)).compare(candidate, champion, SAME).keep is keep
    ((decision, raced),) = duels(
        lambda s: {"value": 10}, lambda s: {"value": value}, 1, command=command
    )
    assert decision.keep is keep
    assert len(raced.candidate + raced.rivals) <= 2 or keep


def test_void_attempts_count_for_nothing():
    score = Score([Outcome(1, "pass"), Outcome(2, "void")])
    assert (score.passes, score.attempts) == (1, 1)


def test_under_simple_an_edit_that_mends_nothing_cannot_profit_from_a_refused_certificate():
    broke = outcomes(*[PASS] * 20, 0)
    refused = Certificate(number=1, champion=0, goal=0.95, granted=False, reason="", outcomes=broke)
    past = history(outcomes(*[PASS] * 10), refused)

    def keeps(version):
        raced = Comparison(past, Scripted(version, version), count(100))
        return SimpleReferee(10).decide(raced, SAME).keep

    assert (keeps(lambda seed: seed != 20), keeps(lambda seed: True)) == (False, True)
