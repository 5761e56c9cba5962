"""Each example measures its starting version, copied into a repository of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from exports import run_pytest
from studies import ROOT, git, nightloop_json, start_nightloop


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def copy(name):
        folder, ignore = tmp_path / name, shutil.ignore_patterns("node_modules", "__pycache__")
        shutil.copytree(ROOT / "examples" / name, folder, ignore=ignore)
        git(folder, "init", "-q", "-b", "main")
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Start")
        return folder

    return copy


def check(folder, seed=1, status=0):
    return nightloop_json(folder, "check", "--attempts", 1, "--seed", seed, status=status)


def passes_and_fails(folder, passing, failing):
    scores = check(folder, passing), check(folder, failing, status=1)
    return [(score["passes"], score["attempts"]) for score in scores] == [(1, 1), (0, 1)]


def test_the_build_is_timed(example):
    score = check(example("build-time"))
    assert score["value"] > 0
    assert score["metrics"] == {"files": 122}


def with_budget(folder, ms):
    """The example's own budget would make the result depend on how busy this machine is."""
    load = folder / "load.py"
    load.write_text(re.sub(r"(BUDGET_MS = \d+, )\d+", rf"\g<1>{ms}", load.read_text()))
    return folder


def test_the_server_is_measured_under_load_and_held_to_its_budget(example):
    folder = example("server-config")
    assert check(with_budget(folder, 0), status=1)["value"] is None
    score = check(with_budget(folder, 60_000))
    assert score["value"] > 50
    assert set(score["metrics"]) == {"p50_ms", "p95_ms", "cache_hit_rate"}


def test_the_pytest_suite_is_flaky(example):
    assert passes_and_fails(example("flaky-tests"), passing=1, failing=2)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_typescript_spec_is_flaky(example):
    folder = example("playwright-ts")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=folder, check=True)
    assert git(folder, "status", "--porcelain") == ""
    assert passes_and_fails(folder, passing=1, failing=2)


@pytest.mark.slow
def test_the_slot_suite_goes_from_one_run_to_one_promote(example):
    folder, studies = example("slot-suite"), ("bet", "disconnected", "paytable", "round")
    assert nightloop_json(folder, "run", *studies)["certified"]
    assert nightloop_json(folder, "promote", *studies, "--suite", "tests")["certified"]
    with start_nightloop(folder, "sandbox", "--port", 0) as site:
        try:
            url = site.stdout.readline().split()[-1]
            said = run_pytest(folder, "tests", "-n", 2, "--base-url", url, "-rA")
            assert all(f"PASSED tests/{study}/test_{study}.py" in said for study in studies)
        finally:
            site.terminate()
