"""Does the demo's export hold up in a clean environment, and fail when the site is broken?

    nightloop demo DIR && nightloop promote DIR --to EXPORT
    python benchmarks/export.py EXPORT [--runs 59]

It exits 1 when a run ends otherwise than it should. Nothing is run twice.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from loop.study.practice import practice_site

CONDITIONS = {
    "as it is": [],
    "DPR 2": ["--device", "Desktop Chrome HiDPI"],
    "CPU throttled 4 times": ["-p", "throttle"],
}


@contextmanager
def site(export: Path, *more: str) -> Iterator[str]:
    serve = json.loads((export / "settings.json").read_text())["serve"].replace("{port}", "0")
    command = [sys.executable, "-P", "-m", "loop", *shlex.split(serve)[1:], *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def run(home: Path, url: str, runs: int, flags: list[str]) -> tuple[int, str]:
    """The passes, and what else there is to say."""
    seeds = ",".join(str(random.randrange(1, 2**31)) for _ in range(runs))
    env = {"PATH": os.defpath, "HOME": str(home), "PYTHONPATH": str(home), "NIGHTLOOP_SEED": seeds}
    env |= {k: v for k, v in os.environ.items() if k.startswith(("NIGHTLOOP_B", "PLAYWRIGHT_"))}
    command = [str(home / "venv/bin/pytest"), "--base-url", url, *flags]
    subprocess.run(command, cwd=home / "export", env=env, capture_output=True)
    report = ElementTree.parse(home / "export/test-results/junit.xml")
    cases = list(report.iter("testcase"))
    problems = [p.get("message", "") for c in cases for p in c if p.tag != "properties"]
    notes = [f"median {statistics.median(float(c.get('time', 0)) for c in cases):.1f} s"]
    if slowed := report.findall(".//property[@name='slowdown']"):
        times = statistics.median(float(found.get("value", 0)) for found in slowed)
        notes.append(f"the game's frame ran {times:.1f} times slower")
    notes += dict.fromkeys(problem.partition("\n")[0][:150] for problem in problems)
    return len(cases) - len(problems), "; ".join(notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("--runs", type=int, default=59)
    given, missed = parser.parse_args(), False
    trials: list[tuple[str, list[str], list[str], int, int]]
    trials = [(name, flags, [], given.runs, given.runs) for name, flags in CONDITIONS.items()]
    trials += [(fault, [], ["--fault", fault], 3, 0) for fault in practice_site().FAULTS]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        shutil.copytree(given.export, home / "export")
        shutil.copy(Path(__file__).with_name("throttle.py"), home)
        venv.create(home / "venv", with_pip=True)
        install = [str(home / "venv/bin/pip"), "install", "-qr", "export/requirements.txt"]
        subprocess.run(install, cwd=home, check=True, capture_output=True)
        for title, flags, fault, runs, wanted in trials:
            with site(given.export, *fault) as url:
                passes, notes = run(home, url, runs, flags)
            missed |= passes != wanted
            print(f"{'ok    ' if passes == wanted else 'MISSED'} {title}: {passes}/{runs}; {notes}")
            sys.stdout.flush()
    sys.exit(missed)


if __name__ == "__main__":
    main()
