"""How far does a game get from `init`'s draft, with no key and its goal lowered to 0.8?

python benchmarks/drafts.py NAME=URL... [--out FOLDER] [--hours H] [--workers N]

Serve each game on this machine first. Every other host is blocked.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from loop.notebook.reading import read_run
from loop.referee.catches import Catches
from loop.referee.wording import ONLY_STARTS
from loop.study.program import PROGRAM, load_study

_FOUND = ("Got past", "Found a", "Found no", "Found three", "Nothing that", "No game", "Tried")


def nightloop(*arguments: object) -> tuple[str, float]:
    """What it printed, and its minutes."""
    began, command = time.monotonic(), [sys.executable, "-m", "loop", *map(str, arguments)]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    print(said, file=sys.stderr)
    return said, (time.monotonic() - began) / 60


def row(folder: Path, url: str, hours: float, workers: int) -> list[str]:
    said, drafting = nightloop("init", folder, "--url", url, "--allow-host", urlsplit(url).hostname)
    program = folder / PROGRAM
    goal = "goal: {pass_rate: 0.8, catch_rate: 0.8}"
    program.write_text(re.sub(r"(?m)^goal:.*", goal, program.read_text()))
    keyless = "--coder", "explorer", "--vision", "local"
    _, night = nightloop("run", folder, *keyless, "--hours", hours, "--workers", workers)
    history = read_run(load_study(folder)).history
    granted = [certificate for certificate in history.certificates if certificate.granted]
    verdict = "no" if not granted else ONLY_STARTS if ONLY_STARTS in granted[0].reason else "yes"
    found = " ".join(line for line in said.splitlines() if line.startswith(_FOUND))
    catches = Catches(history.mutants(history.champion) if history.records else ())
    return [folder.name, found, verdict, str(catches), f"{drafting:.1f} + {night:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", metavar="NAME=URL")
    parser.add_argument("--out", type=Path, help="keeps the studies")
    parser.add_argument("--hours", type=float, default=0.5)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    print("| game | what init found | certified | catches | minutes: init + night |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, _, url in (game.partition("=") for game in options.games):
            cells = row((options.out or Path(scratch)) / name, url, options.hours, options.workers)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
