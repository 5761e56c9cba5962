"""Times one build of a fresh handbook, without the interpreter's start."""

import os
import runpy
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from handbook import write_handbook


def timed_build(seed: int) -> tuple[float, dict[str, bytes]]:
    with TemporaryDirectory() as folder:
        source, site = Path(folder, "source"), Path(folder, "site")
        write_handbook(source, seed)
        started = time.perf_counter()
        runpy.run_path("build.py")["build"](source, site)
        seconds = time.perf_counter() - started
        return seconds, {path.name: path.read_bytes() for path in sorted(site.iterdir())}


if __name__ == "__main__":
    seconds, files = timed_build(int(os.environ.get("NIGHTLOOP_SEED", "0")))
    print(f"METRIC seconds={seconds:.4f}")
    print(f"METRIC files={len(files)}")
