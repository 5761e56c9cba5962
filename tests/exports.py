"""Runs an export as its user would, where Nightloop cannot be imported."""

import os
import shutil
import subprocess
import sys

import yaml

# As `python -m pytest`, which puts the current folder's modules first.
_WITHOUT_NIGHTLOOP = """
import os, sys, pytest
sys.path.insert(0, os.getcwd())
sys.path[:] = [p for p in sys.path if not os.path.isdir(os.path.join(p, "loop", "kit"))]
sys.exit(pytest.main())
"""


def run_pytest(folder, *args, status=0, **env):
    kept = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_") and "_KEY" not in k}
    command = [sys.executable, "-P", "-c", _WITHOUT_NIGHTLOOP, "-q", *map(str, args)]
    ran = subprocess.run(command, cwd=folder, env=kept | env, capture_output=True, text=True)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran.stdout


def workflow(file):
    """Its triggers, and the test's environment. It is linted where actionlint is installed."""
    if shutil.which("actionlint"):
        subprocess.run(["actionlint", file], check=True)
    read = yaml.load(file.read_text(), yaml.BaseLoader)
    (env,) = [step["env"] for step in read["jobs"]["game"]["steps"] if "env" in step]
    return set(read["on"]), env
