import pytest

from loop.errors import BadInput
from loop.study.program import load_study

PROGRAM = """---
edit: [test_a.py, vision-prompt.md]
browser:
  url: http://127.0.0.1:1/
  secrets:
    password: ${PW:-plain}
  judge:
    response: "**/end"
---
Café strategy.
"""


def load(folder, text, encoding="utf-8"):
    (folder / "program.md").write_bytes(text.encode(encoding))
    return load_study(folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "judge:",
            "juge:",
            'program.md:7: unknown setting "juge" under browser. Did you mean "judge"',
        ),
        (
            "response:",
            "respons:",
            ':8: unknown setting "respons" under browser.judge. Did you mean',
        ),
        ('"**/end"', "**/end", ":8: not valid YAML"),
        ("http://", "", ":4: browser.url: .* must start with http"),
        (":1/", ":{port}/", ":3: .* needs a `serve`"),
        ("edit: [", "edit: [../x, ", ":2: edit: .* inside the study"),
        ("edit: [", 'edit: ["[z-a]", ', ":2: edit: .* not a path or a glob"),
        ("browser:", "limits: {disk: much}\nbrowser:", ":3: limits.disk: give megabytes"),
        ("browser:", "goal: {pass_rate: 95}\nbrowser:", ":3: goal.pass_rate: use a fraction"),
        ("browser:", "edit: x\nbrowser:", ':3: "edit" is set twice'),
        ("browser:", "coder: openai\nbrowser:", ':3: coder: write "openai:MODEL"'),
        ("browser:", "command: {run: x}\nbrowser:", "either `browser` or `command`"),
        ('response: "**/end"', "changes: [0, 0, 640, 480]", ":8: .* fractions"),
        ('response: "**/end"', "reads: (", ":8: .* not a regular expression"),
        ("---\nedit", "edit", ":1: the file must open with its settings"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        load(tmp_path, PROGRAM.replace(old, new))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    plain = load(tmp_path, PROGRAM)
    saved = load(tmp_path, ("\n" + PROGRAM).replace("\n", "\r\n"), encoding)
    assert (saved.settings, saved.strategy) == (plain.settings, "Café strategy.")


def test_secrets_come_from_the_environment_then_dotenv_then_the_default(tmp_path, monkeypatch):
    study = load(tmp_path, PROGRAM)
    assert (study.secrets(), study.secret_variables()) == ({"password": "plain"}, {})
    (tmp_path / ".env").write_text("PW='a${b}c'\n")
    assert load_study(tmp_path).secrets() == {"password": "a${b}c"}
    monkeypatch.setenv("PW", "exported")
    assert load_study(tmp_path).secret_variables() == {"PW": "exported"}


def test_a_missing_secret_is_named(tmp_path):
    with pytest.raises(BadInput, match=":6: PW is not set"):
        load(tmp_path, PROGRAM.replace(":-plain", "")).secrets()


@pytest.mark.parametrize(
    "milestones",
    ["{lobby: {url: '**/l'}}", "[{lobby: {url: '**/l'}}]", "[{name: lobby, url: '**/l'}]"],
)
def test_milestones_may_be_named_in_any_usual_way(tmp_path, milestones):
    study = load(tmp_path, PROGRAM.replace("  judge:", f"  milestones: {milestones}\n  judge:"))
    assert [(m.name, m.url) for m in study.settings.browser.milestones] == [("lobby", "**/l")]


def test_the_program_and_secrets_are_never_editable(tmp_path):
    study = load(tmp_path, PROGRAM.replace("[test_a.py, vision-prompt.md]", '"**"'))
    forbidden = ["program.md", ".env", "a/.env", "../x", "/x", ".git/config"]
    assert study.may_edit("src/a.py")
    assert not any(map(study.may_edit, [*forbidden, f"{study.records_folder}/0000/record.json"]))


def test_a_flag_for_the_same_provider_keeps_the_gateway(tmp_path):
    gateway = "coder: {provider: anthropic, base_url: 'http://127.0.0.1:1'}\nbrowser:"
    study = load(tmp_path, PROGRAM.replace("browser:", gateway))
    assert study.overridden(coder="anthropic:other").settings.coder.base_url == "http://127.0.0.1:1"
    assert study.overridden(coder="gemini").settings.coder.base_url is None
    with pytest.raises(BadInput, match="--hours -1"):
        study.overridden(hours=-1)


def test_an_error_names_its_own_setting_and_not_an_earlier_lookalike(tmp_path):
    lines = [
        "---",
        "edit: test_game.py  # url: link",
        "coder: {provider: openai, model: m, base_url: 'http://127.0.0.1:9'}",
        "browser:",
        "  judge: [{url: '**/won'}, {sees: a win}]",
        "  URL: http://127.0.0.1:9/",
        "  secrets:",
        "    a: ${WORDS:-x}",
        "    b: ${WORD}",
        "---",
    ]
    study = load(tmp_path, "\r\n".join(lines))
    for setting, line in {"url": 6, "sees": 5, "${WORD": 9, "link": 1}.items():
        assert f"program.md:{line}: " in str(study.error(setting, "no"))


def test_a_saved_session_may_come_in_the_variable_that_ci_gives(tmp_path, monkeypatch):
    program = PROGRAM.replace("  secrets:", "  storage_state: auth.json\n  secrets:")
    (tmp_path / "program.md").write_text(program)
    saved = '{"cookies": [{"name": "id", "value": "a1b2c3d4e5f6a7b8"}]}'
    monkeypatch.setenv("NIGHTLOOP_STORAGE_STATE", saved)
    study = load_study(tmp_path)
    assert study.session()["cookies"][0]["name"] == "id"
    assert study.secret_variables() == {"NIGHTLOOP_STORAGE_STATE": saved}
    assert study.privacy.redact("id=a1b2c3d4e5f6a7b8") == "id=<secret>"
    monkeypatch.setenv("NIGHTLOOP_STORAGE_STATE", "auth.json")
    with pytest.raises(BadInput, match="NIGHTLOOP_STORAGE_STATE: it is not Playwright's JSON"):
        load_study(tmp_path).session()
