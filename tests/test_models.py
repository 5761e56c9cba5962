"""The real SDKs against a loopback server."""

import io
import json
import socket
import ssl
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image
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
    Unfinished,
    in_turn,
)

from loop.errors import BadInput, EnvironmentFailure, LimitReached, Outage
from loop.kit.vision.prompt import parse_prompt
from loop.models import (
    Ask,
    Ledger,
    Message,
    ModelVision,
    Picture,
    key_variables,
    open_model,
    resolve,
)
from loop.models.endpoint import Endpoint
from loop.study.settings import Backend

KEY = "dummy-key-1234"
UNUSED_URL = "http://127.0.0.1:9"  # for models that are opened and never asked
HELLO = Ask("Be brief.", (Message("user", ("Hello",)),), max_tokens=1000)
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
PRICES = {"input": 10, "output": 100, "cache_read": 1}
USUAL_COST = 0.003  # 100 tokens in and 20 out, at PRICES
each_provider = pytest.mark.parametrize("kind", KINDS)


def picture(colour, image_format="JPEG"):
    Image.new("RGB", (32, 32), colour).save(data := io.BytesIO(), image_format)
    return data.getvalue()


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "state" / "ledger.jsonl", 10)


@pytest.fixture
def connect(ledger):
    """Starts a server that gives these replies in turn, and opens a model on it."""
    with ExitStack() as stack:

        def connect(kind, *replies, env=None, path="", **settings):
            respond = replies[0] if callable(replies[0]) else in_turn(*replies)
            server = stack.enter_context(FakeProvider(kind, respond))
            usual = {"model": "m", "prices": PRICES, "timeout": 20}
            usual["base_url"] = server.base_url + path
            backend = Backend(provider=kind, **usual | settings)
            env = {KEY_VARIABLE[kind]: KEY} if env is None else env
            return open_model(backend, "coder", ledger, env), server

        yield connect


# Requests and replies


def test_importing_the_package_imports_no_sdk():
    code = "import sys, loop.models; print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code], text=True, cwd=Path(__file__).parent.parent
    )
    assert not {"anthropic", "google.genai", "openai", "genai_prices"} & set(modules.split())


@each_provider
def test_text_pictures_schema_and_key_reach_the_service(kind, connect):
    model, server = connect(kind, Complete('{"a": "b"}', thinking=5))
    frame = picture("red")
    reply = model.ask(Ask("Be brief.", (Message("user", ("Look", Picture(frame))),), SCHEMA))
    assert (reply.text, reply.stop, model.name) == ('{"a": "b"}', "complete", f"{kind}:m")
    [seen] = server.requests
    assert "Be brief." in seen.text and "Look" in seen.text
    assert seen.images == [frame]
    assert seen.schema["properties"] == SCHEMA["properties"]
    assert KEY in seen.headers["x-goog-api-key" if kind == "gemini" else "authorization"]


def test_claude_is_asked_to_cache_the_system_text(connect):
    model, server = connect("anthropic", "hi")
    model.ask(HELLO)
    assert server.requests[0].body["system"][0]["cache_control"] == {"type": "ephemeral"}


@each_provider
def test_cut_off_and_refused_replies_are_returned_not_retried(kind, connect):
    model, server = connect(kind, CutOff("half"), CutOff(""), Refusal())
    replies = [model.ask(HELLO) for _ in range(3)]
    assert [(r.stop, r.text) for r in replies] == [
        ("cut_off", "half"),
        ("cut_off", ""),
        ("refused", ""),
    ]
    assert len(server.requests) == 3


def test_gemini_blocked_prompt_is_a_refusal(connect):
    model, _ = connect("gemini", Raw('{"promptFeedback": {"blockReason": "SAFETY"}}'))
    assert model.ask(HELLO).stop == "refused"


def test_gemini_does_not_continue_a_reply_by_itself(connect):
    model, server = connect("gemini", Complete("half", reason="CONTINUATION"), "rest")
    assert model.ask(HELLO).stop == "cut_off"
    assert len(server.requests) == 1


@each_provider
def test_empty_assistant_turn_and_broken_text_are_sent_acceptably(kind, connect):
    model, _ = connect(kind, "mended")
    turns = (
        Message("user", ("Go \ud83d", "")),
        Message("assistant", ("",)),
        Message("user", ("Again",)),
    )
    assert model.ask(Ask("", turns)).text == "mended"


def test_settings_drop_pictures_and_override_max_tokens(connect):
    model, server = connect("anthropic", "hi", images=False, max_tokens=77)
    model.ask(Ask("s", (Message("user", ("Look", Picture(picture("red")))),)))
    assert (server.requests[0].images, server.requests[0].body["max_tokens"]) == ([], 77)


def test_long_claude_reply_is_streamed_and_a_broken_stream_is_retried(connect):
    replies = Unfinished("half"), HttpError(200), "whole"
    model, server = connect("anthropic", *replies, max_tokens=22000)
    assert model.ask(HELLO).text == "whole"
    assert [seen.body["stream"] for seen in server.requests] == [True] * 3


@pytest.mark.parametrize(
    ("kind", "field", "message"),
    [
        ("anthropic", "effort", "This model does not support the effort parameter."),
        ("gemini", "thinkingConfig", "Thinking level is not supported for this model."),
        ("openai", "reasoning_effort", "Unsupported parameter: 'reasoning_effort'"),
        ("openai", "response_format", "response_format is not supported"),
        ("openai", "max_tokens", "Use 'max_completion_tokens' instead."),
    ],
)
def test_optional_field_that_a_model_rejects_is_left_out_from_then_on(
    kind, field, message, connect
):
    model, server = connect(
        kind,
        lambda seen: HttpError(400, message) if f'"{field}"' in json.dumps(seen.body) else "ok",
    )
    ask = Ask("s", HELLO.turns, SCHEMA)
    assert [model.ask(ask).text, model.ask(ask).text] == ["ok", "ok"]
    assert len(server.requests) == 3


# Retries


@each_provider
def test_transient_faults_are_retried(kind, connect):
    faults = [HttpError(429), HttpError(529), "", Raw("<p>", "text/html"), Raw("{}"), Disconnect()]
    unsent = dict(enumerate(faults))
    model, server = connect(kind, lambda seen: unsent.pop(int(seen.text), f"answer {seen.text}"))
    asks = [Ask("", (Message("user", (str(n),)),), max_tokens=1000) for n in unsent]
    with ThreadPoolExecutor(len(asks)) as pool:
        texts = [reply.text for reply in pool.map(model.ask, asks)]
    assert texts == [f"answer {n}" for n in range(len(faults))]
    assert len(server.requests) == 2 * len(faults)


@each_provider
def test_error_inside_a_200_is_retried_and_named(kind, connect):
    model, server = connect(kind, HttpError(200, "Overloaded"), timeout=1)
    with pytest.raises(Outage, match="Overloaded"):
        model.ask(HELLO)
    assert len(server.requests) > 1


@pytest.mark.parametrize(
    ("kind", "error", "advice"),
    [
        ("anthropic", HttpError(402), "out of credit"),
        ("anthropic", HttpError(400, "Your credit balance is too low"), "out of credit"),
        ("anthropic", HttpError(429, code="enforced_spend_limit_reached"), "out of credit"),
        ("anthropic", HttpError(401), "ANTHROPIC_API_KEY"),
        ("anthropic", HttpError(404), "model's name"),
        ("anthropic", HttpError(400, "prompt is too long"), "longer context"),
        ("anthropic", HttpError(500, "Your Credit Balance is too low"), "out of credit"),
        ("openai", HttpError(429, code="billing_not_active"), "out of credit"),
        ("openai", HttpError(200, code="insufficient_quota"), "out of credit"),
        ("openai", HttpError(200, code="401"), "OPENAI_API_KEY"),
        ("openai", HttpError(429, "Request too large for m on tokens per min"), "Send less"),
        ("gemini", HttpError(402), "out of credit"),
        ("gemini", HttpError(429, "Your project exceeded its monthly spending cap"), "of credit"),
        ("gemini", HttpError(429, "Your prepayment credits are depleted."), "out of credit"),
        ("gemini", HttpError(429, "free_tier_requests, limit: 0, model: m", "PerDay"), "billing"),
        ("gemini", HttpError(400, "API key not valid."), "GEMINI_API_KEY"),
        ("gemini", HttpError(404), "model's name"),
        ("openai", HttpError(429, code="insufficient_quota"), "out of credit"),
        ("openai", HttpError(401), "OPENAI_API_KEY"),
        ("openai", HttpError(400, code="exceed_context_size_error"), "longer context"),
        ("openai", HttpError(400, "No such thing"), "rejected the request.*No such thing"),
    ],
)
def test_lasting_fault_fails_at_once_with_its_fix(kind, error, advice, connect, ledger):
    model, server = connect(kind, error, "never")
    with pytest.raises(EnvironmentFailure, match=advice) as failure:
        model.ask(HELLO)
    assert not isinstance(failure.value, Outage)
    assert (len(server.requests), ledger.spent) == (1, 0)


@each_provider
def test_wait_past_the_deadline_fails_at_once(kind, connect):
    model, server = connect(kind, HttpError(429, retry_after=86400), "never")
    with pytest.raises(Outage, match="wait of 86400 s") as outage:
        model.ask(HELLO)
    assert (len(server.requests), outage.value.wait) == (1, 86400)


@pytest.mark.parametrize(
    ("header", "wait"),
    [
        ("nan", 0),
        ("inf", 0),
        ("-5", 0),
        ("1e300", 86400),
        ("Fri, 01 Jan 2100 00:00:00 -0000", 86400),
    ],
)
def test_absurd_wait_is_ignored_or_cut_to_a_day(header, wait, connect):
    model, _ = connect("anthropic", HttpError(429, retry_after=header), timeout=0.1)
    with pytest.raises(Outage) as outage:
        model.ask(HELLO)
    assert outage.value.wait == wait


def test_wait_that_the_service_asks_for_is_kept(connect):
    model, _ = connect("gemini", HttpError(429, retry_after=0.7), "hi")
    started = time.monotonic()
    model.ask(HELLO)
    assert time.monotonic() - started >= 0.7


def test_trickling_reply_cannot_outlast_the_deadline(connect, ledger):
    model, _ = connect("anthropic", Trickle(10), timeout=0.5)
    with pytest.raises(Outage, match="timeout"):
        model.ask(HELLO)
    assert ledger.spent > 0.1  # it may yet be billed in full


def test_empty_replies_are_paid_for_only_a_few_times(connect, ledger):
    model, _ = connect("anthropic", "")
    with pytest.raises(EnvironmentFailure, match="empty reply") as failure:
        model.ask(HELLO)
    assert ledger.spent == pytest.approx(4 * USUAL_COST)
    assert not isinstance(failure.value, Outage)


@pytest.mark.parametrize(
    ("replies", "is_outage"),
    [
        ([Raw("<p>Back soon", "text/html")], True),
        ([Raw("[" * 100_000)], True),
        (["", HttpError(503, retry_after=60)], True),
        ([Raw('{"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 0}}')], False),
    ],
)
def test_useless_replies_are_an_outage_unless_metered(replies, is_outage, connect, monkeypatch):
    monkeypatch.setattr("loop.models.model._BILLED_TRIES", 2)
    with pytest.raises(EnvironmentFailure) as failure:
        connect("openai", *replies)[0].ask(HELLO)
    assert isinstance(failure.value, Outage) == is_outage


def test_restricted_gemini_account_is_not_a_refusal(connect):
    with pytest.raises(EnvironmentFailure, match="account is restricted"):
        connect("gemini", Complete(reason="PUP_LIMITED_DISABLED"))[0].ask(HELLO)


def test_https_to_a_plain_server_is_not_waited_for(ledger):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        url = f"https://127.0.0.1:{server.getsockname()[1]}"
        backend = Backend(provider="openai:m", base_url=url, prices=PRICES, timeout=2)
        asked = pool.submit(open_model(backend, "coder", ledger, {}).ask, HELLO)
        with server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert "no secure connection" in str(asked.exception())


@pytest.mark.parametrize(
    ("kind", "flood", "max_tokens"),
    [
        *((kind, {}, 1000) for kind in KINDS),
        ("anthropic", {}, 22000),
        ("anthropic", {"status": 500}, 1000),
        ("openai", {"gzip": True, "pause": 0.005}, 1000),
    ],
)
def test_endless_reply_is_refused_unread(kind, flood, max_tokens, connect, ledger):
    model, server = connect(kind, reply := Endless(**flood), max_tokens=max_tokens)
    with pytest.raises(EnvironmentFailure, match=r"too large to read.*over 20 MB") as failure:
        model.ask(HELLO)
    assert reply.hung_up.wait(5)
    assert not isinstance(failure.value, Outage)
    assert (len(server.requests), ledger.spent > 0.1) == (1, reply.status == 200)


@each_provider
def test_reply_is_not_read_after_the_deadline(kind, connect):
    model, _ = connect(kind, reply := Endless(size=1, pause=0.02), timeout=0.3)
    with pytest.raises(Outage):
        model.ask(HELLO)
    assert reply.hung_up.wait(5)


@pytest.mark.parametrize(
    ("reply", "is_charged"), [(Trickle(10), True), (HttpError(429, retry_after=10), False)]
)
def test_closing_ends_an_ask_in_another_thread(reply, is_charged, connect, ledger):
    model, server = connect("anthropic", reply)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.ask, HELLO)
        while not (server.requests and (is_charged or not ledger.spent)):
            time.sleep(0.01)
        model.close()
        assert type(asked.exception(2)) is EnvironmentFailure
    model.close()
    with pytest.raises(EnvironmentFailure, match="closed"):
        model.ask(HELLO)
    assert (len(server.requests), ledger.spent > 0.1) == (1, is_charged)


@pytest.mark.parametrize("settled", [0, 10])
def test_ask_that_waited_for_room_is_not_sent_after_closing(settled, connect, ledger):
    model, server = connect("anthropic", "hi")
    call = ledger.reserve("other", 10)
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(model.ask, HELLO)
        time.sleep(0.1)
        model.close()
        ledger.settle(call, settled)
        assert type(asked.exception(2)) is EnvironmentFailure
    assert (server.requests, ledger.spent) == ([], settled)


@each_provider
def test_server_that_is_down_costs_nothing(kind, ledger):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        backend = Backend(provider=kind, base_url=f"http://{host}", model="m", prices=PRICES)
        backend = backend.model_copy(update={"timeout": 0.2})
        model = open_model(backend, "coder", ledger, {KEY_VARIABLE[kind]: KEY})
        with pytest.raises(Outage, match=host):
            model.ask(HELLO)
    assert ledger.spent == 0


def test_a_late_retry_still_gives_gemini_its_least_deadline(connect):
    model, server = connect("gemini", HttpError(503), "hi", timeout=3)
    assert (model.ask(HELLO).text, server.rejections) == ("hi", [])


@pytest.mark.filterwarnings("ignore:.* is not a valid")
@pytest.mark.parametrize(
    ("kind", "reason", "stop"),
    [
        ("gemini", "ESCALATION", "refused"),
        ("gemini", "IMAGE_RECITATION", "refused"),
        ("gemini", "OTHER", "broken"),
        ("gemini", "MALFORMED_RESPONSE", "broken"),
        ("gemini", "NOT_INVENTED_YET", "broken"),
        ("anthropic", "schema_enforcement_failed", "broken"),
        ("openai", "tool_calls", "broken"),
    ],
)
def test_no_stop_reason_ends_the_run_however_often_it_comes(kind, reason, stop, connect):
    model, server = connect(kind, Complete("{", reason=reason))
    reply = model.ask(HELLO)
    assert (reply.stop, len(server.requests)) == (stop, 2 if stop == "broken" else 1)
    assert reason in reply.trouble


def test_a_refusal_comes_with_the_services_own_reason(connect):
    trouble = connect("anthropic", Refusal())[0].ask(HELLO).trouble
    assert "cyber" in trouble and "It signs in to a site" in trouble
    blocked = Raw('{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}')
    assert "PROHIBITED_CONTENT" in connect("gemini", blocked)[0].ask(HELLO).trouble


def test_a_certificate_error_in_the_words_of_macos_is_not_waited_for(connect, monkeypatch):
    def handshake(*_, **__):
        raise ssl.SSLCertVerificationError("\u201clocalhost\u201d certificate is not trusted")

    monkeypatch.setattr("truststore.SSLContext.wrap_socket", handshake)
    monkeypatch.setattr("ssl.SSLContext.wrap_socket", handshake)
    _, server = connect("openai", "hi")
    model, _ = connect("openai", "hi", base_url=server.base_url.replace("http", "https"), timeout=1)
    with pytest.raises(EnvironmentFailure, match="no secure connection"):
        model.ask(HELLO)


# Keys and gateways


def test_a_key_for_several_workspaces_is_told_to_name_one(ledger):
    with FakeProvider("anthropic", lambda seen: "hi", workspace="wrkspc_1") as server:
        env = {"ANTHROPIC_BASE_URL": server.base_url, "ANTHROPIC_API_KEY": KEY}
        with pytest.raises(EnvironmentFailure, match="Set ANTHROPIC_WORKSPACE_ID"):
            open_model(Backend(), "coder", ledger, env).ask(HELLO)
        env["ANTHROPIC_WORKSPACE_ID"] = "wrkspc_1"
        assert open_model(Backend(), "coder", ledger, env).ask(HELLO).text == "hi"


@each_provider
def test_a_model_on_this_machine_is_not_asked_through_a_proxy(kind, connect, monkeypatch):
    with FakeProvider(kind, lambda seen: "the proxy") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.base_url)
        monkeypatch.setenv("ALL_PROXY", proxy.base_url.replace("http", "socks5"))
        assert connect(kind, "the model")[0].ask(HELLO).text == "the model"


@each_provider
def test_a_model_elsewhere_is_asked_through_a_socks_proxy(kind, connect, monkeypatch):
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as pool:
        proxy.settimeout(20)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        model, _ = connect(kind, "hi")
        pool.submit(model.ask, HELLO)
        with proxy.accept()[0] as client:
            model.close()
            assert client.recv(1) == b"\x05"
        monkeypatch.setenv("ALL_PROXY", f"socks4://me:hunter2@127.0.0.1:{proxy.getsockname()[1]}")
        with pytest.raises(EnvironmentFailure, match="ALL_PROXY") as failure:
            connect(kind, "hi")
    assert "hunter2" not in "".join(traceback.format_exception(failure.value, limit=0))


@each_provider
def test_failure_never_quotes_a_credential(kind, connect):
    env = {KEY_VARIABLE[kind]: KEY, "TOKEN": "gateway-secret"}
    error = HttpError(401, f"Neither {KEY} nor gateway-secret is valid")
    model, _ = connect(kind, error, env=env, headers={"X-Auth": "Bearer ${TOKEN}"})
    with pytest.raises(EnvironmentFailure, match="Neither") as failure:
        model.ask(HELLO)
    shown = "".join(traceback.format_exception(failure.value))
    assert KEY not in shown and "gateway-secret" not in shown


@each_provider
def test_gateway_header_stands_in_for_a_key(kind, connect):
    headers = {"authorization": "Bearer ${TOKEN}"}
    model, server = connect(kind, "hi", env={"TOKEN": "t0ken"}, headers=headers)
    model.ask(HELLO)
    assert server.requests[0].headers["authorization"] == "Bearer t0ken"


@pytest.mark.parametrize(
    ("kind", "settings", "path"),
    [
        ("anthropic", {"path": "/gw/v1"}, "/gw/v1/messages"),
        ("gemini", {"path": "/gw/v1beta"}, "/gw/v1beta/models/m:generateContent"),
        ("gemini", {"api_version": "v1beta"}, "/v1beta/models/m:generateContent"),
        ("gemini", {"model": "m-latest"}, "/v1beta/models/m-latest:generateContent"),
    ],
)
def test_api_version_is_in_the_path_once(kind, settings, path, connect):
    model, server = connect(kind, "hi", **settings)
    model.ask(HELLO)
    assert server.requests[0].path == path


def test_address_and_key_come_from_the_given_environment(ledger):
    with FakeProvider("anthropic", lambda seen: "hi") as server:
        env = {"ANTHROPIC_BASE_URL": server.base_url, "ANTHROPIC_API_KEY": "other", "MINE": KEY}
        open_model(Backend(provider="anthropic", api_key_env="MINE"), "coder", ledger, env).ask(
            HELLO
        )
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("settings", "env", "error", "message"),
    [
        ({}, {}, EnvironmentFailure, "Set ANTHROPIC_API_KEY"),
        ({"api_key_env": "MINE"}, {"ANTHROPIC_API_KEY": KEY}, EnvironmentFailure, "Set MINE"),
        ({"headers": {"X": "${TOKEN}"}}, {}, EnvironmentFailure, "needs TOKEN"),
        ({}, {"ANTHROPIC_API_KEY": "a\nb"}, EnvironmentFailure, "line break"),
        ({"base_url": "localhost:80"}, {}, BadInput, "base_url must be"),
        ({"model": "unheard-of"}, {"ANTHROPIC_API_KEY": KEY}, BadInput, "set `prices`"),
        ({"images": False}, {"ANTHROPIC_API_KEY": KEY}, BadInput, "nothing to see"),
    ],
)
def test_unusable_settings_fail_when_the_model_is_opened(settings, env, error, message, ledger):
    backend = Backend(**{"provider": "anthropic", "base_url": UNUSED_URL} | settings)
    with pytest.raises(error, match=message):
        open_model(backend, "vision", ledger, env)


def test_missing_openai_package_says_how_to_install_it(ledger, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(EnvironmentFailure, match="pip install openai"):
        open_model(Backend(provider="openai:m", base_url=UNUSED_URL), "coder", ledger, {})


def test_key_variables_include_those_that_a_gateway_names():
    backend = Backend(provider="gemini", api_key_env="MINE", headers={"X": "Bearer ${TOKEN}"})
    assert {"MINE", "TOKEN", *KEY_VARIABLE.values()} <= key_variables(backend)


@pytest.mark.parametrize(
    ("variables", "coder", "vision"),
    [
        ("", "explorer", "local"),
        ("ANTHROPIC_API_KEY GEMINI_API_KEY OPENAI_API_KEY", "anthropic", "gemini"),
        ("ANTHROPIC_AUTH_TOKEN", "anthropic", "anthropic"),
        ("GOOGLE_API_KEY", "gemini", "gemini"),
        ("OPENAI_API_KEY", "openai", "openai"),
        ("OPENAI_API_KEY OPENAI_BASE_URL", "explorer", "local"),
    ],
)
def test_auto_follows_the_keys_that_are_set(variables, coder, vision):
    env = {"ANTHROPIC_API_KEY": ""} | dict.fromkeys(variables.split(), "x")
    assert resolve(Backend(), "coder", env).provider == coder
    assert resolve(Backend(), "vision", env).provider == vision


# Prices and the ledger


@each_provider
@pytest.mark.parametrize("role", ["coder", "vision"])
def test_every_default_model_has_a_price(kind, role, connect):
    default = resolve(Backend(), role, {KEY_VARIABLE[kind]: KEY}).model
    model, _ = connect(kind, "hi", model=default, prices=None)
    assert model.ask(HELLO).usd > 0


@each_provider
def test_cost_counts_cached_input_and_thinking(kind, connect, ledger):
    model, _ = connect(kind, Complete("hi", input=100, cached=1000, output=20, thinking=30))
    assert model.ask(HELLO).usd == ledger.spent == pytest.approx(0.001 + 0.001 + 0.005)


def test_rerouted_call_is_priced_as_the_model_that_answered(connect):
    replies = "hi", Complete("hi", model="gemini-4-argon"), Complete("hi", model="unheard-of")
    model, _ = connect("gemini", *replies, model="gemini-3.8-flash", prices=None)
    usual, rerouted, unknown = (model.ask(HELLO) for _ in replies)
    assert rerouted.model == "gemini-4-argon"
    assert rerouted.usd > usual.usd == unknown.usd


@each_provider
def test_reply_without_usage_costs_its_reservation(kind, connect):
    model, _ = connect(kind, Complete("hi", usage=False))
    assert model.ask(HELLO).usd > 0.1


@pytest.mark.parametrize(
    ("kind", "reply", "max_tokens", "least"),
    [
        ("openai", Complete("hi", output=5000), 1000, 0.5),
        ("openai", Complete("x" * 30_000, usage=False), 1000, 1),
        ("gemini", Complete("hi", output=0), 1000, 0.1),
        ("anthropic", Unfinished("half"), 22000, 2.2),
    ],
)
def test_output_that_is_uncounted_or_over_long_is_charged(kind, reply, max_tokens, least, connect):
    assert connect(kind, reply, "hi", max_tokens=max_tokens)[0].ask(HELLO).usd > least


def test_thinking_counted_only_in_the_total_is_charged(connect):
    choice = {"message": {"content": "hi"}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 1100}
    model, _ = connect("openai", Raw(json.dumps({"choices": [choice], "usage": usage})))
    assert model.ask(HELLO).usd == pytest.approx(0.101)


def test_local_model_is_free_only_when_the_settings_say_so(connect, ledger):
    ledger.limit_usd = 0
    model, _ = connect("openai", "hi", prices={"input": 0, "output": 0}, env={})
    assert (model.ask(HELLO).usd, model.caveat) == (0, "")


def test_unpriced_local_model_has_an_assumed_price_unless_it_has_credentials(connect, ledger):
    model, _ = connect("openai", "hi", Complete("hi", model="gpt-4"), prices=None, env={})
    assert model.ask(HELLO).usd == ledger.spent == pytest.approx(0.0006)
    assert model.ask(HELLO).usd > 0.001
    assert "$3 in and $15 out" in model.caveat
    with pytest.raises(BadInput, match="prices"):
        connect("openai", "hi", prices=None, api_key_env="OPENAI_API_KEY")


def test_call_that_could_pass_the_limit_is_not_made(connect, ledger):
    ledger.limit_usd = 0.05
    model, server = connect("anthropic", "hi")
    with pytest.raises(LimitReached) as reached:
        model.ask(HELLO)
    assert (reached.value.limit, server.requests) == ("usd", [])


def test_reservation_is_on_disk_before_the_call_and_settled_after(connect, ledger):
    model, _ = connect("anthropic", lambda seen: str(Ledger(ledger.path, None).spent))
    assert float(model.ask(HELLO).text) > 0.1
    assert Ledger(ledger.path, None).spent == pytest.approx(USUAL_COST)


def test_budget_survives_a_crash_that_tore_the_last_line(ledger):
    ledger.settle(ledger.reserve("m", 5), 1)
    ledger.settle(ledger.reserve("m", 4), 1)
    ledger.path.write_bytes(ledger.path.read_bytes()[:-9])
    resumed = Ledger(ledger.path, 10)
    assert resumed.spent == 5
    with pytest.raises(LimitReached):
        resumed.reserve("m", 6)
    resumed.reserve("m", 2)
    assert Ledger(ledger.path, 10).spent == 7


def test_ledger_of_a_newer_format_is_not_misread(ledger):
    ledger.path.parent.mkdir()
    ledger.path.write_text('{"format": 2}\n')
    with pytest.raises(BadInput, match="newer"):
        ledger.reserve("m", 1)


def test_two_ledgers_on_one_file_share_the_limit(ledger):
    other = Ledger(ledger.path, 10)
    other.settle(other.reserve("m", 1), 1)
    ledger.reserve("m", 6)
    with pytest.raises(LimitReached):
        other.reserve("m", 6)


def test_threads_wait_for_room_in_the_budget(connect, ledger):
    ledger.limit_usd = 0.2  # one reservation at a time
    busy = threading.Lock()

    def respond(seen):
        assert busy.acquire(blocking=False)
        time.sleep(0.02)
        busy.release()
        return "hi"

    model, _ = connect("anthropic", respond)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.ask, [HELLO] * 8))
    assert ledger.spent == pytest.approx(8 * USUAL_COST)


# Vision

PROMPT = parse_prompt(
    "A slot game.\n## ready\nStill reels.\n## bonus\nFish.\n![](frames/bonus.jpg)\n![](gone.jpg)",
    {"frames/bonus.jpg": picture("blue", "PNG")},
)


@each_provider
def test_vision_sends_the_prompt_its_examples_and_the_choices(kind, connect):
    model, server = connect(kind, '{"state": "bonus"}')
    assert ModelVision(model).state(picture("red"), PROMPT) == "bonus"
    [seen] = server.requests
    assert PROMPT.text in seen.text
    assert seen.images == [PROMPT.frames["frames/bonus.jpg"], picture("red")]
    assert seen.schema["properties"]["state"]["enum"] == ["ready", "bonus", "unknown"]


def test_example_frames_are_cached_few_and_small_and_every_state_keeps_some(connect):
    Image.new("RGB", (3000, 2000), "red").save(large := io.BytesIO(), "JPEG")
    frames = {f"{n}.jpg": large.getvalue() for n in range(30)} | {"last.jpg": picture("blue")}
    links = "".join(f"![]({n}.jpg)" for n in range(30))
    prompt = parse_prompt(f"## many\n{links}\n## one\n![](last.jpg)", frames)
    model, server = connect("anthropic", '{"state": "one"}')
    assert ModelVision(model).state(picture("green"), prompt) == "one"
    [seen] = server.requests
    assert len(seen.images) == 20 and picture("blue") in seen.images
    assert max(Image.open(io.BytesIO(image)).width for image in seen.images) == 1024
    blocks = [b for b in seen.body["messages"][0]["content"] if b["type"] == "image"]
    assert ["cache_control" in block for block in blocks] == [False] * 18 + [True, False]


def test_vision_takes_only_a_plain_answer(connect):
    states = {
        " Ready.": "ready",
        "State: **bonus**": "bonus",
        '```json\n{"state": "Ready"}\n```': "ready",
        "<think>bonus?</think>\nready": "ready",
        "not ready": "unknown",
        "ready or bonus": "unknown",
        '{"state": "jackpot"}': "unknown",
        '["ready"]': "unknown",
        CutOff("ready"): "unknown",
        Refusal("ready"): "unknown",
    }
    vision = ModelVision(connect("openai", *states)[0])
    assert {reply: vision.state(picture("red"), PROMPT) for reply in states} == states


def test_sees_is_true_only_on_a_plain_yes(connect):
    replies = '{"answer": "yes"}', "Yes.", '{"answer": "no"}', "yes and no", CutOff("yes")
    model, server = connect("gemini", *replies)
    answers = [ModelVision(model).sees(picture("red"), "a win banner") for _ in replies]
    assert answers == [True, True, False, False, False]
    assert "a win banner" in server.requests[0].text
