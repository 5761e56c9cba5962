"""The nightly rung: a real browser, and real SDKs against loopback servers."""

import io
import json
import re
from contextlib import closing

import pytest
from arcade import FLAT, HASTY, arcade, failures, write_oracle
from github_server import FakeGitHub
from PIL import Image
from providers import KEY_VARIABLE, KINDS, CutOff, FakeProvider, HttpError, Refusal, in_turn
from studies import nightloop, nightloop_json

from loop.models import Ledger, open_model
from loop.playtest.oracle import Library
from loop.playtest.reviewer import Reviewer
from loop.playtest.values import VisitResult, targets_of
from loop.study.settings import Backend


def verdict(word, seen="", kind="none", value=""):
    condition = {"kind": kind, "value": value, "never": True}
    rest = {"rule": "The score is a number", "only_after_tap": False, "condition": condition}
    return json.dumps({"seen": seen, "verdict": word, **rest})


def scripted(seen):
    """It stands in for a model by reading the list of elements, not the pictures."""
    if "Game: outage" in seen.text:
        return HttpError(400, "No such luck")
    if "Score NaN" in seen.text:
        value = "text=Score NaN" if "Game: label" in seen.text else "#no-such-thing"
        return verdict("fail", "The score reads <b>NaN</b>.", "visible", value)
    return verdict("pass", "Twelve gems.")


def test_the_night_finds_an_invariant_and_the_gate_freezes_it(tmp_path, monkeypatch):
    games = {
        "fine": (1, "", FLAT),
        "label": (6, "bad-label", FLAT | HASTY),
        "outage": (11, "", FLAT),
    }
    with FakeProvider("anthropic", scripted) as model, FakeGitHub() as github:
        for name, value in {**github.env, "ANTHROPIC_API_KEY": "dummy"}.items():
            monkeypatch.setenv(name, value)
        vision = {"provider": "anthropic", "base_url": model.base_url}
        settings = arcade(games, invariants=[], vision=vision, watch=0)
        write_oracle(tmp_path, settings, "The score is a number.")
        found = nightloop_json(tmp_path, "playtest", "review", "--issues", status=1)

    assert [(len(r.images), "The score is a number." in r.text) for r in model.requests] == [
        (2, True)
    ] * 3
    assert (found["passed"], [v["game"] for v in found["not_judged"]]) == (["fine"], ["outage"])
    [finding], [issue], out = found["findings"], github.issues, tmp_path / "playtest-results/review"
    [problem] = finding["problems"]
    assert problem["suggestion"]["tried"] == "It fails on label (2d), and holds on fine (2d)."
    assert found["issues"] == [
        {"game": "label", "action": "opened", "number": 1, "url": issue["html_url"]}
    ]
    commit, path = re.search(r'/blob/(\w+)/(\S+)\?raw=true"', issue["body"]).groups()
    assert github.file(commit, path) == (out / problem["screenshot"]).read_bytes()
    assert problem["suggestion"]["condition"] in issue["body"]
    sheet = (out / "index.html").read_text()
    assert "&lt;b&gt;NaN" in sheet and "1 of 3 games failed; 1 visit not judged" in sheet
    assert [(out / name).is_file() for name in re.findall(r'src="(.*?)"', sheet)] == [True] * 6
    assert Ledger(next(out.glob("ledger/*.jsonl")), None).spent == pytest.approx(found["usd"])
    assert found["usd"] > 0

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    oracle = tmp_path / "PLAYTEST.md"
    frozen = f"invariants:\n  - {problem['suggestion']['condition']}"
    oracle.write_text(oracle.read_text().replace("invariants: []", frozen))
    rows = nightloop_json(tmp_path, "playtest", "gate", "--game", "label", status=1)
    assert list(failures(rows)["label"]) == ["The score is a number"]


@pytest.mark.slow
def test_a_second_night_updates_the_issue_and_an_outage_touches_none(tmp_path, monkeypatch):
    games = {"both": (1, "bad-label", HASTY), "glass": (6, "clear-overlay", FLAT | HASTY)}
    with FakeProvider("anthropic", scripted) as model, FakeGitHub() as github:
        for name, value in {**github.env, "ANTHROPIC_API_KEY": "dummy"}.items():
            monkeypatch.setenv(name, value)
        vision = {"provider": "anthropic", "base_url": model.base_url}
        write_oracle(tmp_path, arcade(games, invariants=[], vision=vision, watch=0))
        review = tmp_path, "playtest", "review", "--issues"
        for action in ("opened", "updated"):
            found = nightloop_json(*review, status=1)
            assert [(i["game"], i["action"]) for i in found["issues"]] == [
                (g, action) for g in games
            ]
        problems = [
            (p["mode"], p["by"], p["suggestion"]) for f in found["findings"] for p in f["problems"]
        ]
        assert problems == [("2d", "model", None), ("3d", "model", None), ("2d", "check", None)]
        before = json.dumps(github.issues)
        found = nightloop_json(*review, "--game", "both", "--usd", 0, status=3)
        assert (found["findings"], found["passed"], len(found["not_judged"])) == ([], [], 2)
    assert (len(github.issues), json.dumps(github.issues), github.offences) == (2, before, [])


def test_a_review_with_no_key_visits_nothing(tmp_path):
    write_oracle(tmp_path, arcade({"a": (1, "", {})}, serve="touch served"))
    assert "ANTHROPIC_API_KEY" in nightloop(tmp_path, "playtest", "review", status=3).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["PLAYTEST.md"]


@pytest.fixture
def shot():
    Image.new("RGB", (40, 80)).save(picture := io.BytesIO(), "JPEG")
    game = {"name": "a", "url": "file:///a.html", "notes": "It is meant to be dark."}
    library = Library(games=[game], invariants=[{"sees": "an advert", "never": True}])
    return VisitResult(targets_of(library, library.games[0], "")[0], before=picture.getvalue())


def judged(kind, respond, shots, tmp_path, **settings):
    with FakeProvider(kind, respond) as server:
        name = "gpt-5.4" if kind == "openai" else ""
        backend = Backend(provider=kind, model=name, base_url=server.base_url, **settings)
        ledger, env = Ledger(tmp_path / "ledger", None), {KEY_VARIABLE[kind]: "dummy"}
        with closing(open_model(backend, "vision", ledger, env)) as model:
            reviewer = Reviewer(model, "")
            return [reviewer.judge(shot) for shot in shots], server.requests


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_whole_verdict_is_a_pass_or_a_finding(kind, shot, tmp_path):
    replies = {
        verdict("pass"): "pass",
        f"```json\n{verdict('fail', 'Dark', 'reads', '(')}\n```": "fail",
        verdict("unsure"): "not judged",
        "It does not fail, so it is a pass": "not judged",
        '{"verdict": true}': "not judged",
        CutOff(verdict("pass")): "not judged",
        Refusal(verdict("fail")): "not judged",
        HttpError(401): "not judged",
    }
    judgements, requests = judged(kind, in_turn(*replies), [shot] * len(replies), tmp_path)
    assert [each.verdict for each in judgements] == list(replies.values())
    assert judgements[1].condition is None
    for words in ("meant to be dark", "never show: an advert", "A game works when"):
        assert words in requests[0].text


def test_a_service_that_is_down_is_not_waited_for_all_night(shot, tmp_path):
    down = in_turn(HttpError(529, retry_after=3600))
    judgements, requests = judged("anthropic", down, [shot] * 9, tmp_path)
    assert ({each.verdict for each in judgements}, len(requests)) == ({"not judged"}, 3)
