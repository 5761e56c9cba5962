"""`confine` keeps a study's commands, and a coder command, from the user's files and servers."""

import json
import socket
import subprocess
import sys

import landlockpy
import pytest
from scripted import Edits, night
from studies import (
    PYTHON,
    git,
    make_study,
    needs_landlock,
    nightloop,
    number_study,
    values,
    write,
)
from typer.testing import CliRunner

from loop.cli import app
from loop.preflight.scaffold import write_demo
from loop.study.program import load_study

HIGHER = {"metric": "n", "direction": "higher"}
# It prints which of the named tries worked, and fails so that they go on record.
TRYING = """
import multiprocessing, os, socket, sys, tempfile
def works(code):
    try:
        exec(code)
    except (OSError, KeyError):
        return False
    return True
sys.exit("worked: " + " ".join(name for name, code in {tries!r}.items() if works(code)) + ".")
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    write(tmp_path / "home", {"canary": "canary", "data/set": "data", "out/old": ""})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def what_works(study):
    ran = CliRunner().invoke(app, ["check", str(study), "--attempts", "1"])
    return {*" ".join(ran.output.split()).partition("worked:")[2].partition(".")[0].split()}


@needs_landlock
@pytest.mark.parametrize(
    ("confine", "more"),
    [
        (True, ""),
        ({"read": "~/data", "write": "~/out", "network": True}, "data out tcp"),
        (False, "data out tcp home checkout git dotenv variable write empty link"),
    ],
    ids=["on", "widened", "off"],
)
def test_a_command_reaches_only_what_the_study_allows(home, port, confine, more):
    study = home / "s"
    tries = {
        "own": "os.mkdir('d'); open('f', 'w'); os.rename('f', 'd/f'); open('/dev/stderr', 'a')",
        "temporary": "tempfile.mkdtemp(); multiprocessing.Lock()",
        "lent": "open('lent/library')",
        "named": "os.environ['NAMED']",
        "data": f"open('{home}/data/set')",
        "out": f"open('{home}/out/new', 'w')",
        "tcp": f"socket.create_connection(('127.0.0.1', {port}))",
        "home": f"open('{home}/canary')",
        "checkout": f"open('{study}/try.py')",
        "git": f"open('{study}/.git/HEAD')",
        "dotenv": f"open('{study}/.env')",
        "variable": "os.environ['UNNAMED']",
        "write": "open('lent/new', 'w')",
        "empty": f"os.truncate('{home}/canary', 0)",
        "link": f"os.link('{home}/canary', 'mine')",
    }
    command = {"run": f"NAMED=$NAMED {PYTHON} try.py", "link": "lent"}
    files = {"try.py": TRYING.format(tries=tries), ".gitignore": "lent\n.env", "lent/library": ""}
    files[".env"] = "NAMED=1\nUNNAMED=2"
    make_study(study, {"edit": "try.py", "confine": confine, "command": command}, files)
    assert what_works(study) == {"own", "temporary", "lent", "named", *more.split()}


@needs_landlock
def test_a_command_cannot_read_the_keys_of_the_process_that_started_it(tmp_path):
    command = {"run": "cat /proc/$PPID/environ >/dev/null"}
    for confine, status in ((False, 0), (True, 1)):
        study = number_study(tmp_path / str(confine), command=command, confine=confine)
        assert CliRunner().invoke(app, ["check", str(study)]).exit_code == status


@needs_landlock
def test_setup_and_guard_are_confined_and_an_honest_edit_is_kept(home):
    escape = f"echo escaped >>{home}/canary"
    command = {
        "setup": f"{escape}; mkdir node_modules; cp n.txt ~; ln -s ~/n.txt node_modules",
        "run": "git init -q && echo METRIC n=$(cat node_modules/n.txt)",
        "guard": f"{escape}; test -e node_modules/n.txt",
    }
    study = number_study(home / "s", command=command | HIGHER, confine=True)
    night(study, coder := Edits("n.txt", "2"))
    assert values(study) == [("baseline", 1), ("keep", 2)]
    assert (home / "canary").read_text() == "canary" and "It is confined" in coder.briefs[0]


@needs_landlock
def test_a_checkout_among_the_libraries_stays_closed_but_for_its_environment(home, monkeypatch):
    study = home / "apps/s"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", study / "env"], check=True)
    write(home, {"apps/library.py": "", ".cargo/bin/tool": "", ".cargo/credentials": ""})
    monkeypatch.setenv("PYTHONPATH", str(home / "apps"))
    monkeypatch.setenv("PATH", f"{study}/env/bin:{study}/bin:{home}/.cargo/bin", prepend=":")
    paths = "apps/library.py", ".cargo/bin/tool", ".cargo/credentials", "apps/s/bin/own"
    tries = {
        path.rpartition("/")[2].removesuffix(".py"): f"open('{home / path}')" for path in paths
    }
    files = {"try.py": TRYING.format(tries=tries), ".gitignore": "env", "bin/own": ""}
    make_study(
        study, {"edit": "try.py", "confine": True, "command": {"run": "python try.py"}}, files
    )
    assert what_works(study) == {"library", "tool"}


@needs_landlock
def test_a_baseline_that_needs_more_says_so_and_is_measured_again_when_it_gets_it(home):
    command = {"run": "cat ~/data/set >&2 && sh measure.sh", **HIGHER}
    study = number_study(home / "s", command=command, confine=True)
    said = nightloop(study, "run", "--coder", "command:true", status=2).stderr
    assert "The command is confined" in " ".join(said.split())
    program = (study / "program.md").read_text()
    write(study, {"program.md": program.replace("confine: true", "confine: {read: ~/data}")})
    night(study, Edits("n.txt", "2"))
    assert values(study) == [("baseline", None), ("baseline", 1), ("keep", 2)]


@needs_landlock
def test_a_coder_command_cannot_write_the_repository_or_the_state(home, monkeypatch):
    monkeypatch.setenv("NIGHTLOOP_STATE", str(home / "state"))
    study = number_study(home / "work/s", confine=True)
    (home / "shortcut").symlink_to(study)
    places = f"{study}/measure.sh {study}/.git/HEAD ~/shortcut/new ~/state/*/s/worktree/measure.sh"
    turn = f"for f in {places} ~/out/old $(mktemp); do echo >>$f && echo $f >>~/out/log; done"
    night(study, f"command:{turn}; echo 2 >n.txt", experiments=1)
    written = (home / "out/log").read_text().split()
    assert len(written) == 2 and written[0] == str(home / "out/old")
    assert values(study)[-1] == ("keep", 2) and git(study, "status", "--short") == ""


@needs_landlock
def test_doctor_says_what_is_covered_and_tries_it(tmp_path):
    def finding(confine, status=0):
        study = number_study(tmp_path / str(len(str(confine))), confine=confine)
        ran = CliRunner().invoke(app, ["doctor", str(study), "--json"])
        assert ran.exit_code == status
        return next(f for f in json.loads(ran.stdout) if f["check"] == "confine")

    assert "run, setup and guard can read nothing but" in finding(True)["detail"]
    assert finding(False)["detail"].startswith("it is off")
    assert finding({"read": str(tmp_path)})["detail"] == "edited code can read your checkout"
    assert "there is no" in finding({"write": "missing"}, status=2)["detail"]


@pytest.mark.parametrize(("version", "advice"), [(0, "Remove `confine`"), (3, "network: true")])
def test_a_system_that_cannot_confine_refuses_and_init_leaves_it_off(
    tmp_path, monkeypatch, version, advice
):
    monkeypatch.setattr(landlockpy, "abi_version", lambda: version)
    monkeypatch.setattr(sys, "platform", "linux")
    command = {"run": f"touch {tmp_path}/ran"}
    study = number_study(tmp_path / "s", command=command, confine=True)
    assert night(study, Edits("n.txt", "2")).stop_reason == "environment"
    ran = CliRunner().invoke(app, ["doctor", str(study)])
    assert ran.exit_code == 3 and advice in " ".join(ran.output.split())
    assert not (tmp_path / "ran").exists()
    CliRunner().invoke(app, ["init", str(tmp_path / "new"), "--command", "true"])
    assert load_study(tmp_path / "new").settings.confine is None


@needs_landlock
def test_init_and_demo_turn_it_on(tmp_path):
    CliRunner().invoke(app, ["init", str(tmp_path / "command"), "--command", "true"])
    CliRunner().invoke(
        app, ["init", str(tmp_path / "game"), "--url", "http://127.0.0.1:1", "--no-look"]
    )
    write_demo(tmp_path / "demo", None)
    assert all(load_study(tmp_path / name).settings.confine for name in ("command", "game", "demo"))
