"""Whole loops through each provider's real SDK, against a loopback server."""

import io
import json

import pytest
from PIL import Image
from providers import KEY_VARIABLE, KINDS, CutOff, FakeProvider, HttpError, Refusal, in_turn
from studies import game_test, git, nightloop, nightloop_json, number_study, page_study, verdicts

PROMPT = "## waiting\nA blue screen.\n"


def answer(*edits, summary="An edit"):
    edits = [dict(zip(("path", "old", "new"), edit, strict=True)) for edit in edits]
    return json.dumps({"why": "The evidence says so.", "summary": summary, "edits": edits})


def backend(kind, server, **more):
    prices = {"input": 1, "output": 1}
    return {"provider": kind, "model": "m", "base_url": server.base_url, "prices": prices, **more}


@pytest.fixture
def coded_study(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    return lambda server, **more: number_study(tmp_path, coder=backend("anthropic", server), **more)


@pytest.mark.parametrize(
    "kind", [KINDS[0], *(pytest.param(k, marks=pytest.mark.slow) for k in KINDS[1:])]
)
def test_a_provider_codes_and_sees_for_a_whole_loop(kind, tmp_path, monkeypatch):
    def respond(seen):
        if "edits" in seen.schema["properties"]:
            return answer(
                (
                    "test_game.py",
                    "0.2, 0.2)",
                    '0.85, 0.5)\n    vision.wait_for("over", timeout_ms=2000)',
                ),
                ("vision-prompt.md", "", f"{PROMPT}## over\nA green screen.\n"),
            )
        _, green, blue = Image.open(io.BytesIO(seen.images[-1])).getpixel((5, 5))
        return json.dumps({"state": "over" if green > blue else "waiting"})

    monkeypatch.setenv(KEY_VARIABLE[kind], "dummy")
    test = "import os\n" + game_test(
        f"assert {KEY_VARIABLE[kind]!r} not in os.environ",
        'vision.wait_for("waiting")',
        "game.wait(1100)",
        "game.press(0.2, 0.2)",
        "vision.state()",
    )
    with FakeProvider(kind, respond) as server:
        model = backend(kind, server, headers={"X-Team": "games"})
        page_study(tmp_path, test, PROMPT, coder=model, vision=model, goal={"pass_rate": 0.1})
        summary = nightloop_json(tmp_path, "run", "--experiments", 1, "--workers", 2)
    assert (summary["certified"], summary["kept"]) == (True, 1)
    assert summary["usd"] > 0
    assert not server.rejections
    assert {seen.headers["x-team"] for seen in server.requests} == {"games"}
    (asked,) = [seen for seen in server.requests if "edits" in seen.schema["properties"]]
    assert asked.images
    for part in (
        "Make it better.",
        "game.press(x, y",
        "round.json",
        "before the judge was met",
        "seems to have done nothing",
    ):
        assert part in asked.text
    assert server.requests[-1].schema["properties"]["state"]["enum"] == [
        "waiting",
        "over",
        "unknown",
    ]
    assert f"Nightloop-Coder: {kind}:m" in git(tmp_path, "log", "nightloop/s")


def test_a_bad_reply_gets_one_repair_turn_and_is_never_half_applied(coded_study):
    good = answer(("n.txt", "1", "5"))
    half = answer(("n.txt", "5", "8"), ("n.txt", "absent", "9"))
    outside = answer(("n.txt", "5", "8"), ("../measure.sh", "", "echo METRIC n=99"))
    replies = CutOff(good), good, half, half, Refusal(), Refusal(), "Sure!", outside
    with FakeProvider("anthropic", in_turn(*replies)) as server:
        study = coded_study(server)
        nightloop(study, "run", "--experiments", 4)
    assert verdicts(study) == ["baseline", "keep", "invalid", "invalid", "invalid"]
    assert git(study, "show", "nightloop/s:n.txt") == "5"
    assert len(server.requests) == 8
    problems = {1: "cut off", 3: "'absent' stands 0 times", 7: "not the JSON object"}
    for seen, problem in ((server.requests[n], problem) for n, problem in problems.items()):
        assert problem in seen.text.rpartition("Nothing was applied")[2]


def test_a_declined_turn_is_not_sent_again_and_refusals_in_a_row_end_the_run(coded_study):
    replies = Refusal(), answer(("n.txt", "1", "5")), Refusal()
    with FakeProvider("anthropic", in_turn(*replies)) as server:
        study = coded_study(server)
        ran = nightloop(study, "run", "--experiments", 8, status=3)
    assert (verdicts(study)[1:], len(server.requests)) == (["keep", "invalid", "invalid"], 6)
    assert "refused 2 turns in a row" in ran.stderr and "cyber: It signs in to a site" in ran.stderr


def test_a_rejected_key_ends_the_run_without_an_experiment(coded_study):
    with FakeProvider("anthropic", lambda seen: HttpError(401)) as server:
        summary = nightloop_json(coded_study(server), "run", status=3)
    assert (summary["stop_reason"], summary["experiments"]) == ("environment", 0)


def test_no_call_is_made_that_could_pass_the_budget(coded_study):
    with FakeProvider("anthropic", lambda seen: answer()) as server:
        summary = nightloop_json(coded_study(server), "run", "--usd", 0.001)
    assert (summary["stop_reason"], server.requests) == ("usd", [])


@pytest.mark.slow
def test_auto_keeps_its_choice_when_the_key_goes_away(tmp_path, monkeypatch):
    study = number_study(tmp_path)
    with FakeProvider("anthropic", lambda seen: answer(("n.txt", "", "5"))) as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.base_url)
        assert "coder anthropic:" in nightloop(study, "run", "--experiments", 1).stdout
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        assert "ANTHROPIC_API_KEY" in nightloop(study, "run", "--experiments", 2, status=3).stderr
