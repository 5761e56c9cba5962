"""Promoting a browser study's champion, and running the export with real pytest."""

import io
import json
import shutil
from xml.etree import ElementTree

import pytest
from exports import run_pytest, workflow
from PIL import Image
from providers import FakeProvider
from staging import PASSWORD, PLAY, SIGN_IN, staging_study
from studies import PAGES, game_test, git, nightloop, nightloop_json, page_study, write
from test_model_coder import backend

from loop.kit.promoted.settings import ExportSettings

GOAL = {"pass_rate": 0.1}
DONE = 'page.get_by_text("Done").wait_for(timeout=500)'
SUITE = {
    "tests/conftest.py": """
        import pytest

        @pytest.fixture
        def game():
            return "chess"

        @pytest.fixture
        def page():
            return 12
    """,
    "tests/kit.py": "OURS = True",
    "tests/test_game.py": """
        import conftest, kit, steps

        def test_game(game, page):
            assert (game, page, kit.OURS, steps.OURS) == ("chess", 12, True, True)
            assert not hasattr(conftest, "vision")
    """,
}


def forced(study, *args):
    nightloop(study, "run", "--experiments", 0, "--coder", "command:true")
    return nightloop_json(study, "promote", "--force", *args)


def test_an_export_is_certified_and_sits_in_a_suite_on_a_clean_branch(tmp_path):
    test = "from steps import play\n" + game_test("play(game)", DONE)
    study = page_study(tmp_path, test, goal=GOAL)
    write(study, {"steps.py": f"def play(game): {PLAY}", "unused.py": "", **SUITE})
    git(study, "add", "-A")
    git(study, "commit", "-qm", "Add a suite")
    nightloop(study, "run")
    assert "folder of its own" in nightloop(study, "promote", "--to", "tests", status=2).stderr
    git(study, "config", "user.name", "Owner")
    git(study, "config", "user.email", "owner@localhost")
    done = nightloop_json(study, "promote", "--to", "tests/slot", "--branch", "pr")
    assert (done["certified"], done["commit"]) == (True, git(study, "rev-parse", "pr"))
    assert git(study, "status", "--porcelain") == ""
    message = git(study, "log", "--format=%an%n%B", "main..pr")
    assert message.startswith("Owner\n") and message.count("Certificate: ") == 1
    assert "fresh attempts under pytest" in message
    added = git(study, "diff", "--name-only", "main", "pr").split()
    assert [path for path in added if not path.startswith("tests/slot/") or "unused" in path] == [
        ".github/workflows/nightloop-tests-slot.yml"
    ]
    git(study, "switch", "-q", "pr")
    write(study, {"steps.py": "OURS = True"})
    shutil.copytree(study / "tests/slot", study / "tests/a-copy")
    write(study, {"tests/a-copy/steps.py": "def play(game): assert 'a copy' == 'the first'"})
    said = run_pytest(study, "tests", status=1)
    assert "1 failed, 2 passed" in said and "FAILED tests/a-copy" in said
    assert "pull_request" in workflow(study / added[0])[0]
    assert (
        "there is a branch pr"
        in nightloop(study, "promote", "--to", "x", "--branch", "pr", status=2).stderr
    )


@pytest.mark.slow
def test_a_failure_leaves_a_screenshot_and_junit_and_no_secret(tmp_path, site, monkeypatch):
    monkeypatch.setenv("WORD", PASSWORD)
    browser = {"secrets": {"word": "${WORD}"}, "url": f"{site.url}/?seed={{seed}}"}
    lines = SIGN_IN, 'assert "again" not in page.content(), page.content()', PLAY
    study = staging_study(tmp_path / "s", site.url, *lines, browser=browser)
    out = tmp_path / "a-folder"
    assert not forced(study, "--to", out)["certified"]
    (file,) = out.glob(".github/workflows/*.yml")
    assert workflow(file)[1]["WORD"] == "${{ secrets.WORD }}"
    assert not any(b"pl4nted" in f.read_bytes() for f in out.rglob("*.*") if f.is_file())

    site.faults["/round.json"] = 404  # the test does not notice, so only the judge can
    said = run_pytest(out, "--base-url", site.url.replace("127.0.0.1", "localhost"), status=1)
    assert "before the judge was met" in said and "NIGHTLOOP_SEED=" in said
    (picture,) = out.glob("test-results/*/failure.png")
    assert Image.open(picture).size == (1280, 720)

    before = len(site.logins)
    said = run_pytest(out, status=1, WORD="wr0ng pl4nted/word", NIGHTLOOP_SEED="7")
    junit = (out / "test-results/junit.xml").read_text()
    assert ElementTree.fromstring(junit).find(".//property[@name='seed']").get("value") == "7"
    assert "<secret>" in said and "pl4nted" not in said + junit
    assert len(site.logins) == before + 1
    assert "WORD is not set" in run_pytest(out, status=1, WORD="")


@pytest.mark.slow
def test_only_files_that_promote_wrote_are_replaced(tmp_path):
    study = page_study(tmp_path, game_test("pass"))
    write(study, {"out/conftest.py": "mine", "out/notes.txt": "mine"})
    nightloop(study, "run", "--experiments", 0, "--coder", "command:true")
    assert "has no certificate" in nightloop(study, "promote", "--to", "out", status=2).stderr
    again = "promote", "--to", "out", "--force"
    assert "out/conftest.py would be overwritten" in nightloop(study, *again, status=2).stderr
    assert sorted(file.name for file in (study / "out").iterdir()) == ["conftest.py", "notes.txt"]
    (study / "out/conftest.py").unlink()
    nightloop(study, *again)
    write(study, {"program.md": (study / "program.md").read_text().replace("round", "other")})
    changed = nightloop_json(study, *again)["files"]
    assert changed == [str(study / "out" / name) for name in ("settings.json", "promoted.json")]
    shutil.copytree(study / "out", study / "copy")
    nightloop(study, "promote", "--to", "copy", "--force")
    assert len(list(study.glob(".github/workflows/*"))) == 2
    write(study, {"out/test_game.py": "# edited"})
    assert "out/test_game.py would be" in nightloop(study, *again, status=2).stderr


def model_night(folder, server, monkeypatch, test, **browser):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    prompt = "## waiting\nNothing has happened.\n## over\nThe round has been played.\n"
    vision = backend("anthropic", server)
    page_study(folder, test, prompt, browser, vision=vision, goal=GOAL, coder="command:true")
    nightloop(folder, "run", "--experiments", 0)
    monkeypatch.delenv("ANTHROPIC_API_KEY")


def corner(seen):
    return Image.open(io.BytesIO(seen.images[-1])).getpixel((5, 5))


LOOKING = game_test('assert vision.state() == "waiting"', PLAY, 'assert vision.state() == "over"')


@pytest.mark.slow
def test_a_models_answers_teach_the_local_reader(tmp_path, monkeypatch):
    def respond(seen):
        _, green, blue = corner(seen)
        return json.dumps({"state": "over" if green > blue else "waiting"})

    with FakeProvider("anthropic", respond) as server:
        model_night(tmp_path, server, monkeypatch, LOOKING)
        asked = len(server.requests)
        assert nightloop_json(tmp_path, "promote", "--to", "out")["certified"]
        assert len(server.requests) == asked
    frames = {file.name.partition("-")[0] for file in (tmp_path / "out/frames").glob("*.jpg")}
    assert frames == {"waiting", "over"}
    assert "anthropic" not in (tmp_path / "out/requirements.txt").read_text()


@pytest.mark.slow
def test_what_only_a_model_can_see_is_offered_as_a_nightly_job(tmp_path, site, monkeypatch):
    faint = (PAGES / "game.html").read_text().replace('"#063"', '"#1b2c4e"')
    site.pages["/"] = faint.replace("ROUND OVER 42", "WAITING FOR YOU").replace(
        "15 * Math", "0 * Math"
    )

    def respond(seen):
        return json.dumps({"state": "over" if corner(seen)[2] > 73 else "waiting"})

    with FakeProvider("anthropic", respond) as server:
        model_night(tmp_path, server, monkeypatch, LOOKING, url=site.url, serve=None)
        said = nightloop(tmp_path, "promote", "--to", "out", status=1).stdout
        assert "falls short" in said and "--nightly" in said
        assert not (tmp_path / "out").exists()
        nightloop(tmp_path, "promote", "--to", "out", "--nightly", "--no-certify")
        assert "1 skipped" in run_pytest(tmp_path / "out")
        assert "1 passed" in run_pytest(
            tmp_path / "out", NIGHTLOOP_NIGHTLY="1", ANTHROPIC_API_KEY="dummy"
        )
    triggers, env = workflow(tmp_path / ".github/workflows/nightloop-out.yml")
    assert (triggers, "ANTHROPIC_API_KEY" in env) == ({"schedule", "workflow_dispatch"}, True)


@pytest.mark.parametrize(
    ("base", "url", "glob"),
    [
        ("https://b.invalid", "https://b.invalid/play/x?s={seed}", "https://b.invalid/api"),
        ("http://b:1/pr-7/", "http://b:1/pr-7/play/x?s={seed}", "http://b:1/pr-7/api"),
        ("http://b/play/x?k=1", "http://b/play/x?k=1&s={seed}", "http://b/api"),
    ],
)
def test_base_url_moves_the_address_and_the_judge(base, url, glob):
    here = {"url": "http://a/play/x?s={seed}", "judge": [{"response": "http://a/api"}]}
    moved = ExportSettings(format=1, timeout=1, max_inputs=1, **here).moved_to(base)
    assert (moved.url, moved.judge[0].response) == (url, glob)


def test_an_export_reads_its_env_and_its_prompt_as_the_night_did(tmp_path):
    test = game_test(
        'assert secrets["word"] == "hunter22"', 'assert vision.state() == "waiting"', PLAY, DONE
    )
    study = page_study(tmp_path, test, browser={"secrets": {"word": "${GAME_PASSWORD}"}})
    (study / "vision-prompt.md").write_bytes(b"Name it.\r## waiting\rStill.\r## over\rPlayed.\r")
    git(study, "add", "-A")
    git(study, "commit", "-qm", "Save the prompt with CR line ends")
    write(study, {".env": "GAME_PASSWORD=\u201chunter22\u201d"})
    forced(study, "--to", "out")
    assert "1 passed" in run_pytest(study / "out")
