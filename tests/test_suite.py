"""`promote --suite`, and the suite under real pytest."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

import pytest
import yaml
from exports import run_pytest, workflow
from PIL import Image
from staging import PLAY
from studies import PAGES, PYTHON, game_test, git, nightloop, nightloop_json, write

from loop.errors import BadInput
from loop.kit.promoted.film import Film, Moment, same_moments
from loop.kit.promoted.serving import serving
from loop.kit.promoted.settings import ExportSettings
from loop.notebook.repository import Repository
from loop.promote import (
    PromoteOptions,
    export,
    find_exports,
    promote_champion,
    promote_suite,
    update_exports,
)
from loop.promote.export import requirements
from loop.promote.places import Place
from loop.study.program import load_study
from loop.system.listener import Listener

WORKFLOW = ".github/workflows/nightloop-suite.yml"
DONE = 'page.get_by_text("Done").wait_for(timeout=2000)'
# Where the variable is set, each test waits for the other, so they must run at once.
MEET = """
    import os, pathlib

    def meet(page, name):
        if place := os.environ.get("MEETING"):
            pathlib.Path(place, name).touch()
            for _ in range(400):
                if len(os.listdir(place)) == 2:
                    return
                page.wait_for_timeout(100)
            raise AssertionError("alone")
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def promoted(tmp_path_factory):
    """A suite of one test, and a second study that has had its night. They share a fixed port."""
    folder, port = tmp_path_factory.mktemp("suite"), free_port()
    site = {
        "edit": ["test_game.py", "vision-prompt.md"],
        "coder": "command:true",
        "vision": "local",
        "referee": "simple",
        "attempts": 1,
        "limits": {"experiments": 0},
        "browser": {
            "url": f"http://127.0.0.1:{port}/game.html",
            "serve": f"{PYTHON} -m http.server {port} --bind 127.0.0.1 -d site",
            "judge": {"response": "**/round.json"},
        },
    }
    shutil.copytree(PAGES, folder / "games/site")
    seeing = 'meet(page, "a")', 'vision.wait_for("waiting")', PLAY, DONE
    files = {
        ".gitignore": ".env\ntest-results\n__pycache__",
        "games/site.yml": json.dumps(site),
        "games/.env": "SUITE_WORD=hunter22",
        "games/build/program.md": "---\nextends: ../site.yml\ngoal: {pass_rate: 0.1}\n---\n",
        "games/build/test_game.py": "from steps import meet\n"
        + game_test('meet(page, "b")', PLAY, DONE),
        "games/seeing/program.md": "---\nextends: ../site.yml\n"
        "browser: {secrets: {word: '${SUITE_WORD}'}}\n---\n",
        "games/seeing/test_game.py": "from steps import meet\n" + game_test(*seeing),
        "games/seeing/vision-prompt.md": '## waiting\n"WAITING FOR YOU"\n',
    }
    write(folder, files | {f"games/{name}/steps.py": MEET for name in ("build", "seeing")})
    git(folder, "init", "-q", "-b", "main")
    commit(folder)
    for name in "build", "seeing":
        nightloop(folder, "run", f"games/{name}", "--workers", 1)
    assert nightloop_json(folder, "promote", "games/build", "--suite", "suite", "--workers", 1)[
        "certified"
    ]
    commit(folder)
    return folder


@pytest.fixture
def repository(promoted, tmp_path):
    return shutil.copytree(promoted, tmp_path / "copy", symlinks=True)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Work")


def add_both(folder, branch=None):
    both = [load_study(folder / "games" / name) for name in ("build", "seeing")]
    options = PromoteOptions(branch=branch, force=True)
    return "\n".join(promote_suite(both, folder / "suite", options, Listener()).notes)


def export_alone(folder, to):
    options = PromoteOptions(to=folder / to, certify=False)
    promote_champion(load_study(folder / "games/build"), options, Listener())


def test_a_later_test_is_a_few_files_and_two_share_one_server_in_parallel(repository, tmp_path):
    assert "rapidocr" not in (repository / "suite/requirements.txt").read_text()
    assert "build: Unchanged" in add_both(repository, "pr")
    added = git(repository, "diff", "--name-only", "main", "pr").split()
    own = [f"suite/seeing/{name}" for name in ("settings.json", "steps.py", "test_game.py")]
    own.append("suite/seeing/vision-prompt.md")
    assert [p for p in added if not p.endswith(".jpg")] == [
        WORKFLOW,
        "suite/requirements.txt",
        *own,
    ]
    git(repository, "switch", "-q", "pr")
    assert git(repository, "log", "-1", "--format=%s") == "Add the game test seeing"
    assert Film.load(repository / "suite/seeing").moments[0].seen == "waiting"
    needs = (repository / "suite/requirements.txt").read_text()
    assert "rapidocr" in needs and "scipy" not in needs
    assert "SUITE_WORD" in workflow(repository / WORKFLOW)[1]
    assert git(repository, "check-attr", "linguist-generated", "suite/kit/game.py").endswith("set")
    (meeting := tmp_path / "meeting").mkdir()
    flags = "-n", "2", "--dist", "loadfile", "-W", "error::pytest.PytestWarning"
    said = run_pytest(repository, "suite", *flags, MEETING=str(meeting))
    assert "2 passed" in said and "warning" not in said


def test_a_failure_shows_its_presses_beside_a_healthy_run_without_the_readers_libraries(repository):
    game = repository / "games/site/game.html"
    game.write_text(game.read_text().replace("round.json", "lost.json").replace("#063", "#f00"))
    hidden = ("cv2", "onnxruntime", "rapidocr", "scipy")
    write(repository, {"lean.py": f"import sys; sys.modules.update(dict.fromkeys({hidden}))"})
    said = run_pytest(repository, "suite", "-p", "lean", status=1)
    assert "1 failed" in said and "warning" not in said
    junit = ElementTree.parse(repository / "test-results/junit.xml")
    assert junit.find(".//property[@name='study']").get("value") == "games/build"
    assert " s  press(" in junit.find(".//failure").text
    (picture,) = repository.glob("test-results/*/beside-healthy.png")
    sheet = Image.open(picture)
    ours, healthy = (sheet.getpixel((x, sheet.height - 40)) for x in (300, 948))
    assert ours[0] > 200 > healthy[0] and healthy[1] > healthy[2]


def test_what_the_team_edited_stays(repository):
    for name in WORKFLOW, "suite/requirements.txt":
        (repository / name).write_text((repository / name).read_text() + "# ours\n")
    said = add_both(repository)
    assert "add SUITE_WORD to it yourself" in said and "mask no secret" in said
    assert (repository / WORKFLOW).read_text().endswith("# ours\n")
    assert "# ours\nonnxruntime" in (repository / "suite/requirements.txt").read_text()
    settings = repository / "suite/build/settings.json"
    settings.write_text(settings.read_text().replace("round.json", "other.json"))
    with pytest.raises(BadInput, match=r"settings\.json would be overwritten"):
        add_both(repository)
    with pytest.raises(BadInput, match="suite is a suite"):
        export_alone(repository, "suite/x")


def test_a_studys_exports_are_found_and_updated_in_one_commit(repository):
    export_alone(repository, "alone")
    shutil.rmtree(repository / "suite/build/frames")
    (repository / "suite/build/steps.py").unlink()
    (repository / "alone/steps.py").unlink()
    commit(repository)
    study = load_study(repository / "games/build")
    assert find_exports(study) == [repository / "alone", repository / "suite/build"]
    assert update_exports(study, "mended", Listener(), certify=False).promoted
    changed = git(repository, "diff", "--name-only", "main", "mended").split()
    assert {"alone/steps.py", "suite/build/steps.py"} <= {*changed}
    assert update_exports(load_study(repository / "games/seeing"), "x", Listener()) is None


def test_a_test_that_falls_short_is_left_out_and_the_others_are_written(repository):
    program = repository / "games/seeing/program.md"
    program.write_text(program.read_text().replace("{secrets", "{judge: {sees: a win}, secrets"))
    shutil.rmtree(repository / "suite/build")
    assert "Left out: seeing" in add_both(repository)
    assert [file.parent.name for file in repository.glob("suite/*/settings.json")] == ["build"]


def test_two_servers_for_one_port_take_turns(tmp_path):
    port = free_port()

    def fetch(name):
        write(tmp_path, {f"{name}/index.html": name})
        site = {"url": f"http://127.0.0.1:{port}/", "judge": {"url": "**"}}
        site["serve"] = f"{PYTHON} -m http.server {port} --bind 127.0.0.1"
        settings = ExportSettings(
            format=1, timeout=1, max_inputs=1, study=str(tmp_path / name), **site
        )
        with serving(settings, tmp_path) as url, build_opener(ProxyHandler({})).open(url) as reply:
            return reply.read().decode()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fetch, "ab")) == ["a", "b"]


def test_requirements_are_added_to_and_renewed_only_when_they_are_ours():
    present = b"PyTest==8.0\nnumpy>=1.0,<2\n"
    assert requirements(["pytest", "numpy"], present) == present
    pinned, renewed = requirements(["pytest", "numpy"], present, renew=True).split()
    assert pinned == b"PyTest==8.0" and renewed.startswith(b"numpy>=2")


@pytest.mark.parametrize(
    ("failed", "healthy", "pairs", "then"),
    [
        ("go spin", "go spin pick spin", [0, 1], 2),
        ("go go go", "go spin", [0], 1),
        ("go spin pick spin", "go spin spin pick spin", [0, 1, 3, 4], 5),
        ("go x1", "go x2 x3", [0, 1], 2),
        ("", "go", [], 0),
    ],
)
def test_moments_are_matched_by_their_inputs(failed, healthy, pairs, then):
    def film(actions):
        return Film(1, [Moment(b"", n, action=a) for n, a in enumerate([*actions.split(), ""])])

    matched, after = same_moments(film(failed), film(healthy))
    assert ([theirs.seconds for _, theirs in matched], after[-1].seconds) == (pairs, then)


def test_the_repair_job_installs_the_languages_that_the_test_job_does(promoted):
    place = Place(Repository(load_study(promoted / "games/build")), promoted / "suite", None)
    jobs = yaml.safe_load(export.workflow(place, "suite", [], ["tesseract-ocr-rus"], None))["jobs"]
    assert all("tesseract-ocr-rus" in json.dumps(jobs[name]) for name in ("game", "repair"))
