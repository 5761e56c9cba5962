"""Numbers on screen, the bodies of replies, and arithmetic over meters."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import page_study

from loop.coders.explorer.checks import number_checks
from loop.errors import BadInput
from loop.kit.invariants import MeterInvariant
from loop.kit.numbers import BlankMeter, parse_number
from loop.kit.replies import decode
from loop.kit.vision.ocr import Line
from loop.records import SeenRound
from loop.study.program import load_study
from loop.tasks.browser.relations import FoundMeter, find_meters, find_money
from loop.tasks.browser.survey import changing_numbers


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("BALANCE\n1,000", "1000"),
        ("CREDIT €1.234,50", "1234.50"),
        ("$1,234.50", "1234.50"),
        ("12 345,6 kr", "12345.6"),
        ("CHF 1'000.05", "1000.05"),
        ("₹1,23,456", "123456"),
        ("0,50 €", "0.5"),
        ("0.125", "0.125"),
        ("-$5", "-5"),
        ("money: $95", "95"),
    ],
)
def test_a_number_is_read_with_its_label_currency_and_marks(text, value):
    assert parse_number(text) == Decimal(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.000", "thousands or decimals"),
        ("BET 5 WIN 20", "2 numbers"),
        ("1.2K", "rounded"),
        ("1O0", "numbers"),
        ("10O", "may be a digit"),
        ("1,2,3", "not a number"),
        ("BALANCE NaN", "no number"),
    ],
)
def test_a_number_that_would_be_a_guess_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        parse_number(text)
    assert not isinstance(refusal.value, BlankMeter)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,"]), st.sampled_from(["$", "", "€ "])
)
def test_any_amount_in_cents_reads_back_under_either_decimal_mark(cents, marks, sign):
    amount = Decimal(cents).scaleb(-2)
    assert parse_number(sign + f"{amount:,}".translate(str.maketrans(",.", marks))) == amount


def test_the_decimal_mark_settles_what_is_ambiguous():
    assert [parse_number("1.000", mark) for mark in ",."] == [1000, 1]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"win": 0.1}', {"win": Decimal("0.1")}),
        ("balance=9.50&id=007&na=s", {"balance": Decimal("9.5"), "id": "007", "na": "s"}),
        ('42["result",{"win":2}]', ["result", {"win": 2}]),
        ('42/slot,7["result"]', ["result"]),
        ("<win>2</win>", "<win>2</win>"),
    ],
)
def test_a_reply_is_decoded_whatever_its_transport(text, value):
    assert decode(text) == value


def test_a_breach_gives_the_numbers_and_what_the_meter_should_show():
    sums = MeterInvariant("balance == before.balance \u2013 bet + win", ["balance", "bet", "win"])
    before, now = {"balance": Decimal("0.3")}, {"bet": Decimal("0.1"), "win": Decimal(0)}
    assert sums.breach(before, now | {"balance": Decimal("0.2")}) is None
    words = sums.breach(before, now | {"balance": Decimal("0.1")})
    assert "balance is 0.1, before.balance is 0.3" in words
    assert words.endswith("so balance should be 0.2")


@pytest.mark.parametrize(
    ("invariant", "cause"),
    [
        ("balance = 1", "Write == for equals"),
        ("balanse > 0", 'Did you mean "balance"'),
        ("balance + 1", "compares nothing"),
        ("__import__('os').getpid() > 0", "is not allowed"),
        ("balance ** 99 > 0", "is not allowed"),
    ],
)
def test_an_invariant_that_is_no_arithmetic_is_refused_with_its_line(tmp_path, invariant, cause):
    browser = {"meters": {"balance": [0, 0, 1, 1]}, "invariants": [invariant]}
    with pytest.raises(BadInput, match=r"program.md:\d+") as refusal:
        load_study(page_study(tmp_path, "", browser=browser))
    assert cause in str(refusal.value)


def meter(name, *values):
    numbers = tuple(map(Decimal, values))
    return FoundMeter(name, (0, 0, 1, 1), numbers[:-1], numbers[1:])


@pytest.mark.parametrize(
    ("balances", "wins", "paid"),
    [
        ((100, 95, 110, 105), (0, 0, 20, 0), "win"),
        ((100, 95, 100, 95), (0, 0, 5, 5), "2 * (win - before.win)"),
        ((100, 95, 90, 85), (0, 0, 0, 0), None),  # no round shows how a win is paid
        ((100, 95, 117, 112), (0, 0, 20, 0), None),
    ],
)
def test_the_rule_among_meters_is_found_from_their_values_alone(balances, wins, paid):
    meters = meter("c", *wins), meter("lines", 9, 9, 9, 9), meter("a", *balances)
    money = find_money([*meters, meter("b", 5, 5, 5, 5)])
    assert (money and money.invariant) == (paid and f"balance == before.balance - bet + {paid}")


def test_of_two_rules_that_usually_hold_the_one_that_holds_more_often_is_found():
    balance, total = meter("a", 100, 95, 90, 85, 90, 85), meter("c", 0, 0, 0, 0, 10, 10)
    money = find_money([balance, meter("b", *[5] * 6), total], share=0.7)
    assert money.invariant.endswith("+ (win - before.win)")


def test_only_a_meter_that_starts_blank_may_go_blank():
    shown = {"win": ["", "", "", "20"], "broken": ["7", "", "", "7"]}
    regions = {name: (index / 2, 0, index / 2 + 0.1, 1) for index, name in enumerate(shown)}
    names = {region: name for name, region in regions.items()}
    rounds = [SeenRound(1, bytes([n]), (), bytes([n + 1])) for n in (0, 2)]

    def read_number(frame, region):
        return parse_number(shown[names[region]][frame[0]])

    (found,) = find_meters(rounds, lambda frame: [], read_number, None, regions)
    assert (found.name, found.after, found.goes_blank) == ("win", (0, 20), True)


def test_a_clock_and_a_frame_rate_are_no_numbers_of_the_game():
    rounds = [SeenRound(1, bytes([n]), (), bytes([n + 1])) for n in (0, 2)]

    def read(frame):
        texts = f"12:00:0{frame[0]}", f"FPS: {frame[0]}", f"Credit: {frame[0]}"
        return [Line(text, (0.4, n / 4, 0.6, n / 4 + 0.1)) for n, text in enumerate(texts)]

    [(_, top, _, _)] = changing_numbers(rounds, read, None)
    assert top == pytest.approx(0.5, abs=0.02)


def test_a_draft_lets_a_falling_number_rise_and_leaves_doubtful_digits_alone():
    meters = meter("credit", 30, 20, 10), meter("number", 10, 1, 1), meter("won", 0, 5, 5)
    checks = number_checks([SeenRound(1, b"", (), b"")] * 2, meters, None)
    assert [line for check in checks for line in check.after] == [
        "assert vision.number(CREDIT) != old_credit",
        "assert vision.number(WON) >= 0",
    ]


def test_a_meter_that_the_study_names_is_not_found_again_under_its_label():
    rounds, named = [SeenRound(1, b"before", (), b"after")], {"balance": (0.2, 0.9, 0.4, 1)}
    lines = [Line("BALANCE 500", (0.25, 0.92, 0.35, 0.97))]
    found = find_meters(rounds, lambda frame: lines, lambda frame, region: 500, None, named)
    assert [meter.name for meter in found] == ["balance"]
