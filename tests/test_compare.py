"""`play compare`: its statistics, and the gate on real builds."""

import json
import random
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from games import choosing, coins, page
from providers import KEY_VARIABLE, FakeProvider
from scipy import stats
from studies import nightloop, nightloop_json, write

from loop.players.compare import PlayerComparison, difference_of
from loop.players.results import GameResult, Series
from loop.players.trace import Tick, Trace

NOISE = [30, 5, 80, 41, 12, 66]


def series(builds, ticks=2, **notes):
    def game(build, seed, score):
        trace = Trace(game="g", url=build, player="p", seed=seed, finished=True, notes=notes)
        trace.ticks = [Tick(state={}, score=score, ms=0)] * ticks
        return GameResult.of(trace, Path("trace"), Path(f"{build}-{seed}"))

    return Series(
        "p", [game(b, *each) for b, scores in builds.items() for each in enumerate(scores)]
    )


def plus(*gaps):
    return [score + gap for score, gap in zip(NOISE, gaps, strict=True)]


def test_the_interval_is_students_on_the_pairs():
    better = plus(3, 1, 4, 1, 5, 2)
    comparison = PlayerComparison(series({"a": NOISE}), series({"a": better}))
    expected = stats.ttest_rel(better, NOISE).confidence_interval()
    assert comparison.difference.interval == pytest.approx(tuple(expected))
    assert comparison.shortfall == ""


@pytest.mark.parametrize(
    ("facts", "why"),
    [
        ({"ticks": 1, "stuck": True}, "stuck on its first move"),
        ({"decisions": 0, "substitutions": 2}, "the baseline made every"),
    ],
)
def test_a_candidate_that_never_really_played_does_not_clear(facts, why):
    games = [replace(game, **facts) for game in series({"a": plus(3, 1, 4, 1, 5, 2)}).games]
    assert why in PlayerComparison(series({"a": NOISE}), Series("p", games)).shortfall


def test_equal_players_rarely_clear():
    luck = random.Random(1)
    gaps = ([luck.expovariate(1) - luck.expovariate(1) for _ in range(21)] for _ in range(1000))
    assert 10 <= sum(difference_of(each).interval[0] > 0 for each in gaps) <= 40


def test_like_builds_are_no_new_evidence():
    better = plus(9, -6, 8, -2, 7, 1)
    one = PlayerComparison(series({"a": NOISE}), series({"a": better}))
    many = PlayerComparison(
        *(series(dict.fromkeys("abcdefgh", scores)) for scores in (NOISE, better))
    )
    assert many.difference == one.difference
    assert many.builds_won == 8 and "may be luck" in many.shortfall


@pytest.mark.parametrize(
    ("scores", "margin", "why"),
    [
        (NOISE, 0, "the difference is not above 0"),
        (NOISE, -1, ""),
        (plus(3, 2, 4, 3, 3, 4), 2, ""),
        (plus(3, 2, 4, 3, 3, 4), 3, "the interval includes 3, so its lead may be luck"),
    ],
)
def test_the_interval_must_clear_the_margin(scores, margin, why):
    assert PlayerComparison(series({"a": NOISE}), series({"a": scores}), margin).shortfall == why


def test_two_equal_gaps_prove_nothing():
    assert (
        "same difference"
        in PlayerComparison(series({"a": [1, 2]}), series({"a": [2, 3]})).shortfall
    )


def test_a_lost_build_fails_only_when_every_build_is_needed():
    floor = series({"a": NOISE, "b": NOISE})
    candidate = series({"a": plus(*[20] * 6), "b": plus(*[-1] * 6)})
    document = PlayerComparison(floor, candidate).as_json()
    assert (document["cleared"], document["builds_won"], document["worst"]) == (True, 1, "b-1")
    assert "1 of the 2" in PlayerComparison(floor, candidate, needs_every_build=True).shortfall


def test_a_game_that_never_starts_clears_no_margin():
    dead = series({"a": NOISE}, ticks=0)
    assert PlayerComparison(dead, dead, margin=-1).shortfall == "none of its games started"


def test_an_unfair_game_fails_whatever_the_lead():
    candidate = series({"a": plus(*[20] * 6)}, death="unseen")
    assert "unfair" in PlayerComparison(series({"a": NOISE}), candidate).shortfall


def test_compare_counts_a_stuck_build_and_fails_on_it(tmp_path):
    coins(tmp_path, "worth = 10 + Number(game.luck.toFixed(2))")
    write(tmp_path, {"frozen/index.html": page("take = () => (game.coins = 1)")})
    command = "play", "compare", ".", "--floor", "one", "--games", 2, "--every-build"
    result = nightloop_json(tmp_path, *command, "--build", ".", "--build", "frozen", status=1)
    floor, candidate = result["floor"], result["candidate"]
    assert candidate["scores"] == pytest.approx([2 * s for s in floor["scores"][:2]] + [1, 1])
    assert result["difference"] == pytest.approx(candidate["mean"] - floor["mean"])
    assert [build["won"] for build in result["builds"]] == [True, False]
    assert (candidate["stuck"], candidate["ticks"], result["usd"]) == (2, 10, 0)
    assert result["reason"] == "it did not win 1 of the 2 builds"
    assert Path(result["worst"]).is_file() and "build-2/candidate" in result["worst"]


@pytest.mark.slow
@pytest.mark.parametrize("game", ["snake", "2048", "blocks"])
def test_each_baseline_clears_random_and_not_the_reverse(tmp_path, game):
    command = "play", "compare", game, "--games", 6, "--ticks", 60 if game == "blocks" else 250
    said = nightloop(tmp_path, *command).stdout
    assert "Builds won: 1 of 1" in said and said.endswith("baseline clears the floor.\n")
    nightloop(tmp_path, *command, "--floor", "baseline", "--player", "random", status=1)


@pytest.mark.slow
def test_a_paused_comparison_gives_no_verdict_and_a_resume_plays_nothing_again(tmp_path):
    write(coins(tmp_path), {"mine.py": choosing("'two' if observation.score < 4 else 'three'")})
    command = "play", "compare", ".", "--floor", "one", "--player", "mine.py", "--games", 6
    paused = nightloop_json(tmp_path, *command, "--out", "out", status=1)
    assert (paused["cleared"], paused["candidate"]["scores"]) == (False, [])
    first = (tmp_path / "out/build-1/floor/seed-1.json").read_bytes()
    said = nightloop(tmp_path, *command, "--resume", "out", "--on-invalid", "baseline").stdout
    assert "The baseline made 6 of 18 moves" in said
    assert said.endswith("mine.py with the baseline clears the floor.\n")
    assert (tmp_path / "out/build-1/floor/seed-1.json").read_bytes() == first


@pytest.mark.slow
def test_a_build_that_is_down_is_found_before_any_game(tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        builds = "--build", ".", "--build", f"http://127.0.0.1:{held.getsockname()[1]}/"
        ran = nightloop(coins(tmp_path), "play", "compare", ".", *builds, status=3)
    assert "does not answer" in ran.stderr and not (tmp_path / "nightloop-play").exists()


@pytest.mark.slow
def test_two_providers_each_get_their_own_key_and_their_own_cost(tmp_path, monkeypatch):
    def saying(choice):
        shares = {"one": 0, "two": 0, choice: 1}
        return lambda _: json.dumps({"choice": choice, "probabilities": shares, "confidence": 1})

    with (
        FakeProvider("anthropic", saying("one")) as floor,
        FakeProvider("jev", saying("two")) as jev,
    ):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", floor.base_url)
        monkeypatch.setenv(KEY_VARIABLE["anthropic"], "dummy-floor-key")
        monkeypatch.setenv("PLAYER_KEY", "dummy-candidate-key")
        players = "--floor", "anthropic", "--player", "jev", "--games", 6, "--ledger", "spend"
        flags = "--base-url", jev.base_url, "--api-key-env", "PLAYER_KEY"
        result = nightloop_json(coins(tmp_path), "play", "compare", ".", *players, *flags)
    assert {seen.headers["authorization"] for seen in floor.requests} == {"Bearer dummy-floor-key"}
    assert {seen.headers["authorization"] for seen in jev.requests} == {
        "Bearer dummy-candidate-key"
    }
    costs = result["floor"]["usd"], result["candidate"]["usd"]
    assert costs[0] > costs[1] > 0 and result["usd"] == pytest.approx(sum(costs))
