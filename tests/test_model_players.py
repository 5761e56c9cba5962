"""Model players, through each real SDK against a loopback server."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from games import coins, traced
from providers import (
    KEY_VARIABLE,
    KINDS,
    Complete,
    CutOff,
    Disconnect,
    Endless,
    FakeProvider,
    HttpError,
    Raw,
    Refusal,
    Trickle,
    in_turn,
)
from pydantic import ValidationError
from studies import (
    PYTHON,
    make_study,
    nightloop,
    nightloop_json,
    start_nightloop,
    verdicts,
    wait_until,
)

from loop.errors import BadInput, EnvironmentFailure, LimitReached, Outage
from loop.models import Ledger, model
from loop.players.match import validate
from loop.players.model_setup import ModelFlags, open_model_player
from loop.players.values import Cancelled, InvalidAnswer, Observation, Option
from loop.study.settings import Backend

KEY = "dummy-key-for-tests"
SPECS = {
    "jev": "jev",
    "anthropic": "anthropic",
    "gemini": "gemini",
    "openai": "openai:gpt-5.4-mini",
}
FORK = Observation(
    {"at": [1, 2], "holding": None},
    (Option("left", {"coins": 3, "exit": None}), Option("right", {"coins": 0}), Option("stay")),
    score=7,
    rules="Collect coins.",
)
SHARES = {"left": 0.7, "right": 0.3, "stay": 0.0}
JEV_USD = 0.042 / 1e6  # an input token


def answer(**changes):
    return json.dumps({"choice": "left", "probabilities": SHARES, "confidence": 0.6} | changes)


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_STATE", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def nowhere():
    """An address of our own that takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def hurried(monkeypatch):
    def hurry(**changes):
        monkeypatch.setattr(model, "_FIRST_PAUSE", 0.01)
        patience = replace(model.PATIENCE["player"], longest_pause=0.01, **changes)
        monkeypatch.setitem(model.PATIENCE, "player", patience)

    return hurry


@contextmanager
def playing(respond, kind="jev", spec=None, **flags):
    with FakeProvider(kind, respond) as server:
        flags = ModelFlags(base_url=server.base_url, **flags)
        with closing(
            open_model_player(spec or SPECS[kind], flags, {KEY_VARIABLE[kind]: KEY})
        ) as player:
            yield player, server


def test_jev_is_asked_one_choice_question_with_every_option_and_the_policy(tmp_path):
    (tmp_path / "policy.md").write_bytes("Be greedy, café.\r\nThen leave.\r\n".encode("utf-16"))
    with playing(lambda _: Complete(answer(), input=900), policy=tmp_path / "policy.md") as (
        player,
        server,
    ):
        decision = player.choose(FORK)
    [seen] = server.requests
    [question] = seen.body["questions"].values()
    assert (seen.model, seen.headers["authorization"]) == ("jev-latest", f"Bearer {KEY}")
    assert seen.body["state"] == {"score": 7, "state": FORK.state}
    assert question["type"] == "choice"
    assert question["criteria"] == {option.id: option.facts or None for option in FORK.options}
    assert "Collect coins." in seen.text and seen.text.endswith("Be greedy, café.\nThen leave.")
    assert (decision.choice, decision.probabilities, decision.confidence) == ("left", SHARES, 0.6)
    assert decision.usd == player.spent == player.ledger.spent == pytest.approx(900 * JEV_USD)


@pytest.mark.parametrize(
    ("spec", "sent"),
    [("jev", "typesafe-ai/jev"), ("jev:jev-1.14.0", "typesafe-ai/jev-1.14.0")],
)
def test_the_gateway_gets_its_own_key_and_model_name_at_jevs_price(spec, sent):
    env = {"AI_GATEWAY_API_KEY": KEY, "TYPESAFE_API_KEY": "another-dummy-key"}
    with FakeProvider("jev", lambda _: answer()) as server:
        player = open_model_player(
            spec, ModelFlags(gateway=True, base_url=f"{server.base_url}/typesafe"), env
        )
        assert player.choose(FORK).usd == pytest.approx(100 * JEV_USD)
    [seen] = server.requests
    assert (seen.path, seen.model) == ("/typesafe/v1/systemone", sent)
    assert seen.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "kind", [KINDS[0], *(pytest.param(kind, marks=pytest.mark.slow) for kind in KINDS[1:])]
)
def test_a_language_model_picks_among_the_ids_and_weighs_some(kind):
    weights = [{"id": "left", "probability": 0.7}, {"id": "right", "probability": 0.3}]
    with playing(lambda _: answer(probabilities=weights), kind) as (player, server):
        decision = player.choose(FORK)
    [seen] = server.requests
    assert seen.schema["properties"]["choice"]["enum"] == ["left", "right", "stay"]
    assert '"left":{"coins":3,"exit":null}' in seen.text and "Collect coins." in seen.text
    assert (decision.choice, decision.probabilities) == ("left", SHARES)
    assert decision.usd == player.ledger.spent > 0


@pytest.mark.parametrize(
    "text", ["left", '"left".', '<think>right?</think>\n```json\n{"choice": "left"}```']
)
def test_a_server_that_ignores_the_schema_is_understood(text):
    with playing(lambda _: text, "anthropic") as (player, _):
        decision = player.choose(FORK)
    assert (decision.choice, decision.probabilities, decision.confidence) == ("left", None, None)


@pytest.mark.parametrize(
    ("kind", "reply", "words"),
    [
        ("jev", "", "no answer"),
        ("jev", answer(choice="up"), "not offered"),
        ("jev", answer(choice=1), '"choice"'),
        ("jev", answer(confidence=7), "confidence"),
        ("jev", answer(probabilities={"left": "most"}), '"probabilities"'),
        ("jev", answer(probabilities=SHARES | {"stay": 0.5}), "add up"),
        ("jev", json.dumps({"type": "boolean", "probability": 0.9}), "no answer"),
        ("anthropic", "I would not go left", "no answer"),
        ("anthropic", answer(confidence=float("nan")), "confidence"),
        ("anthropic", answer(probabilities=[{"id": "left", "probability": 1}] * 2), "two"),
        ("anthropic", CutOff(answer()), "cut off"),
        ("anthropic", Refusal(), "refused"),
    ],
)
def test_an_invalid_answer_is_charged_and_not_asked_again(kind, reply, words):
    with playing(lambda _: reply, kind) as (player, server):
        with pytest.raises(InvalidAnswer, match=words) as caught:
            validate(player.choose(FORK), FORK)
        assert len(server.requests) == 1
        assert caught.value.usd == player.ledger.spent > 0


def test_every_retry_is_charged_to_the_decision(hurried):
    hurried()
    replies = HttpError(529), Disconnect(), Raw("<html>", "text/html"), HttpError(200), answer()
    with playing(in_turn(*replies)) as (player, server):
        decision = player.choose(FORK)
    lines = [json.loads(line) for line in player.ledger.path.read_text().splitlines()]
    most, charged = lines[0]["usd"], [line["usd"] for line in lines[1::2]]
    assert charged == [0, most, most, 0, pytest.approx(100 * JEV_USD)]
    assert decision.usd == pytest.approx(sum(charged))
    assert most > len(json.dumps(server.requests[0].body)) * JEV_USD


def test_the_reservation_grows_with_the_position():
    large = replace(FORK, state={"map": "#" * 50_000})
    with playing(lambda _: answer(), usd=20_000 * JEV_USD) as (player, server):
        player.choose(FORK)
        with pytest.raises(LimitReached):
            player.choose(large)
    assert len(server.requests) == 1


def test_a_decision_has_ten_retries(hurried):
    hurried()
    with playing(lambda _: HttpError(503)) as (player, server), pytest.raises(Outage):
        player.choose(FORK)
    assert len(server.requests) == 11


def test_a_decision_does_not_wait_past_its_minute():
    with (
        playing(lambda _: HttpError(429, retry_after=60)) as (player, server),
        pytest.raises(Outage, match="wait of 60 s"),
    ):
        player.choose(FORK)
    assert len(server.requests) == 1


def test_a_reply_that_trickles_is_given_up_and_charged(hurried):
    hurried(request=1, ask=1)
    with playing(lambda _: Trickle(600, answer())) as (player, _), pytest.raises(Outage):
        player.choose(FORK)
    assert player.spent == player.ledger.spent > 0


def test_a_model_on_this_machine_has_the_whole_minute_for_one_request(hurried):
    hurried(request=0.01)
    with playing(lambda _: Trickle(0.2, answer())) as (player, server):
        assert player.choose(FORK).choice == "left"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (HttpError(401, f"{KEY} is wrong"), "TYPESAFE_API_KEY"),
        (HttpError(402), "out of credit"),
        (HttpError(404), "--base-url"),
        (HttpError(422, "too many tokens"), "too many tokens"),
        (Endless(), "too large"),
    ],
)
def test_a_lasting_fault_is_named_at_once_in_the_words_of_the_flags(reply, words):
    with (
        playing(lambda _: reply) as (player, server),
        pytest.raises(EnvironmentFailure, match=words) as caught,
    ):
        player.choose(FORK)
    assert len(server.requests) == 1
    assert KEY not in str(caught.value) and "`" not in str(caught.value)


def test_more_options_than_jev_takes_are_not_sent():
    crowded = replace(FORK, options=tuple(Option(str(n)) for n in range(256)))
    with playing(lambda _: answer()) as (player, server), pytest.raises(BadInput, match="255"):
        player.choose(crowded)
    assert server.requests == []


@pytest.mark.parametrize("reply", [HttpError(503, retry_after=25), answer()])
def test_a_cancelled_decision_asks_no_more_and_is_charged_what_it_cost(reply):
    cancel = threading.Event()
    with playing(lambda _: cancel.set() or reply) as (player, server):
        for _ in "during", "before":
            with pytest.raises(Cancelled):
                player.choose(FORK, cancel)
    assert len(server.requests) == 1
    assert player.ledger.spent == pytest.approx(100 * JEV_USD if reply == answer() else 0)


def test_a_decision_cancelled_as_it_waits_for_room_in_the_budget_is_never_sent():
    cancel = threading.Event()
    with playing(lambda _: answer(), usd=1) as (player, server), ThreadPoolExecutor() as pool:
        other = player.ledger.reserve("another decision", 1)
        waiting = pool.submit(player.choose, FORK, cancel)
        wait_until(lambda: player.ledger._changed._waiters)
        cancel.set()
        player.ledger.settle(other, 0)
        assert isinstance(waiting.exception(), Cancelled)
    assert (server.requests, player.ledger.spent) == ([], 0)


@pytest.mark.parametrize(
    ("spec", "flags", "words"),
    [
        ("openai", {}, "openai:MODEL"),
        ("jev:jev-next", {}, "--prices IN,OUT"),
        ("gemini", {"gateway": True}, "--gateway is for jev"),
        ("jev", {"prices": "3"}, "--prices takes"),
        ("jev", {"prices": "-1,nan"}, "--prices takes"),
        ("jev", {"usd": float("nan")}, "--usd takes"),
        ("jev", {"base_url": "127.0.0.1"}, "--base-url must be"),
        ("jev", {"base_url": ""}, "--base-url is empty"),
        ("jev", {"policy": "missing.md"}, "missing.md: cannot be read"),
        ("jev", {"policy": "blank.md"}, "blank.md: write the policy"),
        ("jev", {"ledger": "blank.md"}, "not a ledger"),
    ],
)
def test_bad_flags_name_their_fix(tmp_path, nowhere, spec, flags, words):
    (tmp_path / "blank.md").write_text("\n")
    paths = {name: tmp_path / flags[name] for name in ("policy", "ledger") if name in flags}
    env = dict.fromkeys(KEY_VARIABLE.values(), KEY) | {"TYPESAFE_BASE_URL": nowhere}
    with pytest.raises(BadInput, match=words):
        open_model_player(spec, ModelFlags(**{"base_url": nowhere} | flags | paths), env)


def test_the_gateways_key_is_not_sent_to_typesafe(nowhere):
    with pytest.raises(EnvironmentFailure, match=r"TYPESAFE_API_KEY .* in \.env.* --gateway"):
        open_model_player("jev", ModelFlags(base_url=nowhere), {"AI_GATEWAY_API_KEY": KEY})


@pytest.mark.slow
def test_a_local_model_says_what_price_is_assumed_until_it_is_given_one():
    with playing(lambda _: "left", "openai", "openai:mine") as (player, _):
        assert "--prices 0,0" in player.notice and player.choose(FORK).usd > 0
    with playing(lambda _: "left", "openai", "openai:mine", prices="0,0") as (player, _):
        assert "--prices" not in player.notice and player.choose(FORK).usd == 0


def test_a_study_cannot_name_jev():
    with pytest.raises(ValidationError):
        Backend.model_validate("jev")


def command_for(server):
    return "play", ".", "--player", SPECS[server.kind], "--base-url", server.base_url


def pick(choice):
    return answer(choice=choice, probabilities={"one": 0, "two": 0} | {choice: 1})


@pytest.mark.slow
@pytest.mark.parametrize("kind", SPECS)
def test_the_baselines_move_is_never_passed_off_as_the_models(tmp_path, monkeypatch, kind):
    monkeypatch.setenv(KEY_VARIABLE[kind], KEY)
    with FakeProvider(kind, in_turn(pick("one"), pick("nine"), pick("one"))) as server:
        ran = nightloop(coins(tmp_path), *command_for(server), "--on-invalid", "baseline", "--json")
    result = json.loads(ran.stdout)
    assert (result["scores"], result["decisions"], result["substitutions"]) == ([4], 2, 1)
    assert "with the baseline" in ran.stderr and "1 of 3 moves" in ran.stderr
    own, substitute, *_ = traced(result["games"][0])["ticks"]
    assert (own["probabilities"], own["confidence"]) == ({"one": 1, "two": 0}, 0.6)
    assert (substitute["by"], substitute["choice"]) == ("baseline", "two")
    assert "probabilities" not in substitute and "not offered" in substitute["invalid"]
    assert result["usd"] == pytest.approx(3 * own["usd"])
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    "command",
    [
        "play . --player jev",
        pytest.param("play compare . --games 2 --floor one --player jev", marks=pytest.mark.slow),
        pytest.param("play audit . --reviewer anthropic", marks=pytest.mark.slow),
    ],
)
def test_serve_is_not_given_a_key_under_another_name(tmp_path, monkeypatch, nowhere, command):
    monkeypatch.setenv("PLAYER_PASS", KEY)
    coins(tmp_path, url="http://127.0.0.1:{port}/", serve="env >seen; exit 1")
    flags = "--base-url", nowhere, "--api-key-env", "PLAYER_PASS"
    nightloop(tmp_path, *command.split(), *flags, status=3)
    seen = (tmp_path / "seen").read_text()
    assert ("PATH=" in seen, KEY in seen) == (True, False)


@pytest.mark.slow
def test_a_service_that_is_down_is_not_an_answer_for_the_baseline_to_replace(tmp_path):
    (coins(tmp_path) / ".env").write_text(f"TYPESAFE_API_KEY={KEY}\n")
    with FakeProvider("jev", in_turn(pick("one"), HttpError(503, retry_after=90))) as server:
        flags = "--on-invalid", "baseline"
        result = nightloop_json(tmp_path, *command_for(server), *flags, status=3)
    assert (result["scores"], result["decisions"], result["substitutions"]) == ([], 1, 0)


@pytest.mark.slow
def test_a_request_under_way_at_a_crash_counts_against_the_next_command(
    tmp_path, monkeypatch, state
):
    def crash(_):
        process.kill()
        process.communicate()
        return pick("one")

    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    with FakeProvider("jev", crash) as server:
        process = start_nightloop(coins(tmp_path), *command_for(server))
        wait_until(lambda: process.poll() is not None)
    [line] = (state / "play/ledger.jsonl").read_text().splitlines()
    reserved = json.loads(line)["usd"]
    with FakeProvider("jev", lambda _: pick("one")) as server:
        command = *command_for(server), "--usd", 1.5 * reserved, "--out", "out"
        assert "larger --usd" in nightloop(tmp_path, *command, status=1).stderr
        assert server.requests == []
        resumed = nightloop_json(tmp_path, *command_for(server), "--resume", "out")
    assert resumed["scores"] == [3]


@pytest.mark.slow
def test_the_loop_can_evolve_a_policy_in_prose(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYER_KEY", KEY)
    study = tmp_path / "study"
    with FakeProvider("jev", lambda seen: pick("two" if "greedy" in seen.text else "one")) as jev:
        flags = "--policy policy.md --api-key-env PLAYER_KEY --seed $NIGHTLOOP_SEED --metric"
        run = f"{PYTHON} -m loop {' '.join(command_for(jev))} {flags}"
        settings = {
            "edit": ["policy.md"],
            "coder": "command:echo Be greedy. | tee policy.md",
            "referee": "simple",
            "attempts": 1,
            "command": {"run": run, "metric": "score", "direction": "higher"},
        }
        make_study(coins(study), settings, {"policy.md": "Take little."})
        nightloop(study, "run", "--experiments", 1)
    assert verdicts(study) == ["baseline", "keep"]
    spent = Ledger(tmp_path / "state/play/ledger.jsonl", None).spent
    assert spent == pytest.approx(len(jev.requests) * 100 * JEV_USD)
