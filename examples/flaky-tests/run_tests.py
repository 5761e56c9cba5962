"""Runs the suite as CI does."""

import os
import subprocess
import sys
from pathlib import Path


def run_tests(folder: Path, seed: int) -> subprocess.CompletedProcess[str]:
    env = os.environ | {
        "NIGHTLOOP_SEED": str(seed),
        "PYTHONHASHSEED": str(seed % 2**32),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-B", "-m", "pytest"]
    return subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)


if __name__ == "__main__":
    ran = run_tests(Path(__file__).parent, int(os.environ.get("NIGHTLOOP_SEED", "0")))
    print(ran.stdout, end="")
    sys.exit(ran.returncode)
