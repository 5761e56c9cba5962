"""Seeded fuzzing of the parsers. NIGHTLOOP_FUZZ=N runs N times as many examples."""

import json
import os
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from providers import KEY_VARIABLE, KINDS, Complete, FakeProvider, Raw, Seen
from test_files import PROGRAM, PROMPT, files

from loop.errors import BadInput, EnvironmentFailure
from loop.kit.conditions import url_matches
from loop.kit.vision.prompt import parse_prompt
from loop.models import Ask, Ledger, Message, open_model
from loop.preflight.frame_store import StoredFrame, write_labels
from loop.study.extends import read_chain, settings_of
from loop.study.settings import Backend
from loop.study.text_file import read_env
from loop.tasks.browser.version import prompt_flaw, read_prompt


def fuzz(examples):
    return settings(
        max_examples=examples * int(os.environ.get("NIGHTLOOP_FUZZ", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def soup(*words):
    return st.lists(st.sampled_from(words), max_size=8).map("".join)


MARKS = "\n\r\t \u00a0\ufeff\x85\u2028\0\"'“”„\u2018\u2019«»#*-:,.?!=\\[]{}()<>|&%1é"
YAML = [
    *("&a ", "*a", "<<: ", ": ", "- ", "? ", "\n  ", "---\n", "~", "0x_", "1:2", ".nan", "no"),
    *(f"!!{tag} " for tag in ["int", "float", "set", "omap", "map", "seq", "binary", "null"]),
    *("Name: ", "\ngoal: ", "\nvision: ", "\n  viewport: ", "\n  keep_out: ", "{changes: [0]}"),
]


@st.composite
def edited(draw, text, *words):
    """`text` with a few of its words replaced."""
    pieces = re.split(r"(\s+)", text)
    for _ in range(draw(st.integers(1, 3))):
        new = st.sampled_from(words) | soup(*words) | soup(*MARKS, *words) | st.text(max_size=3)
        pieces[draw(st.integers(0, len(pieces) - 1))] = draw(new)
    return "".join(pieces)


def saved(texts):
    encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    return st.builds(lambda text, encoding: text.encode(encoding, "replace"), texts, encodings)


def names_a_line(error, name, data):
    found = re.search(rf"{re.escape(name)}:(\d+): ", str(error))
    return found and 1 <= int(found[1]) <= data.count(b"\n") + data.count(b"\r") + 1


@fuzz(200)
@given(data=saved(edited(PROGRAM, *YAML)))
def test_any_program_is_read_or_refused_with_a_line(tmp_path, data):
    (tmp_path / "program.md").write_bytes(data)
    try:
        settings_of(read_chain(tmp_path / "program.md")).model_dump_json()
    except BadInput as error:
        assert names_a_line(error, "program.md", data)


@fuzz(100)
@given(data=saved(edited('A=hunter2\nexport B = "hunter2" # c\n', "hunter2", "C=", "export ")))
def test_any_dotenv_is_read_or_refused_without_its_values(tmp_path, data):
    (tmp_path / ".env").write_bytes(data)
    try:
        assert "\0" not in "".join(read_env(tmp_path).values())
    except BadInput as error:
        assert names_a_line(error, ".env", data) and "hunter2" not in str(error)


PROSE = "\n## ", "##", "![](", "frames/other.jpg)", "not ", "moving ", "[0, 0, 1, .5]", "unknown"


@fuzz(100)
@given(text=edited(PROMPT, *PROSE))
def test_any_prompt_is_read_or_refused_and_takes_a_label(tmp_path, text):
    if problem := prompt_flaw(files(text)):
        assert names_a_line(problem, "vision-prompt.md", text.encode())
        return
    assert all(all(state.phrases) for state in read_prompt(files(text)).states)
    (tmp_path / "vision-prompt.md").write_bytes(text.encode())
    write_labels(tmp_path, {(stored := StoredFrame(b"", None, "")): "big win"})
    states = parse_prompt((tmp_path / "vision-prompt.md").read_text("utf-8")).states
    assert [s.name for s in states if f"frames/{stored.id}.jpg" in s.frames] == ["big win"]


GLOB = {"**": ".*", "*": "[^/]*", "{a,b/}": "(a|b/)", "a": "a", "/": "/", "?": r"\?"}


@fuzz(100)
@given(parts=st.lists(st.sampled_from(list(GLOB)), max_size=5), path=soup(*"aab/?"))
def test_a_glob_matches_as_its_regular_expression_does(parts, path):
    glob, url = "/" + "".join(parts), f"http://h/{path}"
    pattern = "http://h" + "".join(GLOB[p] for p in re.findall(r"\*\*|\{.*?\}|.", glob))
    expected = any(re.fullmatch(pattern, form) for form in (url, url.partition("?")[0]))
    assert url_matches(glob, url) == url_matches(f"http://h{glob}", url) == expected


JUNK = [None, True, -1, 10**400, 1.5, "", "x", "\ud800", [], [None], ["x"], {}, {"x": 1}]


def with_junk(value, draw):
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 7)) == 7:
        return draw(st.sampled_from(JUNK))
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = with_junk(value[key], draw)
    return value


@pytest.mark.filterwarnings("ignore:.* is not a valid")
@pytest.mark.parametrize("kind", KINDS)
def test_any_reply_is_paid_for_or_a_failure_of_the_environment(kind, tmp_path):
    ask = Ask("", (Message("user", ("Hello",)),))
    with FakeProvider(kind, None) as server:
        priced = {"anthropic": "claude-haiku-5-5", "gemini": "gemini-3.8-flash"}.get(kind, "m")
        backend = Backend(provider=kind, model=priced, base_url=server.base_url, timeout=0.1)
        model = open_model(
            backend, "coder", Ledger(tmp_path / "l", None), {KEY_VARIABLE[kind]: "k"}
        )

        @fuzz(20)
        @given(data=st.data(), status=st.sampled_from([200, 200, 200, 400, 429]))
        def check(data, status):
            body = server._wire.reply(Seen("", {}, {}, model=priced), Complete("hi", thinking=1))
            body = body if status == 200 else {"error": {"message": "m", "code": 1, "details": []}}
            text = json.dumps(with_junk(body, data.draw))
            server.respond = lambda seen: Raw(text, status=status)
            with suppress(EnvironmentFailure):
                reply = model.ask(ask)
                assert reply.usd > 0 and (reply.text + reply.model).encode()

        check()
