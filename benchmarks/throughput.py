"""How much more do eight Dask workers get through than one, when attempts only wait?

    python benchmarks/throughput.py

It exits 1 under six times.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from clusters import dask_cluster

from loop import api
from loop.notebook.reading import read_run
from loop.study.program import load_study

_PROGRAM = """---
edit: edit.txt
command: {run: sleep 1}
referee: simple
attempts: 32
coder: command:echo more >>edit.txt
limits: {experiments: 2}
---
"""


def attempts_a_minute(folder: Path, address: str, name: str) -> float:
    """Over a whole run as its notebook has it: joining the cluster, the coder and git included."""
    api.run(folder, name=name, cluster=address)
    history = read_run(load_study(folder).overridden(name)).history
    return 60 * sum(outcome.status == "pass" for outcome in history.played) / history.seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name, dask_cluster(Path(name)) as dask:
        (study := Path(name, "study")).mkdir()
        (study / "program.md").write_text(_PROGRAM)
        (study / "edit.txt").touch()
        subprocess.run(["git", "init", "-q"], cwd=study, check=True)
        dask.add_workers(1)
        one = attempts_a_minute(study, dask.address, "one")
        dask.add_workers(7)
        eight = attempts_a_minute(study, dask.address, "eight")
    print(f"attempts a minute: {one:.0f} on one worker, {eight:.0f} on eight, x{eight / one:.2f}")
    sys.exit(eight < 6 * one)


if __name__ == "__main__":
    main()
