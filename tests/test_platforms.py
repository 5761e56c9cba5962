"""Other systems, and the workflows that run on GitHub's."""

import os
import subprocess
import sys
from types import SimpleNamespace

import yaml
from studies import PYTHON, ROOT, nightloop, write

from loop.kit import server
from loop.kit.browser import find_browser, launch


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_playwrights_browser_comes_before_a_stub_and_one_that_fails_is_passed_over(
    browser, tmp_path, monkeypatch
):
    chromium = browser.browser_type
    real = find_browser(SimpleNamespace(chromium=chromium))
    fetched = program(
        tmp_path / "fetched" / "chrome", f'PATH={os.environ["PATH"]} exec {real} "$@"'
    )
    program(tmp_path / "bin" / "chromium-browser", "echo Install the snap; exit 1")
    monkeypatch.delenv("NIGHTLOOP_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with_fetched = SimpleNamespace(executable_path=str(fetched), launch=chromium.launch)
    playwright = SimpleNamespace(chromium=with_fetched)
    assert find_browser(playwright) == str(fetched)
    program(tmp_path / "bin" / "chromium-headless-shell", "exit 1")
    with launch(playwright) as started:
        assert started.version == browser.version


def test_on_windows_the_command_names_wsl():
    as_windows = "import runpy, signal, sys; sys.platform = 'win32'; del signal.SIGHUP"
    code = f"{as_windows}; runpy.run_module('loop', run_name='__main__')"
    ran = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (ran.returncode, "Use WSL" in ran.stderr, "Traceback" in ran.stderr) == (3, True, False)


def test_on_windows_an_export_ends_its_server_with_taskkill(tmp_path, monkeypatch):
    program(tmp_path / "bin" / "taskkill", '[ "$1 $2 $3" = "/T /F /PID" ] && kill -9 "$4"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    command = f"exec {PYTHON} -m http.server {{port}} --bind 127.0.0.1"
    serve = server.ServeCommand(command, "http://127.0.0.1:{port}/", tmp_path, os.environ)
    assert serve.start() is None
    monkeypatch.setattr(server, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delattr(os, "killpg")
    serve.close()
    assert "does not answer" in serve.outage_reason()


def steps(workflow):
    [job] = yaml.safe_load(workflow.read_text())["jobs"].values()
    return job["steps"]


def test_the_night_workflow_pushes_the_notebook_whatever_else_fails():
    [push] = [s for s in steps(ROOT / "examples/night.yml") if "git push" in s.get("run", "")]
    assert push["if"] == "always()" and "nightloop report" not in push["run"]


def test_the_playtest_workflow_installs_the_sdk_that_its_model_needs(tmp_path):
    oracle = "---\nvision: openai:m\ngames: [{name: a, url: 'http://127.0.0.1:{port}/'}]\n"
    write(tmp_path, {"PLAYTEST.md": f"{oracle}serve: 'true'\n---\n"})
    nightloop(tmp_path, "playtest", "init")
    for name, needs_it in (("playtest.yml", True), ("playtest-gate.yml", False)):
        runs = [step.get("run", "") for step in steps(tmp_path / ".github/workflows" / name)]
        assert any('pip install "openai' in run for run in runs) == needs_it
