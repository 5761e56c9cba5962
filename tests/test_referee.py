import random
from itertools import count

import pytest

from loop.records import Certificate, History, Outcome, Record
from loop.referee.certificate import Target
from loop.referee.score import Score
from loop.referee.simple import SimpleReferee
from loop.settings import Command

PASS = 9


def outcomes(*rungs):
    return tuple(Outcome(n, "pass" if r == PASS else "fail", r) for n, r in enumerate(rungs))


def history(champion, *certificates):
    return History(
        (Record(number=0, verdict="baseline", summary="", outcomes=champion),), certificates
    )


def refused(*rungs):
    return Certificate(
        number=1, champion=0, goal=0.95, granted=False, reason="", outcomes=outcomes(*rungs)
    )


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
def test_passes_decide_and_the_ladder_breaks_ties(candidate, champion, keep, tied):
    decision = SimpleReferee(10).compare(Score(outcomes(*candidate)), Score(outcomes(*champion)))
    assert (decision.keep, decision.tied) == (keep, tied)


@pytest.mark.parametrize(("value", "keep"), [(9.0, True), (9.9, False), (11.0, False)])
def test_a_metric_must_gain_its_least_effect(value, keep):
    command = Command(run="x", metric="s", direction="lower", min_effect="2%")
    candidate, champion = (Score([Outcome(1, "pass", value=v)]) for v in (value, 10.0))
    assert SimpleReferee(1, command).compare(candidate, champion).keep is keep


def test_void_attempts_count_for_nothing():
    score = Score([Outcome(1, "pass"), Outcome(2, "void")])
    assert (score.passes, score.attempts) == (1, 1)


def test_the_streak_is_the_shortest_that_shows_the_goal():
    assert [Target(goal).streak for goal in (0.95, 0.9)] == [59, 29]
    assert Target(0.95).judge(list(outcomes(*[PASS] * 59)))[0]
    assert not Target(0.95).judge(list(outcomes(*[PASS] * 58)))[0]
    assert not Target(0.95).judge(list(outcomes(*[PASS] * 59, 0)))[0]


def test_a_version_under_the_goal_is_rarely_certified():
    chance = random.Random(1)
    tries = ([PASS if chance.random() < 0.94 else 0 for _ in range(59)] for _ in range(1000))
    assert 0 < sum(Target(0.95).judge(list(outcomes(*rungs)))[0] for rungs in tries) <= 50


def test_a_champion_gets_one_try_at_the_certificate():
    perfect = outcomes(*[PASS] * 10)
    assert Target(0.95).is_due(history(perfect))
    assert not Target(0.95).is_due(history(perfect, refused(*[PASS] * 50, 0)))


def test_an_edit_that_mends_nothing_cannot_profit_from_a_refused_certificate():
    past = history(outcomes(*[PASS] * 10), refused(*[PASS] * 20, 0))

    def unmended(seeds):
        return [Outcome(seed, "fail" if seed == 20 else "pass") for seed in seeds]

    def mended(seeds):
        return [Outcome(seed, "pass") for seed in seeds]

    assert not SimpleReferee(10).decide(past, unmended, count(100)).keep
    assert SimpleReferee(10).decide(past, mended, count(100)).keep
