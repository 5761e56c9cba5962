"""What `init` and the explorer find out about a game's rounds and money, with no model."""

from dataclasses import replace

from money import rounds_test
from studies import git, nightloop

from loop.coders.explorer.checks import find_checks
from loop.coders.explorer.plan import Plan
from loop.kit.vision.ocr import Line
from loop.records import Request
from loop.study.program import load_study
from loop.tasks.browser.probe.screens import Screen


def test_init_suggests_the_meters_and_their_rule(tmp_path, slot):
    done = nightloop(tmp_path, "init", "--url", f"{slot.url}/money.html")
    settings = load_study(tmp_path).settings
    browser = settings.browser
    assert browser.invariants == ("balance == before.balance - bet + win",), done.stdout
    assert sorted(browser.meters, key=browser.meters.get) == ["balance", "bet", "win"]
    assert (browser.rounds, browser.errors, settings.catch_goal) == (2, "fail", 0.9)


def test_the_explorers_checks_hold_on_a_healthy_game_and_fail_on_an_unpaid_win(
    tmp_path, slot, ready_task_of
):
    study = slot.study(tmp_path, "", browser={"rounds": 3})
    task, prompt = ready_task_of(study).task, (study / "vision-prompt.md").read_bytes()
    files = {"test_game.py": rounds_test(3).encode(), "vision-prompt.md": prompt}
    endings = [Screen(b"", (Line(words, (0, 0, 1, 0.1)),), 0) for words in ("YOU WIN", "NO LUCK")]
    found = find_checks(task, files, [1, 2], True, Plan(endings=tuple(endings)))
    together, sums, board, *_ = found
    assert "balance falls by the bet" in sums.summary and "board moves" in board.summary
    assert together.win_phrases == ("YOU WIN",) and "replies.last" in together.after[-1]

    checks = [replace(together, after=together.after[:-1])]  # this prompt has other names
    before, during, after = (
        [line for check in checks for line in getattr(check, when)]
        for when in ("before", "during", "after")
    )
    regions = "".join(f"{name} = {edges}\n" for check in checks for name, edges in check.regions)
    test = rounds_test(3, before, during, after) + regions
    request = Request({**files, "test_game.py": test.encode()}, 4, fast=True)
    assert task.attempt(request).status == "pass"
    slot.bug = "unpaid"
    assert "+ paid" in task.attempt(request).line


def test_the_explorer_finds_a_second_round_that_starts_elsewhere(tmp_path, slot):
    idle = "def test_game(game):\n    game.look()\n"
    study = slot.study(tmp_path, idle, query="again", browser={"rounds": 2})
    nightloop(study, "run", "--experiments", 1, "--workers", 2, "--seed", 1)
    assert "if played:" in git(study, "show", "nightloop/s:test_game.py")
    assert "experiment 1, passed 1 of 1 attempt." in nightloop(study, "log").stdout
