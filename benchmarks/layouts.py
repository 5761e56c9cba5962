"""Runs the keyless demo once on each of some layouts, and counts those that end certified.

python benchmarks/layouts.py 101 102 103 --jobs 2
"""

import argparse
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEMO = Path(__file__).resolve().parents[1] / "scripts" / "demo"
LEAST_KEPT = 3


def run_layout(layout: int, folder: Path) -> bool:
    study, started = folder / f"layout-{layout}", time.monotonic()
    flags = ["--layout", str(layout), "--coder", "explorer", "--vision", "local", "--json"]
    with study.with_suffix(".log").open("w") as log:
        ran = subprocess.run([DEMO, study, *flags], stdout=subprocess.PIPE, stderr=log, check=False)
    if not ran.stdout:
        print(f"layout {layout}: exit status {ran.returncode}", flush=True)
        return False
    summary = json.loads(ran.stdout)
    baseline = f"{summary['branch']}:experiments/practice/0000/record.json"
    outcomes = json.loads(subprocess.check_output(["git", "-C", study, "show", baseline]))[
        "outcomes"
    ]
    passes = sum(outcome["status"] == "pass" for outcome in outcomes)
    print(
        f"layout {layout}: stopped by {summary['stop_reason']}; baseline {passes}/{len(outcomes)}, "
        f"{summary['experiments']} experiments, {summary['kept']} kept, "
        f"{summary['attempts']} attempts, {time.monotonic() - started:.0f} s",
        flush=True,
    )
    return bool(summary["certified"] and summary["kept"] >= LEAST_KEPT and not passes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", type=int, nargs="+")
    parser.add_argument("--jobs", type=int, default=1, help="demos to run at once")
    arguments = parser.parse_args()
    subprocess.run([DEMO.with_name("setup")], check=True)
    folder = Path(tempfile.mkdtemp(prefix="nightloop-layouts-"))
    print(f"studies and logs are in {folder}", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda layout: run_layout(layout, folder), arguments.layouts))
    print(f"{sum(results)} of {len(results)} went from no passes to a certificate")
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
