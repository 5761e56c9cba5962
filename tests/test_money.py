"""What a test can see of a game's money, and what the harness checks beside it."""

import pytest
from money import MONEY, rounds_test
from studies import slow_after

from loop.records import Request

SUMS = "assert vision.number(BALANCE) == balance - vision.number(BET) + vision.number(WIN)"
OWN_SUMS = {"before": ["balance = vision.number(BALANCE)"], "after": [SUMS]}


@pytest.fixture
def playing(tmp_path, slot, ready_task_of):
    def start(via="json", query="", **browser):
        study = slot.study(tmp_path / f"{via}-{query}", "", via, query, browser)
        task, prompt = ready_task_of(study).task, (study / "vision-prompt.md").read_bytes()

        def play(test, seed=1):
            files = {"test_game.py": test.encode(), "vision-prompt.md": prompt}
            return task.attempt(Request(files, seed, fast=True))

        return play

    return start


@pytest.mark.parametrize("via", ["json", "form", "socket"])
def test_a_test_holds_the_screen_to_the_servers_replies(playing, via):
    where = "'**/live'" if via == "socket" else "'**/service'"
    after = [
        f"paid = replies.last({where}, sent='collect')",
        "assert vision.number(BALANCE) == paid['balance']",
        f"assert len(replies.all({where}, sent='spin')) == _ + 1",
        "assert paid['win'] == 0, f\"won {paid['win']}\"",
    ]
    during = [f"assert 'symbols' in replies.wait_for({where})"]
    outcome = playing(via, rounds=2)(rounds_test(2, during=during, after=after))
    assert outcome.error.startswith("AssertionError: won 20"), outcome


def test_the_judge_needs_every_round_and_sees_an_error_inside_a_200(playing, slot):
    play = playing(rounds=2, max_inputs=1)
    assert play(rounds_test(2)).status == "pass"
    once = play(rounds_test(1))
    assert (once.stage, once.error) == (
        "judge met in 1 of 2 rounds",
        "the test returned after 1 of 2 rounds",
    )
    slot.bug = "refuses"  # and the page says "NO LUCK" all the same
    assert "with a body that matches /balance/" in play(rounds_test(1)).error


def test_a_dead_second_round_fails_a_test_that_takes_the_old_result_for_it(playing):
    outcome = playing(query="bug=dead-second", rounds=2)(rounds_test(2))
    assert "before the judge was met in round 2 of 2" in outcome.error


@pytest.mark.parametrize(
    ("settings", "status"),
    slow_after(
        2,
        [
            ({"errors": "fail"}, "fail"),
            ({"errors": "fail", "ignore_errors": ["no hist"]}, "pass"),
            ({}, "pass"),
        ],
    ),
)
def test_an_exception_fails_the_attempt_only_when_asked_to(playing, settings, status):
    outcome = playing(query="bug=throw", **settings)(rounds_test(1))
    assert (outcome.status, "no history" in outcome.error) == (status, status == "fail")


def test_a_breach_is_the_games_bug_even_where_the_test_fails_on_it_too(playing, slot):
    play = playing(rounds=2, **MONEY)
    healthy = play(rounds_test(2, **OWN_SUMS))
    assert (healthy.status, healthy.breaches) == ("pass", ())
    assert [reading["balance"] for reading in healthy.readings] == ["500", "495", "510"]

    slot.bug = "unpaid"
    for test, is_excused in ((rounds_test(2), False), (rounds_test(2, **OWN_SUMS), True)):
        outcome = play(test)
        assert (outcome.status, outcome.is_excused) == ("pass", is_excused)
        (breach,) = outcome.breaches
        assert breach.startswith("after round 2") and breach.endswith("should be 510")
        assert len(outcome.evidence.shots) == 2
    assert play(rounds_test(2, after=["assert state == 'win'"])).status == "fail"  # in round 1


def test_a_win_meter_that_starts_blank_counts_as_zero_and_nan_never_does(playing):
    reads = ["assert vision.number(WIN, blank=0) == (20 if state == 'win' else 0)"]
    outcome = playing(query="blank", rounds=2, **MONEY)(rounds_test(2, after=reads))
    assert (outcome.status, outcome.breaches) == ("pass", ())
    assert [reading.get("win") for reading in outcome.readings] == [None, "0", "20"]
    (breach,) = playing(query="blank&bug=nan", **MONEY)(rounds_test(1)).breaches
    assert "the balance meter cannot be read" in breach and "NaN" in breach


def test_leaving_a_title_screen_is_no_round_for_a_judge_that_goes_by_the_picture(playing):
    play = playing(query="title", judge={"changes": [0.1, 0.17, 0.7, 0.72]}, **MONEY)
    enter = "    game.press(0.5, 0.5)\n    vision.wait_for('ready')\n"
    assert play(f"def test_game(game, vision):\n{enter}").error.startswith("no round began")
    outcome = play(rounds_test(1).replace("    vision.wait_for('ready')\n", enter))
    assert (outcome.status, outcome.path, outcome.breaches) == ("pass", 2, ())
