"""program.md, .env and the vision prompt, as people save them and past their limits."""

import time

import pytest

from loop.errors import BadInput
from loop.kit.conditions import url_matches
from loop.preflight.frame_store import StoredFrame, write_labels
from loop.study.extends import read_chain, settings_of
from loop.study.text_file import read_env
from loop.tasks.browser.version import flaw, prompt_flaw, read_prompt

PROGRAM = """---
edit: [test_a.py, "a, b.md"]
coder: anthropic:Big
referee: simple
browser:
  url: "http://127.0.0.1:1/"
  secrets: {Password: "a: #b"}
  milestones:
    Lobby:
      url: "**/{a,b}"
  judge:
    response: "**/end"  # why
---
Café strategy.
"""
PROMPT = """Classify it.
## big win
It says "YOU WIN", and not "DON'T GO". The reels are at rest.
![](frames/a b.jpg)
"""
PICTURES = {"frames/a b.jpg": b"\xff\xd8", "frames/other.jpg": b"\xff\xd8"}
DOUBLE, SINGLE, NBSP = "\u201c\u201d", "\u2018\u2019", "\u00a0"
PAIRS = [DOUBLE, SINGLE, "\u201e\u201c", "\u201d\u201d", "«»", (f"«{NBSP}", f"{NBSP}»")]


def curled(text, pair):
    return "".join(pair[0] + s + pair[1] if n % 2 else s for n, s in enumerate(text.split('"')))


@pytest.fixture
def program(tmp_path):
    def read(text):
        (tmp_path / "program.md").write_text(text, "utf-8")
        return settings_of(read_chain(tmp_path / "program.md"))

    return read


@pytest.fixture
def env(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / ".env").write_text(text, encoding)
        return read_env(tmp_path)

    return read


def files(text, encoding="utf-8"):
    return PICTURES | {"vision-prompt.md": text.encode(encoding)}


def meaning(text, encoding="utf-8"):
    prompt = read_prompt(files(text, encoding))
    states = [(s.name, s.phrases, s.absent, s.motions) for s in prompt.states]
    return states, list(prompt.frames.values())


# program.md


@pytest.mark.parametrize(
    "text",
    [
        *(curled(PROGRAM, pair) for pair in [*PAIRS, '\u201c"']),
        PROGRAM.replace("browser", "Browser").replace("url", "URL").replace("judge", "Judge"),
        PROGRAM.replace("simple", "Simple").replace("anthropic", "Anthropic"),
        PROGRAM.replace("anthropic:Big", "{Model: 'ANTHROPIC:Big'}"),
        PROGRAM.replace("anthropic:Big", "{Provider: Anthropic, model: Big}"),
        PROGRAM.replace("  ", NBSP * 2).replace("e: ", f"e:{NBSP}"),
        PROGRAM.replace("Big", f"Big{NBSP}").replace("---", f"---{NBSP}"),
        PROGRAM.replace("Lobby:", "  name: Lobby"),
        PROGRAM.replace("    response:", "    <<: {response: x}\n    response:"),
    ],
)
def test_settings_read_the_same_however_they_are_typed(program, text):
    settings = program(text)
    assert settings == program(PROGRAM)
    assert settings.browser.secrets == {"Password": "a: #b"}
    assert (settings.browser.milestones[0].name, str(settings.coder)) == ("Lobby", "anthropic:Big")


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("“A” or “B”", "“A” or “B”"),
        ("a banner with “A”", "a banner with “A”"),
        ('"“A”"', "“A”"),
        ("“a long\n      line”", "a long line"),
        ("\u2018it\u2019s\u2019", "it\u2019s"),
        ("1.50", "1.50"),
    ],
)
def test_only_quotes_around_a_whole_value_are_removed(program, typed, read):
    settings = program(PROGRAM.replace('response: "**/end"', f"sees: {typed}"))
    assert settings.browser.judge[0].sees == read


def test_a_secret_of_digits_is_not_a_number(program):
    assert program(PROGRAM.replace('"a: #b"', "0123")).browser.secrets == {"Password": "0123"}


@pytest.mark.parametrize("quote", "\u201e\u201a")
def test_many_opening_quotes_are_refused_quickly(program, quote):
    started = time.process_time()
    with pytest.raises(BadInput, match="10,000 values"):
        program(PROGRAM.replace("simple", "[" + f"{quote}," * 45_000))
    assert time.process_time() - started < 2


def test_an_anchor_serves_settings_and_the_users_own_names(program):
    settings = program(
        "---\nedit: a\ncommand: {run: a}\ncoder: &c {provider: gemini, prices: &p "
        "{Input: 1, Output: 2}}\nvision: {<<: *c, provider: anthropic, headers: *p}\n---"
    )
    assert (settings.vision.provider, settings.vision.prices.output) == ("anthropic", 2)
    assert settings.vision.headers == {"Input": "1", "Output": "2"}


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
MISTAKES = [
    ("simple", "simpel", ':4: referee: .* Did you mean "simple"'),
    ("anthropic", "antropic", ':3: coder.* Did you mean "anthropic"'),
    ("  judge", "  probe: ture\n  judge", ':11: .* Did you mean "true"'),
    ("      url", "      urll", ':10: unknown setting "urll" .* Did you mean "url"'),
    ("referee", "Coder", ':4: "coder" is set twice'),
    ('response: "**/end"', "- {url: a, url: b}", ':12: "url" is set twice'),
    ('"**/end"', "“**/end", ":12: a curly quote is never closed"),
    ('"**/end"', '"**/end”', ":12: not valid YAML"),
    ('"**/end"', '"\\0"', ":12: .* escape"),
    ('"**/end"', '"\\UFFFFFFFF"', ":12: not valid YAML"),
    ('response: "**/end"', "reads: a{99999999999}", ":12: .* not a regular expression"),
    ('response: "**/end"', "reads: " + "(" * 5000, ":12: .* not a regular expression"),
    ("simple", "{{x}}", ":4: expected a name"),
    ("simple", "a\x07", ":4: remove the character U.0007"),
    ("referee: simple", "attempts: !!bool x", ":4: this is not a valid bool"),
    ("referee: simple", "limits: 0x" + "f" * 9000, ":4: limits: expected"),
    ("---\nCafé", "Café", ":1: .* must end with a line of ---"),
    ("simple", "[" * 50_000, ":4: .* nested over 20 deep"),
    ("simple", "\n" + "- " * 5000, ":5: .* nested over 20 deep"),
    ("simple", "&a [*a]", ":4: this alias stands inside its own anchor"),
    ("referee: simple\n", LAUGHS, ":8: over 10,000 values"),
    ("simple", f"[&a {'x' * 50_000}{', *a' * 5000}]", ":4: over 10,000 values"),
    ("simple", "x" * 100_000, ":1: the settings are over 100,000 characters"),
    ("Café", "x" * 1_000_000, "over the limit of 1,000 kB"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_or_an_excess_is_named_with_its_line(program, old, new, message):
    with pytest.raises(BadInput, match=message):
        program(PROGRAM.replace(old, new))


# .env


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("pair", ['""', *PAIRS])
def test_dotenv_reads_the_same_however_it_is_saved(env, encoding, pair):
    text = curled('\r\nexport PW = "é #b" # why\r\nINHERITED\r\n', pair) + "A='“x”'\r\nB=a“x”"
    found = env(text, encoding)
    assert (found["PW"], found["A"], found["B"]) == ("é #b", "“x”", "a“x”")


@pytest.mark.parametrize(
    "line",
    [
        "PW: hunter2",
        "PW:hunter2",
        "hunter2",
        'PW="hunter2',
        'PW="hunter2" x',
        "PW=“hunter2",
        "$env:PW=hunter2",
        "PW=hunter2\0",
        f"PW=hunter2{' ' * 100_000}x",
    ],
    ids=lambda line: repr(line[:20]),
)
def test_a_malformed_dotenv_line_is_named_and_never_quoted(env, line):
    with pytest.raises(BadInput, match=r"\.env:4: ") as error:
        env(f"A=1\n# note\n\n{line}\nB=2\n")
    assert "hunter2" not in str(error.value).rpartition(".env")[2]


def test_dotenv_has_a_size_limit(env):
    with pytest.raises(BadInput, match="200 kB"):
        env("A=1\n" * 50_001)


# The vision prompt


@pytest.mark.parametrize(
    "text",
    [
        *(curled(PROMPT, pair).replace("'", "\u2019") for pair in [*PAIRS, "»«"]),
        PROMPT.replace("## big win", "##Big WIN ##"),
        PROMPT.replace(" ", NBSP).replace(f"a{NBSP}b", "a%20b"),
        PROMPT.replace("frames/a b.jpg", '<./frames/a b.jpg> "A title"'),
        PROMPT.replace("frames/", "frames\\"),
        PROMPT + "The players\u2019 « and » buttons.\n### notes\n##\n",
    ],
)
def test_a_prompt_reads_the_same_however_it_is_typed(text):
    [(name, phrases, absent, motions)], frames = plain = meaning(PROMPT)
    assert (name, phrases, absent) == ("big win", ("YOU WIN",), ("DON'T GO",))
    assert motions and frames
    assert meaning(text) == meaning(f"\n{text}".replace("\n", "\r\n"), "utf-16") == plain


def test_a_broken_link_is_named_with_its_line_and_the_closest_picture():
    problem = prompt_flaw(files(PROMPT + "Like Frames/other.png:\n![](Frames/other.png)"))
    assert problem.startswith("vision-prompt.md:6: it links Frames/other.png")
    assert problem.endswith('Did you mean "frames/other.jpg"?')


def test_a_prompt_past_its_limits_is_refused(tmp_path):
    assert "200 kB" in prompt_flaw(files("x" * 200_001))
    assert "201 states" in prompt_flaw(files("".join(f"## s{n}\n" for n in range(201))))
    (tmp_path / "vision-prompt.md").write_text("x" * 200_001)
    with pytest.raises(BadInput, match="200 kB"):
        write_labels(tmp_path, {})


def test_a_test_that_python_cannot_parse_for_its_depth_is_a_flaw():
    assert "too deeply" in flaw({"test_a.py": b"x = " + b"-" * 100_000 + b"1"})


@pytest.mark.parametrize(
    ("start", "unit"),
    [("## a", " "), ("", "\n"), ("", "["), ("", "!["), ("![](", " "), ("[", "1"), ('"a"', " ")],
)
def test_a_prompt_at_the_size_limit_is_read_and_labelled_quickly(tmp_path, start, unit):
    text = f'## a\nb\n{start}{unit * (199_000 // len(unit))}x"a"'
    (tmp_path / "vision-prompt.md").write_text(text)
    started = time.process_time()
    prompt_flaw(files(text))
    write_labels(tmp_path, {StoredFrame(b"", None, ""): "a"})
    assert time.process_time() - started < 2


def test_a_glob_with_many_stars_fails_quickly():
    started = time.process_time()
    assert not url_matches("**a*a" * 3 + "b", "http://b/" + "a" * 80)
    assert time.process_time() - started < 0.2
