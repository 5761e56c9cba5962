"""Small real studies, and the real command line to run them with."""

import json
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
import yaml
from typer.testing import CliRunner

from loop.cli import app
from loop.system.confinement import why_unavailable

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "tests" / "pages"
PYTHON = shlex.quote(sys.executable)
NIGHTLOOP = [sys.executable, "-P", "-m", "loop"]
needs_landlock = pytest.mark.skipif(bool(why_unavailable(network=False)), reason="needs Landlock")


def slow_after(count, cases):
    """The cases of a parametrized test, of which only the first `count` run without --slow."""
    rest = (case if isinstance(case, tuple) else (case,) for case in cases[count:])
    return [*cases[:count], *(pytest.param(*case, marks=pytest.mark.slow) for case in rest)]


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    return subprocess.check_output(["git", "-C", folder, *identity, *args], text=True).strip()


def nightloop(folder, *args, status=0):
    ran = subprocess.run([*NIGHTLOOP, *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran


def nightloop_json(folder, *args, status=0):
    return json.loads(nightloop(folder, *args, "--json", status=status).stdout)


def start_nightloop(folder, *args):
    command = [*NIGHTLOOP, *map(str, args)]
    # A suite that runs under nohup, or in the background, would pass its ignored signals on.
    ignored = [s for s in (signal.SIGHUP, signal.SIGINT) if signal.getsignal(s) is signal.SIG_IGN]
    for ending in ignored:
        signal.signal(ending, lambda *_: None)
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def command_line(process):
    """Empty for a process that has ended."""
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def log_rows(folder):
    """What `log --json` prints. It only reads, so it is spared a process of its own."""
    ran = CliRunner().invoke(app, ["log", str(folder), "--json"], catch_exceptions=False)
    assert ran.exit_code == 0, ran.output
    return json.loads(ran.stdout)


def values(folder):
    return [(row["verdict"], row["value"]) for row in log_rows(folder)]


def verdicts(folder):
    return [row["verdict"] for row in log_rows(folder)]


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(dedent(text).lstrip("\n"))


def make_study(folder, settings, files, commit=True):
    program = f"---\n{yaml.safe_dump({'name': 's', **settings})}---\nMake it better.\n"
    write(folder, {"program.md": program, **files})
    git(folder, "init", "-q", "-b", "main")
    if commit:
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Start")
    return folder


def number_study(folder, commit=True, **settings):
    """The metric is the number in n.txt, and higher is better."""
    command = {"run": "sh measure.sh", "metric": "n", "direction": "higher"}
    files = {"n.txt": "1\n", "measure.sh": 'echo "METRIC n=$(cat n.txt)"\n'}
    settings = {"edit": ["n.txt"], "attempts": 2, "command": command, **settings}
    return make_study(folder, settings, files, commit)


def page_study(folder, test, prompt="", browser=None, **settings):
    """The small game in tests/pages: a held press on its button ends a round."""
    serve = f"{PYTHON} -m http.server {{port}} --bind 127.0.0.1 -d {shlex.quote(str(PAGES))}"
    browser = {
        "url": "http://127.0.0.1:{port}/game.html",
        "serve": serve,
        "judge": {"response": "**/round.json"},
        **(browser or {}),
    }
    edit = ["test_game.py", "vision-prompt.md"]
    settings = {"edit": edit, "referee": "simple", "attempts": 1, "browser": browser, **settings}
    return make_study(folder, settings, {"test_game.py": test, "vision-prompt.md": prompt})


def game_test(*lines):
    return "def test_game(page, game, vision, secrets):\n" + "".join(f"    {s}\n" for s in lines)


def scripted_coder(folder, *turns):
    """A command coder that runs one shell snippet a turn, and keeps each brief in `folder`."""
    write(folder, {f"turn-{n}.sh": turn for n, turn in enumerate(turns, 1)})
    here = shlex.quote(str(folder))
    script = f"n=$(($(ls {here} | grep -c brief) + 1)); cat >{here}/brief-$n; . {here}/turn-$n.sh"
    return f"command:{script}"
