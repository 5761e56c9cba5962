"""How long does the demo take, and how many model calls, beside the release's?

    python benchmarks/demos.py FOLDER [--only same today release calls]

It installs the release from git into FOLDER, and runs one night after another there. It exits 1
when a target is missed.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from attempts import held
from stamped_site import StandIn, true_state

from loop import api
from loop.kit.vision.prompt import UNKNOWN, Prompt
from loop.tasks.browser.vision_cache import VisionCache

RELEASE = "826a2b7"
NIGHTS = ("same", "today", "release", "calls")
_ROOT = Path(__file__).resolve().parents[1]
_STUDY = "program.md", "vision-prompt.md", "sandbox/test_spin.py"
_FLAGS = "--coder", "explorer", "--vision", "local", "--seed", "1", "--json"
_MOST_CALLS = 140


def install_release(venv: Path) -> Path:
    if not (venv / "bin" / "nightloop").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        source = f"git+{_ROOT.as_uri()}@{RELEASE}"
        subprocess.run([venv / "bin" / "pip", "install", "-q", source], check=True)
    return venv / "bin"


def write_releases_study(folder: Path) -> Path:
    (folder / "sandbox").mkdir(parents=True)
    for path in _STUDY:
        stored = subprocess.check_output(["git", "show", f"{RELEASE}:{path}"], cwd=_ROOT)
        (folder / path).write_bytes(stored)
    someone = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"
    for command in ("init", "-q"), ("add", "."), (*someone, "commit", "-qm", "Start"):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


def timed_night(programs: Path, command: str, study: Path) -> float:
    """The seconds to its certificate. Its log is beside the study."""
    env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    began = time.monotonic()
    with study.with_suffix(".log").open("w") as log:
        words = [str(programs / "nightloop"), command, str(study), *_FLAGS]
        ran = subprocess.run(words, env=env, cwd=study.parent, stdout=subprocess.PIPE, stderr=log)
    seconds, summary = time.monotonic() - began, json.loads(ran.stdout)
    counts = f"{summary['experiments']} experiments, {summary['attempts']} attempts"
    print(
        f"{study.name}: {seconds:.0f} s, {counts}, stopped by {summary['stop_reason']}", flush=True
    )
    return seconds if summary["certified"] else float("nan")


def counted_night(study: Path) -> bool:
    """Every answer that a test got is held against the game's true state."""
    site = shlex.join([sys.executable, str(Path(__file__).with_name("stamped_site.py"))])
    program = study / "program.md"
    program.write_text(re.sub("serve: .*", f"serve: {site} {{port}}", program.read_text()))
    model, answers, state = StandIn(), Counter[tuple[str, str]](), VisionCache.state

    def checked(
        cache: VisionCache, frame: bytes, prompt: Prompt, earlier: bytes | None = None
    ) -> str:
        answer = state(cache, frame, prompt, earlier)
        answers[true_state(frame, prompt.text), answer] += 1
        return answer

    with patch.object(VisionCache, "state", checked):
        summary = api.run(study, coder="explorer", vision=model, seed=1)
    wrong = {pair: n for pair, n in answers.items() if pair[0] != pair[1]}
    print(f"calls: {len(model.calls)} for {answers.total()} questions; (true, given): {wrong}")
    is_right = all(answer == UNKNOWN for _, answer in wrong)
    words = f"at most {_MOST_CALLS} model calls, and no wrong state"
    return held(words, summary.certified and len(model.calls) <= _MOST_CALLS and is_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=NIGHTS, default=NIGHTS)
    given = parser.parse_args()
    folder, ours, results = given.folder.resolve(), Path(sys.executable).parent, []
    for name in given.only:
        shutil.rmtree(folder / name, ignore_errors=True)
    nights = {
        "release": lambda s: timed_night(install_release(folder / "venv"), "demo", s),
        "same": lambda s: timed_night(ours, "run", write_releases_study(s)),
        "today": lambda s: timed_night(ours, "demo", s),
    }
    folder.mkdir(parents=True, exist_ok=True)
    seconds = {name: nights[name](folder / name) for name in given.only if name in nights}
    for name, most in (("same", 1 / 3), ("today", 1)):
        if {name, "release"} <= seconds.keys():
            share = seconds[name] / seconds["release"]
            results.append(
                held(f"{name}: {share:.2f} of the release's, for {most:.2f}", share <= most)
            )
    if "calls" in given.only:
        results.append(counted_night(write_releases_study(folder / "calls")))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
