"""Planted bugs: `mutate`, a night with a catch rate, and the export that it leaves."""

import json

import pytest
from exports import run_pytest
from money import MONEY, rounds_test
from PIL import Image
from scripted import Edits, certificates, night, records
from studies import git, nightloop, nightloop_json, slow_after, verdicts

from loop.kit import pixels
from loop.records import Mutant, MutantResult, Record
from loop.referee.catches import Catches
from loop.referee.history import History
from loop.tasks.browser.mutants.catalog import Catalog, fresh_variants
from loop.tasks.browser.mutants.picture import JumpingPicture
from loop.tasks.browser.variations import variation_of

SUMS = "assert vision.number(BALANCE) == balance - 5 + vision.number(WIN)"


def money_test(via, count=1):
    where = "'**/live'" if via == "socket" else "'**/service'"
    same = f"assert vision.number(BALANCE) == replies.last({where})['balance']"
    return rounds_test(count, before=["balance = vision.number(BALANCE)"], after=[SUMS, same])


def statuses(study, *flags, status=0):
    found = nightloop_json(study, "mutate", "--seed", 1, *flags, status=status)
    by_id = {mutant["id"].partition("@")[0]: mutant["status"] for mutant in found["mutants"]}
    return found, by_id


@pytest.mark.parametrize("via", slow_after(1, ["socket", "json", "form"]))
def test_mutate_says_what_a_money_check_catches_and_what_it_does_not(tmp_path, slot, via):
    study = slot.study(tmp_path, money_test(via), via)
    found, by_id = statuses(study)
    caught = "input/dead-1", "server/balance", "screen/balance", "request/bet", "network/silent"
    assert {name: by_id.get(name) for name in caught} == dict.fromkeys(caught, "caught")
    assert (by_id["page/exception"], by_id["picture/jumps"]) == ("survived", "survived")
    assert by_id["input/dead-2"] == "not_reached"
    counted = [m["status"] for m in found["mutants"] if m["status"] != "no_effect"]
    assert found["catch_rate"] == counted.count("caught") / len(counted)
    assert set(found["mutants"][0]) == {"id", "kind", "description", "status"}
    assert git(study, "status", "--porcelain") == "" and "nightloop" not in git(study, "branch")


def test_mutate_plants_nothing_under_a_test_that_fails_anyway(tmp_path, slot):
    study = slot.study(tmp_path, "def test_game(game):\n    assert 1 == 2\n")
    ran = nightloop(study, "mutate", status=1)
    assert "No bug was planted" in ran.stdout and "assert 1 == 2" in ran.stdout


def test_reels_that_jump_show_only_pictures_that_have_rested():
    film = ["red", "green", "blue", "white", "white", "white"]
    frames = [pixels.jpeg(Image.new("RGB", (64, 64), colour)) for colour in film]
    shown = []
    picture = JumpingPicture((0, 0, 1, 1), lambda: 0.2 * len(shown))
    picture.freeze_at(frames[0])
    for frame in frames:
        shown.append(picture.retouch(frame))
    assert [pixels.difference(frames[0], frame) for frame in shown] == [0, 0, 0, 0, 0, 1]
    assert pixels.difference(frames[-1], shown[-1]) == 0


def plant_only(monkeypatch, *names):
    every = Catalog.mutants
    monkeypatch.setattr(Catalog, "mutants", lambda self: [m for m in every(self) if m.id in names])


@pytest.mark.parametrize("how_many", slow_after(1, ["few", "all"]))
def test_a_night_keeps_catches_and_its_export_fails_on_a_bug_that_needs_a_win(
    tmp_path, slot, monkeypatch, how_many
):
    if how_many == "few":
        plant_only(monkeypatch, "input/dead-2", "screen/balance", "server/balance")
    plain = rounds_test(1)
    same = "assert vision.number(BALANCE) == replies.last('**/service')['balance']"
    seeing = rounds_test(1, after=[same])
    goal = {"pass_rate": 0.3, "catch_rate": 0.6 if how_many == "few" else 0.86}
    browser = {"errors": "fail", **MONEY}
    study = slot.study(tmp_path, plain, browser=browser, goal=goal, referee="adaptive", attempts=2)
    coder = Edits("test_game.py", seeing)
    assert night(study, coder, workers=4).certified
    assert verdicts(study) == ["baseline", "keep"]
    missed = "shows another `balance`", *(["the main picture"] if how_many == "all" else [])
    assert all(words in coder.briefs[0] for words in (*missed, "the canvas with that bug"))
    assert "it now catches: the screen shows another `balance`" in records(study)[1]["reason"]
    (certificate,) = certificates(study)
    assert any(result.get("fresh") for result in certificate["mutants"])
    assert {"a win", "a loss"} <= certificate["pinned"].keys()

    done = nightloop(study, "promote", "--to", "tests/slot", "--branch", "pr", "--no-certify")
    nightloop(study, "report", "--out", "report.html")
    notebook, page = git(study, "log", "nightloop/s"), (study / "report.html").read_text()
    for said in (nightloop(study, "log").stdout, notebook, git(study, "log", "-1", "pr"), page):
        words = " ".join(said.split()).lower()
        assert "not caught" in words and "second round is ignored" in words, done.stdout

    assert "wrong numbers on screen (" in page and 'id="chart-catches"' in page

    git(study, "switch", "-q", "pr")
    printed = run_pytest(study, "tests/slot")
    assert "3 passed" in printed and "After round 1: balance 515, bet 5, win 20" in printed
    slot.bug = "unpaid"
    printed = run_pytest(study, "tests/slot", "-k", "win", status=1)
    seed = json.loads((study / "tests/slot/settings.json").read_text())["seeds"]["a win"]
    assert "so balance should be 515" in printed and f"NIGHTLOOP_SEED={seed}" in printed


def test_the_log_opens_with_a_game_bug_and_the_night_is_still_certified(tmp_path, slot):
    slot.bug = "unpaid"
    study = slot.study(tmp_path, money_test("json"), browser=MONEY, goal={"pass_rate": 0.3})
    assert night(study, Edits("test_game.py"), workers=3).certified
    log = nightloop(study, "log").stdout
    verdict, first, frames, *_ = log.splitlines()
    assert verdict.endswith("is certified. The game has 1 bug.") and "It will fail in CI" in log
    assert first.startswith("Game bug: after round 1") and "should be 515" in first
    assert frames.count(".jpg") == 2
    promoted = nightloop(study, "promote", "--to", "tests/slot", "--seed", 1).stdout
    assert "it fails, as it should, on a game bug" in promoted


def result(name, status):
    return MutantResult(Mutant(name, "page", name, "throw"), status)


def test_a_test_cannot_raise_its_rate_by_never_meeting_a_mutant():
    first = Record(number=0, verdict="baseline", summary="", mutants=(result("a", "caught"),))
    lost = Record(number=1, verdict="revert", summary="", mutants=(result("b", "survived"),))
    known = History((first, lost)).known_mutants(first.task)
    assert [(r.mutant.id, r.status) for r in known] == [("a", "caught"), ("b", "not_reached")]
    assert Catches([*known, result("c", "no_effect")]).rate == 0.5


def test_fresh_mutants_differ_from_those_that_a_coder_was_shown():
    shown = [Mutant("server/win", "server lies", "wrong", "add", amount=7)]
    drawn = {fresh_variants(shown, 3, seed)[0] for seed in range(30)}
    assert {mutant.round for mutant in drawn} == {1, 2, 3}
    assert 7 not in {mutant.amount for mutant in drawn}


def test_a_test_that_needs_an_exact_window_fails_on_the_seeds_that_meet_another(
    tmp_path, slot, monkeypatch
):
    plant_only(monkeypatch)
    test = rounds_test(1, after=["assert page.viewport_size['width'] == 1280"])
    goal = {"pass_rate": 0.9, "catch_rate": 0.5}
    study = slot.study(tmp_path, test.replace("(game,", "(page, game,"), goal=goal, attempts=12)
    night(study, Edits("test_game.py"), workers=2, seed=2)
    outcomes = records(study)[0]["outcomes"]
    met = [(variation_of(outcome["seed"]), outcome["status"]) for outcome in outcomes]
    assert all((status == "fail") == (variation.scale != 1) for variation, status in met)
    assert "fail" in dict(met).values()
