"""Does `repair`, with no key, mend each redesign of the practice slot, and never a bug?

    nightloop demo DIR --layout N
    python benchmarks/repair.py DIR [--goal 0.5] [--workers 4] [--keep FOLDER] [ROW ...]

A row is one switch, or several joined by +. Without any, it runs the three redesigns, the twelve
bugs, and each bug with a moved button, each on its own copy of the night. It exits 1 when a
diagnosis is wrong.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sandbox import BUGS, REDESIGNS

ROWS = (*REDESIGNS, *BUGS, *(f"moved-button+{bug}" for bug in BUGS))


def expected(row: str) -> str:
    switches = set(row.split("+"))
    return "broken" if switches & {*BUGS} else "changed" if switches & {*REDESIGNS} else "healthy"


def repair(
    night: Path, copy: Path, row: str, goal: float | None, flags: list[str]
) -> tuple[str, str]:
    """The diagnosis, and the start of its evidence."""
    program = shutil.copytree(night, copy) / "program.md"
    faults = "".join(f" --fault {switch}" for switch in row.split("+"))
    text = re.sub(r"(serve: .*--port \S+)", rf"\1{faults}", program.read_text())
    program.write_text(re.sub(r"pass_rate: [\d.]+", f"pass_rate: {goal}", text) if goal else text)
    command = [sys.executable, "-P", "-m", "loop", "repair", "--coder", "explorer", "--json"]
    with (copy / ".git/repair.log").open("w") as log:
        ran = subprocess.run([*command, *flags], cwd=copy, stdout=subprocess.PIPE, stderr=log)
    if not ran.stdout:
        return f"exit {ran.returncode}", (copy / ".git/repair.log").read_text()[-600:]
    found = json.loads(ran.stdout)
    return found["diagnosis"], " | ".join(found["evidence"][:4])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("night", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--goal", type=float, help="a lower pass rate, for a shorter certificate")
    parser.add_argument("--keep", type=Path, help="a folder for the copies and their bug reports")
    parser.add_argument("--workers")
    given = parser.parse_intermixed_args()
    right, flags = 0, ["--workers", given.workers] if given.workers else []
    with tempfile.TemporaryDirectory() as scratch:
        for row in given.rows:
            began = time.monotonic()
            diagnosis, words = repair(
                given.night, Path(given.keep or scratch, row), row, given.goal, flags
            )
            right += (is_right := diagnosis == expected(row))
            mark, seconds = "ok" if is_right else "WRONG", time.monotonic() - began
            print(f"{mark:<6}{row}: {diagnosis} in {seconds:.0f} s. {words}", flush=True)
    print(f"{right} of {len(given.rows)} diagnoses were right.")
    sys.exit(right < len(given.rows))


if __name__ == "__main__":
    main()
