"""What `confine` costs a browser attempt and a command's attempt.

    python benchmarks/confinement.py [--attempts N]

A confined and a free copy of each study take turns, after one attempt each that starts its worker.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from loop.notebook.git import create_repository
from loop.records import Request
from loop.run.wiring import open_checkout
from loop.study.program import load_study
from loop.system.files import write_files
from loop.system.listener import Listener

PAGES = Path(__file__).resolve().parents[1] / "tests" / "pages"
TEST = b"def test_game(game):\n    game.press(0.85, 0.5)\n    game.wait(300)\n"
TASKS = {
    "browser": f"""browser:
  url: http://127.0.0.1:{{port}}/game.html
  serve: {sys.executable} -m http.server {{port}} --bind 127.0.0.1 -d {PAGES}
  judge: {{response: "**/round.json"}}""",
    "command": "command: {run: cat test_game.py}",
}


def median_seconds(task: str, attempts: int) -> list[float]:
    """Free, and then confined."""
    with ExitStack() as stack:
        opened = []
        for confine in ("false", "true"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            program = (
                f"---\nedit: test_game.py\nvision: local\nconfine: {confine}\n{task}\n---\nPlay.\n"
            )
            write_files(folder, {"program.md": program.encode(), "test_game.py": TEST})
            create_repository(folder)
            opened += [stack.enter_context(open_checkout(load_study(folder), False, 1, Listener()))]
        seconds: list[list[float]] = [[], []]
        for seed in range(attempts + 1):
            for (ready, files), own in zip(opened, seconds, strict=True):
                began = time.monotonic()
                if (outcome := ready.task.attempt(Request(files, seed))).status != "pass":
                    sys.exit(f"The comparison is void: {outcome.error}")
                own.append(time.monotonic() - began)
    return [statistics.median(own[1:]) for own in seconds]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=30)
    count = parser.parse_args().attempts
    for name, settings in TASKS.items():
        free, confined = median_seconds(settings, count)
        print(f"{name}: {free:.3f} s free, {confined:.3f} s confined, {confined / free:.2f} times")
