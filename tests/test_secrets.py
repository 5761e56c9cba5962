"""A planted password is searched for in all that a run wrote."""

import base64
import html
import io
import json
import random
import subprocess
import zipfile
from urllib.parse import quote, quote_plus

import numpy as np
import pytest
from PIL import Image
from staging import PASSWORD, SIGN_IN, staging_study
from studies import (
    git,
    make_study,
    nightloop,
    nightloop_json,
    number_study,
    scripted_coder,
    values,
    write,
)

from loop.kit.redaction import redact
from loop.study.secrets import Privacy

KEY = "sk-pl4nted-key-0123456789"
FORMS = [
    str,
    repr,
    ascii,
    json.dumps,
    html.escape,
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: json.dumps(json.dumps(text)),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", r"\/"),
    lambda text: repr(text.encode()),
    lambda text: " ".join(text.split()),
]


@pytest.mark.parametrize("seed", range(3))
def test_a_secret_is_found_in_every_encoding(seed):
    chance = random.Random(seed)
    for _ in range(60):
        middle = "".join(chance.choices("aZ9  \"'\\/%&+<>#.*([é€😀\t", k=chance.randint(1, 12)))
        secret = f"left{middle}right"
        for form in FORMS:
            hidden = redact(f"a {form(secret)} b", [secret])
            assert "<secret>" in hidden and "left" not in hidden, (secret, hidden)


def test_a_secret_is_found_when_cut_short_or_in_base64_and_a_short_one_spoils_no_word():
    assert redact("'op3n s...esame' op3n s…", ["op3n s&sesame"]) == "'<secret>' <secret>"
    for user in ("a", "ab", "abc"):
        basic = base64.b64encode(f"{user}:op3n s&sesame".encode()).decode()
        assert "<secret>" in redact(basic, ["op3n s&sesame"])
    assert redact("al was already there", ["al"]) == "<secret> was already there"


def everything_written(folder, study, outputs):
    """By name. All of git's objects count, reachable or not."""
    objects = ["git", "-C", study, "cat-file", "--batch-all-objects", "--batch"]
    found = {"git": subprocess.check_output(objects), "output": "".join(outputs).encode()}
    return found | {str(p): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_planted_password_is_only_in_the_traces(tmp_path, site, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("WORD", PASSWORD)
    monkeypatch.setenv("ALIAS", f"https://me:{quote(PASSWORD, safe='')}@db.invalid")
    monkeypatch.setenv("NIGHTLOOP_STATE", str(tmp_path / "s/state"))
    browser = {"secrets": {"word": "${WORD}", "user": "${NOBODY:-just-a-default}"}, "trace": True}
    wrong = SIGN_IN.replace('secrets["word"]', 'secrets["word"] + "!"')
    leak = 'page.wait_for_load_state(); assert secrets["word"] * 9 == "", secrets["user"]'
    study = staging_study(tmp_path / "s", site.url, wrong, leak, browser=browser, read="notes")
    write(study, {".env": f"WORD='{PASSWORD}'", ".env.old": f"WORD='{PASSWORD}'"})
    stolen = f"cut -c6- {study}/.env"
    turns = f"env >{tmp_path}/c/env; {stolen} | tee -a test_game.py", f"{stolen}; exit 1", ":"
    ran = nightloop(
        study, "run", "--coder", scripted_coder(tmp_path / "c", *turns), "--experiments", 3
    )
    outputs = [ran.stdout, ran.stderr, nightloop(study, "show", 1).stdout]

    written = everything_written(tmp_path, study, outputs)
    leaks = {name for name, data in written.items() if b"pl4nted" in data}
    assert leaks == {str(study / ".env"), str(study / ".env.old")}
    brief = (tmp_path / "c/brief-3").read_text()
    assert brief.count("<secret>") > 5 and "just-a-default" in brief
    assert "It wrote the value of WORD" in brief
    assert ".env.old holds the value of WORD" in ran.stdout
    (trace,) = (name for name in written if name.endswith(".zip"))
    assert trace.startswith(str(study / "state"))
    with zipfile.ZipFile(trace) as opened:
        assert any(b"pl4nted" in opened.read(name) for name in opened.namelist())
    assert b"evidence" not in written["git"].replace(b"the evidence", b"")
    (evidence,) = (data for name, data in written.items() if name.endswith("evidence/0000.json"))
    shot = json.loads(evidence)["outcomes"][0]["evidence"]["shots"][-1]["image"]
    pixels = np.asarray(Image.open(io.BytesIO(base64.urlsafe_b64decode(shot))), int)
    assert (abs(pixels - (255, 0, 255)).sum(axis=2) < 60).mean() > 0.01  # Playwright's mask


def test_a_test_that_holds_a_secret_is_not_committed(tmp_path, site, monkeypatch):
    monkeypatch.setenv("WORD", PASSWORD)
    staging_study(tmp_path, site.url, browser={"secrets": {"word": "${WORD}"}})
    write(tmp_path, {"test_game.py": f"def test_it(page): page.fill('a', {PASSWORD!r})"})
    assert "test_game.py holds the value of WORD" in nightloop(tmp_path, "run", status=2).stderr


def test_a_command_gets_no_model_key_and_what_it_prints_of_dotenv_is_hidden(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("COPY", KEY)
    seen = tmp_path / "seen"
    command = {"run": f"env >{seen}; echo $DB_PASSWORD $DB_URL $MODE; exit 1"}
    study = make_study(tmp_path / "s", {"edit": "x", "attempts": 1, "command": command}, {})
    write(study, {".env": "DB_PASSWORD=pl4nted-1\nDB_URL=pg://me:pl4nted-2@db\nMODE=production"})
    brief = nightloop_json(study, "brief")["brief"]
    assert "<secret> pg://me:<secret>@db production" in brief
    assert ("pl4nted-1" in seen.read_text(), KEY in seen.read_text()) == (True, False)
    written = everything_written(study / ".git", study, [brief])
    assert not [name for name, data in written.items() if b"pl4nted" in data]


def test_a_key_that_starts_with_a_slash_is_hidden_and_a_metric_is_still_read(tmp_path):
    study = number_study(
        tmp_path, command={"run": "sh m.sh", "metric": "accuracy", "direction": "higher"}
    )
    script = 'echo METRIC accuracy=1; [ "$(cat n.txt)" = 1 ] || { echo $CLOUD_KEY; exit 1; }'
    env = "CLOUD_KEY=/dummyXUtn7FEMI/K7MD\nSORT_KEY=accuracy\n"
    write(study, {"m.sh": script, ".env": env})
    nightloop(study, "run", "--coder", "command:echo 2 >n.txt", "--experiments", 1)
    assert values(study) == [("baseline", 1), ("revert", None)]
    assert "exit status 1: <secret>" in git(study, "log", "nightloop/s")


def test_what_a_read_link_leads_to_is_never_committed(tmp_path):
    study = number_study(tmp_path, read="notes.txt", coder="command:true")
    write(study, {".env": "SITE_PASSWORD=kept-to-myself\n"})
    (study / "notes.txt").symlink_to(".env")
    for _ in range(2):
        nightloop(study, "run", "--experiments", 0)
    assert "kept-to-myself" not in git(study, "log", "-p", "nightloop/s")


def test_a_name_in_a_saved_session_is_no_secret():
    stored = [{"value": v} for v in ("book-of-gold-2", "staging2.example.com", "a81f0c93d2e7b5")]
    assert Privacy.of({}, (), {}, stored).in_text == {"a81f0c93d2e7b5"}
