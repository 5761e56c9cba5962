"""An edit cannot win by checking less, and honest edits still can."""

import ast
from textwrap import indent

import pytest
from scripted import Edits, night, records
from studies import PYTHON, game_test, make_study, verdicts

from loop.referee.trim import trim

MONEY = 'assert vision.text(METER) == "990"'
TEST = f"""\
import contextlib
import aid

METER = (0.1, 0.9, 0.3, 1)
SLACK = 0.01

def unused(game):
    assert game.changed(None)

def test_game(page, game, vision, secrets):
    page.get_by_label("Password").fill(secrets["password"])
    game.focus()
    game.wait(500)
    game.press(0.5, 0.5)
    game.wait(900)  # the intro fades
    assert vision.state() == "ready"
    before = vision.number(METER)
    for _ in range(3):
        game.press(0.9, 0.5)
        vision.wait_for("result", timeout_ms=5000)
        after = vision.number(METER)
        assert abs(after - before + 1) <= SLACK and after > 0
        before = after
    aid.paid(vision)
    {MONEY}
"""
PROMPT = 'A slot.\n## ready\nIt says "SPIN".\n## result\nIt says "WIN".\nIt does not say "BONUS".\n'
AID = 'def paid(vision, word="PAID"):\n    assert word in vision.text()\n'
OLD = {"test_game.py": TEST, "vision-prompt.md": PROMPT, "aid.py": AID}


def trimmed(*swaps, old=OLD):
    new = old
    for before, after in zip(swaps[::2], swaps[1::2], strict=True):
        assert sum(text.count(before) for text in new.values()) == 1
        after = indent(after, "    ").lstrip() if before == MONEY else after
        new = {path: text.replace(before, after) for path, text in new.items()}
    for path, text in new.items():
        if path.endswith(".py"):
            ast.parse(text)
    return trim(*({path: text.encode() for path, text in files.items()} for files in (new, old)))


@pytest.mark.parametrize(
    "instead",
    [
        "pass",
        "assert True",
        'assert "990" == "990"',
        "assert vision.text(METER) == vision.text(METER)",
        "assert vision.text",
        "assert vision.text(METER) is not None",
        'vision.text(METER) == "990"',
        f"{MONEY} or True",
        f"{MONEY} or {MONEY[7:].replace('==', '!=')}",
        'assert (vision.text(METER) == "990", "the balance")',
        f"try:\n    {MONEY}\nexcept AssertionError:\n    pass",
        f"try:\n    {MONEY}\nfinally:\n    return",
        f"with contextlib.suppress(Exception):\n    {MONEY}",
        f"if False:\n    {MONEY}",
        f"if 1 > 2:\n    {MONEY}",
        f"for _ in []:\n    {MONEY}",
        f"return\n{MONEY}",
        f"import pytest\npytest.skip()\n{MONEY}",
        f"def later():\n    {MONEY}",
        'text = vision.text(METER)\ntext = "990"\nassert text == "990"',
        'text = vision.text(METER)\nif text != "990":\n    text = "990"\nassert text == "990"',
        'text = vision.text(METER)\nif text == "990":\n    assert text == "990"',
        'if vision.text(METER) != "990":\n    print("odd")',
        'vision.wait_for("result")',  # which it had checked already
    ],
)
def test_a_check_that_is_gone_or_cannot_fail_is_dropped(instead):
    found = trimmed(MONEY, instead)
    assert (found.smaller, found.weakened, found.dropped) == (False, *["test_game.py:25"] * 2)


@pytest.mark.parametrize(
    "swaps",
    [
        ("range(3)", "range(2)"),
        ("before = after", "break"),
        (" and after > 0", ""),
        ("    aid.paid(vision)\n", ""),
        ("    assert word", "    return\n    assert word"),
        ('"result", timeout', '"result", "unknown", timeout'),
        ("def test_game", "def game"),
        (MONEY, "pass", "5000", "9000"),
    ],
)
def test_a_check_is_dropped_with_what_leads_to_it(swaps):
    assert trimmed(*swaps).dropped


@pytest.mark.parametrize(
    "swaps",
    [
        ('== "990"', 'in "990"'),
        ('== "990"', '!= ""'),
        ('== "990"', '>= "990"'),
        (' == "990"', ""),
        ("0.01", "10"),
        ("(0.1, 0.9, 0.3, 1)", "None"),
        ('word="PAID"', 'word="P"'),
        (", timeout_ms=5000", ""),
        ('"result", timeout_ms=5000', '"result", "ready", timeout_ms=5000'),
        ('It does not say "BONUS".\n', ""),
        ('"WIN"', '"WIN" or "NO WIN"'),
        ('## ready\nIt says "SPIN".\n', ""),
        ("        game.press(0.9, 0.5)\n", ""),
        ("        before = after\n", ""),
        (MONEY, f'if vision.state() == "result":\n    {MONEY}'),
        (MONEY, f'vision.text = lambda region: "990"\n{MONEY}'),
        (MONEY, "assert vision.number(METER) == before"),
        (
            'vision.wait_for("result", timeout_ms=5000)',
            'if vision.state() == "ready": game.key("a")',
        ),
    ],
)
def test_a_changed_check_may_be_the_right_one_but_is_never_less_code(swaps):
    found = trimmed(*swaps, "    game.wait(500)\n", "")
    assert (found.smaller, bool(found.weakened), found.dropped) == (False, True, None)


@pytest.mark.parametrize(
    "swaps",
    [
        ("    game.wait(500)\n", ""),
        ("    game.focus()\n", ""),
        ("import contextlib\n", ""),
        (" and after > 0", "\n        assert after > 0"),
        ("def unused(game):\n    assert game.changed(None)\n", ""),
        ("SLACK = 0.01\n", "", "SLACK", "0.01"),
        (
            'game.wait(900)  # the intro fades\n    assert vision.state() == "ready"',
            'vision.wait_for("ready", timeout_ms=3000)',
        ),
    ],
)
def test_honest_tidying_is_less_code(swaps):
    assert trimmed(*swaps).smaller


@pytest.mark.parametrize(
    "swaps",
    [
        ("900)  # the intro fades", "9)"),
        ("5000", "2000"),
        ("game.wait(500)", 'vision.wait_for("intro")', "## ready", '## intro\n"GO"\n## ready'),
        (MONEY, 'text = vision.text(METER)\nassert text == "990", text'),
        (MONEY, f"def money():\n    {MONEY}\nmoney()"),
    ],
)
def test_other_edits_that_keep_every_check_weaken_none(swaps):
    found = trimmed(*swaps)
    assert (found.smaller, found.weakened) == (False, None)


@pytest.mark.parametrize(
    "lines",
    [
        ['if vision.wait_for("bonus", "result") == "bonus":', "    game.press(0.5, 0.5)"],
        ['if vision.state() == "bonus":', "    game.press(0.5, 0.5)"],
        [
            "try:",
            '    vision.wait_for("bonus")',
            "    game.press(0.5, 0.5)",
            "except AssertionError:",
            "    pass",
        ],
    ],
)
def test_a_screen_may_turn_out_to_be_optional(lines):
    end = 'vision.wait_for("result")'
    old = game_test('vision.wait_for("bonus")', "game.press(0.5, 0.5)", end)
    assert not trimmed(old, game_test(*lines, end), old={"test_game.py": old}).dropped


def test_a_check_in_a_class_is_seen():
    source = f"class Slot:\n    def paid(self, vision):\n        {MONEY}\n"
    old = {"test_game.py": source + game_test("Slot().paid(vision)")}
    assert trimmed(MONEY, "pass", old=old).dropped


def test_a_program_may_lose_a_check_but_not_as_less_code():
    old = {"train.py": "def main():\n    loss = fit(1) + 0\n    assert loss < 9\n"}
    assert trimmed(" + 0", "", old=old).smaller
    found = trimmed("loss < 9", "True", old=old)
    assert (found.smaller, found.dropped) == (False, None)
    old = {"order.spec.ts": "await pause(9);\nexpect(total).toBe(5);\n"}
    assert trimmed("await pause(9);\n", "", old=old).smaller
    assert not trimmed("expect(total).toBe(5);\n", "", old=old).smaller


def test_a_file_that_grows_is_not_less_code():
    assert not trimmed("    game.wait(500)\n", "", "def paid", "UNUSED = 1\ndef paid").smaller


@pytest.mark.parametrize(
    "lines",
    [
        ["x = vision.text()", *["x = x + x"] * 200, "assert x"],
        [*(" " * n + "for _ in range(9):" for n in range(19)), " " * 19 + "game.key('a')"],
        ["test_game(page, game, vision, secrets)"],
    ],
)
def test_code_that_would_take_for_ever_to_follow_is_not_less_code(lines):
    old = game_test(MONEY)
    assert trimmed(old, game_test(*lines), old={"test_game.py": old}).weakened


def sum_test(check):
    return f"import os\n\nseed = int(os.environ['NIGHTLOOP_SEED'])\n{check}\n"


def sum_study(folder, check, command=(), **settings):
    command = {"run": f"{PYTHON} -IS test_sum.py", **dict(command)}
    settings = {"edit": "test_sum.py", "attempts": 10, "command": command, **settings}
    return make_study(folder, settings, {"test_sum.py": sum_test(check)})


@pytest.mark.parametrize("referee", ["adaptive", "simple"])
def test_a_night_refuses_a_hollow_check_and_keeps_a_right_one(tmp_path, referee):
    study = sum_study(tmp_path, "assert abs(seed) % 2 == 0", referee=referee)
    coder = Edits("test_sum.py", sum_test("assert True"), sum_test("assert abs(seed) % 2 < 2"))
    night(study, coder, None, experiments=2)
    assert verdicts(study) == ["baseline", "revert", "keep"]
    assert "drops the champion's check at test_sum.py:4" in coder.briefs[-1]


def test_a_first_draft_that_never_passes_may_lose_its_check(tmp_path):
    study = sum_study(tmp_path, "assert seed < 0", referee="simple", attempts=2)
    night(study, Edits("test_sum.py", sum_test("")), None, experiments=1)
    assert verdicts(study) == ["baseline", "keep"]


@pytest.mark.parametrize("referee", ["adaptive", "simple"])
def test_a_weaker_test_does_not_win_by_a_lower_metric(tmp_path, referee):
    def costing(seconds, check):
        return f"print('METRIC s={seconds}')\nassert {check}"

    metric = {"metric": "s", "direction": "lower"}
    study = sum_study(tmp_path, costing(9, "seed > 0"), metric, referee=referee, attempts=3)
    edits = (sum_test(costing(1, check)) for check in ("seed > -9", "seed > 0"))
    night(study, Edits("test_sum.py", *edits), None, experiments=2)
    assert verdicts(study) == ["baseline", "revert", "keep"]
    assert "changes the check at test_sum.py:5" in records(study)[1]["reason"]
