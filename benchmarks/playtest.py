"""The gate on the practice arcade.

    python benchmarks/playtest.py healthy [--runs 20]   # the five healthy games, again and again
    python benchmarks/playtest.py library               # 31 games in two modes, one of which hangs

It exits 1 when a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

PRACTICE = Path(__file__).parents[1] / "sandbox" / "PLAYTEST.md"
_GAMES, _BROKEN = 31, 7


def gate(oracle: Path, scratch: Path, shows_progress: bool) -> tuple[int, set[str]]:
    """The number of visits, and the games that failed."""
    command = [sys.executable, "-m", "loop", "playtest", "gate", str(oracle), "--json"]
    ran = subprocess.run(
        [*command, "--out", str(scratch / "out")],
        stdout=subprocess.PIPE,
        stderr=None if shows_progress else subprocess.PIPE,
        text=True,
    )
    if ran.returncode and ran.stderr:
        print(ran.stderr, flush=True)
    rows = json.loads(ran.stdout)
    visits = {(row["game"], row["mode"]) for row in rows}
    return len(visits), {row["game"] for row in rows if not row["ok"]}


def healthy(scratch: Path, runs: int) -> bool:
    passes = 0
    for run in range(1, runs + 1):
        visits, failed = gate(PRACTICE, scratch, shows_progress=False)
        passes += not failed
        print(f"{passes} of {run} runs passed, each of {visits} visits", flush=True)
    return passes == runs


def library(scratch: Path) -> bool:
    settings = yaml.safe_load(PRACTICE.read_text().split("---")[1])
    settings["serve"] += f" --fault hung-page:{_BROKEN}"
    settings["games"] = [
        {"name": f"gems-{n}", "url": f"http://127.0.0.1:{{port}}/arcade/{n}?mode={{mode}}"}
        for n in range(1, _GAMES + 1)
    ]
    (scratch / "PLAYTEST.md").write_text(f"---\n{yaml.safe_dump(settings)}---\n")
    began = time.monotonic()
    visits, failed = gate(scratch, scratch, shows_progress=True)
    print(f"{visits} visits in {time.monotonic() - began:.0f} s; failed: {sorted(failed)}")
    return (visits, failed) == (2 * _GAMES, {f"gems-{_BROKEN}"})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=("healthy", "library"))
    parser.add_argument("--runs", type=int, default=20)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sys.exit(
            not (healthy(scratch, given.runs) if given.part == "healthy" else library(scratch))
        )


if __name__ == "__main__":
    main()
