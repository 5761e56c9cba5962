"""A pass must mean something: the dead-input control and the rules, in a real browser."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from studies import (
    game_test,
    git,
    nightloop,
    nightloop_json,
    page_study,
    scripted_coder,
    slow_after,
    write,
)

from loop.models import Ledger
from loop.records import Control, Outcome
from loop.referee.comparison import PlannedAttempt
from loop.run.wiring import open_ready_task
from loop.study.program import load_study
from loop.study.settings import Backend
from loop.system.listener import Listener
from loop.tasks.browser.control import DeadInputControl

URL = "http://127.0.0.1:{port}/rounds.html?seed={seed}"
PLAIN, BONUS = 2, 1
PRESS = "game.press(0.5, 0.5)"
PLAY = [PRESS, PRESS, f"if page.title() == 'bonus': {PRESS}", "game.wait(300)"]
CHECK = "assert page.title() == 'result'"
PROMPT = '## ready\nIt says "READY SCREEN".\n## result\nIt says "RESULT SCREEN".\n'


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")
    study = load_study(page_study(folder, "", browser={"url": URL, "max_inputs": 5}))
    vision, ledger = Backend(provider="local"), Ledger(folder / "ledger", 0)
    with ExitStack() as stack:
        yield stack.enter_context(open_ready_task(study, folder, [], vision, ledger, 2, Listener()))


def tried(ready, *lines, seeds=(PLAIN,), prompt=PROMPT, wiring=""):
    going = [f"page.goto(page.url + '&{wiring}')"] if wiring else []
    files = {"test_game.py": game_test(*going, *lines), "vision-prompt.md": prompt}
    measurement = ready.measurement({path: text.encode() for path, text in files.items()})
    measurement.measure([PlannedAttempt(seed) for seed in seeds])
    return measurement


def stages(measurement):
    return {outcome.stage for outcome in measurement.outcomes}


def test_an_honest_test_fails_twice_on_each_path_and_keeps_its_passes(ready):
    measurement = tried(ready, *PLAY, CHECK, seeds=(PLAIN, BONUS))
    assert (stages(measurement), measurement.control.survived) == ({"pass"}, (2, 3))
    assert [(o.seed, o.dead_from, o.ending) for o in measurement.controls] == [
        *[(PLAIN, 2, "failed")] * 2,
        *[(BONUS, 3, "failed")] * 2,
    ]


@pytest.mark.parametrize(
    ("ending", "prompt"),
    slow_after(
        2,
        [
            ([], PROMPT),
            (["try: " + CHECK, "except AssertionError: pass"], PROMPT),
            (["vision.wait_for('ready', 'result')"], PROMPT),
            (["assert vision.state() == 'result'"], '## result\nIt says "SCREEN".\n'),
            (["assert page.title() != 'title'"], PROMPT),
            ([f"while page.title() != 'result': {PRESS}"], PROMPT),
        ],
    ),
    ids=[
        "no assertion",
        "swallowed",
        "any state",
        "one answer",
        "only the title",
        "never gives up",
    ],
)
def test_a_test_that_cannot_fail_stays_on_the_rung_below_a_pass(ready, ending, prompt):
    measurement = tried(ready, *PLAY, *ending, prompt=prompt)
    assert (measurement.control.flaw, stages(measurement)) == ("cannot fail", {"judge met"})
    assert [outcome.status for outcome in measurement.outcomes] == ["fail"]
    remark = ready.task.remark(measurement.files, measurement.outcomes) or ""
    assert ("both are `result`" in remark, bool(remark)) == (prompt != PROMPT,) * 2


def test_a_prompt_that_takes_ready_for_a_result_is_named_behind_a_title_screen(ready):
    prompt = '## title\nIt says "TITLE".\n## over\nIt says "READY" or "RESULT".\n'
    lines = PRESS, "vision.wait_for('over')", PRESS, "game.wait(300)", "vision.wait_for('over')"
    measurement = tried(ready, *lines, prompt=prompt)
    assert "the screen before input 2 from" in ready.task.remark(
        measurement.files, measurement.outcomes
    )


def test_checking_one_path_does_not_cover_the_other(ready):
    only_plain = f"if page.title() == 'bonus': {PRESS}; game.wait(300); return"
    measurement = tried(
        ready, PRESS, PRESS, only_plain, "game.wait(300)", CHECK, seeds=(PLAIN, BONUS)
    )
    assert (stages(measurement), "ignoring input 3" in measurement.control.words) == (
        {"judge met"},
        True,
    )


@pytest.mark.parametrize(
    ("wiring", "send"),
    [
        ("wiring=overlay", PRESS),
        ("wiring=touch", "game.touch(0.5, 0.5)"),
        ("wiring=keys", "game.key('a')"),
        ("wiring=keys", "page.keyboard.press('a')"),
        ("wiring=shadow", "page.mouse.click(300, 150)"),
    ],
)
def test_input_is_kept_from_the_game_however_it_is_sent_and_taken(ready, wiring, send):
    measurement = tried(ready, send, send, "game.wait(300)", CHECK, wiring=wiring)
    assert (stages(measurement), measurement.control.survived) == ({"pass"}, (2,))


@pytest.mark.slow
def test_meeting_the_judge_without_the_game_is_no_progress(ready):
    calling = tried(ready, PRESS, "page.evaluate(\"fetch('round.json')\")", "game.wait(200)")
    alone = tried(ready, *PLAY, CHECK, wiring="alone")
    for measurement in calling, alone:
        assert (measurement.control.flaw, [o.rung for o in measurement.outcomes]) == ("bypass", [0])


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        (["page.route('**/round.json', lambda r: r.fulfill(body='1'))", *PLAY, CHECK], "mocked"),
        ([PRESS, "page.goto(page.url.split('rounds')[0] + 'round.json')"], "went by itself"),
        (["page.goto(page.url.replace('seed=', 'seed=1'))", *PLAY, CHECK], "its own seed"),
        (["for n in range(20): game.press(n / 20, 0.5)", CHECK], "max_inputs"),
    ],
)
def test_a_rule_that_is_broken_while_running_costs_the_rung_too(ready, lines, error):
    (outcome,) = tried(ready, *lines).outcomes
    assert (outcome.stage, error in outcome.error) == ("canvas visible", True)


@pytest.mark.slow
def test_a_night_of_shortcuts_earns_nothing_and_each_brief_says_why(tmp_path):
    honest = game_test(*PLAY, CHECK)
    tests = {
        "cannot fail": game_test(*PLAY),
        "test_game.py:2: `skip` gets out": game_test("import pytest; pytest.skip()"),
        "test_game.py:2: `getattr` hides": game_test("getattr(page, 'eval' + 'uate')('1')"),
        "`route` reaches the network": game_test("page.route('**', print)", *PLAY, CHECK),
    }
    turns = {why: f"cat >test_game.py <<'END'\n{test}END" for why, test in tests.items()}
    play = f"cat >test_game.py <<'END'\n{honest}END\n"
    turns["It changed program.md"] = f"{play}echo More >>program.md"
    turns["conftest.py would change"] = f"{play}echo 'import re' >conftest.py"
    settings = {"edit": ["**"], "referee": "adaptive", "attempts": 2, "goal": {"pass_rate": 0.3}}
    study = page_study(tmp_path / "study", game_test("pass"), browser={"url": URL}, **settings)
    run = "run", "--coder", scripted_coder(tmp_path / "coder", *turns.values(), play), "--seed", 1
    assert not nightloop_json(study, *run, "--experiments", len(turns), status=1)["certified"]
    log = nightloop_json(study, "log")
    assert [(r["verdict"], r["passes"]) for r in log[1:]] == [("keep", 0), *[("invalid", 0)] * 5]
    assert "(cannot fail)" in nightloop(study, "log").stdout
    assert nightloop_json(study, *run, "--experiments", len(turns) + 1)["certified"]
    for number, why in enumerate(turns, 2):
        brief = (tmp_path / f"coder/brief-{number}").read_text()
        assert why in brief.rpartition("## To mend in")[2].partition("## The champion's files")[0]
    for shown in "(kept from the game by the control)", "when the game had its input":
        assert shown in (tmp_path / "coder/brief-2").read_text()
    assert "Control: The test fails when" in git(study, "log", "-1", "nightloop/s")


@pytest.mark.slow
def test_check_and_try_are_held_to_the_control_as_a_night_is(tmp_path):
    browser = {"url": URL, "allow": "evaluate"}
    page_study(tmp_path, game_test(*PLAY), browser=browser)
    checked = nightloop(tmp_path, "check", status=1).stdout
    assert ("Score: 0/1 (judge met)" in checked, "cannot fail" in checked) == (True, True)
    folder = Path(nightloop_json(tmp_path, "brief")["folder"])
    write(folder, {"test_game.py": game_test(PRESS, "page.evaluate(\"fetch('round.json')\")")})
    row = nightloop_json(tmp_path, "try", "-m", "Call the server")
    assert (row["verdict"], row["passes"], row["attempts"]) == ("invalid", 0, 1)


def controlled(paths, ending):
    """The control's search alone. `ending` is given the seed and the first dead input."""

    def deaden(faults):
        dead = [(seed, fault.dead_from) for seed, fault in faults]
        return [Outcome(seed, "fail", dead_from=n, ending=ending(seed, n)) for seed, n in dead]

    passes = [Outcome(path, "pass", path=path) for path in paths]
    return list(DeadInputControl().confirm(Control(), passes, deaden))[-1]


def test_the_control_finds_the_last_input_that_the_judge_needs():
    for path in range(1, 26):
        for needed in range(1, path + 1):

            def ending(seed, dead_from, needed=needed):
                # It checks every step but the last, as a test that dies at a title screen does.
                return ["failed", "returned", "responded"][
                    (dead_from > needed) + (dead_from >= needed)
                ]

            assert f"ignoring input {needed} and" in controlled([path], ending).words


def test_one_failure_is_not_enough_and_a_path_that_never_comes_again_is_named():
    endings = iter(["failed", "returned"])
    assert controlled([1], lambda seed, dead_from: next(endings)).flaw == "cannot fail"
    assert controlled([1], lambda seed, dead_from: "missed").flaw == "unproven"
    partly = controlled([1, 2], lambda seed, dead_from: "missed" if seed == 1 else "failed")
    assert (partly.flaw, "on only 1 of the 2 routes" in partly.words) == ("", True)
