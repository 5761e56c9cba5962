"""The engine's own cost an experiment, beside GEPA's and OpenEvolve's.

    python benchmarks/overhead.py [--experiments N] [--rounds N]

Each tool, at its defaults, raises the number in a one-line program. An instant stand-in for the
model gives all three the same proposals, and every tenth is an improvement. A run's cost is the
mean time from one proposal to the next, which leaves out start-up and counts occasional work such
as checkpoints. It exits 1 when a tool did not do the whole job.
"""

import argparse
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from loop import api

EVERY = 10  # proposals to an improvement
START = 1000
PROGRAM = """---
name: overhead
edit: [toy.py]
command: {metric: n, direction: higher}
---
Raise n.
"""


def source(number: int) -> str:
    """Proposal 0 is the start. A bad one is worse than that, so worse than any parent."""
    return f"n = {START - number if number % EVERY else START + number}"


def require(held: bool, words: str) -> None:
    if not held:
        sys.exit(f"The comparison is void: {words}.")


@dataclass
class Toy:
    """The coder and the task. It logs to files because OpenEvolve calls both from a worker."""

    logs: Path
    made: int = 0

    def propose(self) -> str:
        self.made += 1
        self._log("proposed", str(time.monotonic()))
        return source(self.made)

    def score(self, text: str) -> float:
        self._log("measured", text.strip())
        return int(text.removeprefix("n = ")) / 1e6  # GEPA stops proposing at a score of 1

    def read(self, log: str) -> list[str]:
        return (self.logs / log).read_text().splitlines()

    def _log(self, log: str, line: str) -> None:
        with (self.logs / log).open("a") as file:
            file.write(f"{line}\n")


@dataclass
class _ForNightloop:
    toy: Toy

    def propose(self, turn: api.Turn) -> api.Edit:
        text = self.toy.propose()
        return api.Edit(f"Set {text}", {"toy.py": text})

    def attempt(self, files: Mapping[str, bytes], seed: int) -> api.Result:
        return api.Result(value=self.toy.score(files["toy.py"].decode()))


def with_nightloop(toy: Toy, folder: Path, experiments: int) -> str:
    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=folder, text=True)

    (folder / "program.md").write_text(PROGRAM)
    (folder / "toy.py").write_text(source(0))
    git("init", "-q")
    parts = _ForNightloop(toy)
    summary = api.run(folder, coder=parts, task=parts, experiments=experiments, seed=0)
    require(summary.kept == experiments // EVERY, f"Nightloop ended with {summary}")
    trailers = git("log", "--format=%(trailers:key=Nightloop-Experiment,valueonly)", summary.branch)
    commits = len(set(trailers.split()) - {"0"})
    require(commits == experiments, f"Nightloop committed {commits} experiments")
    return git("show", f"{summary.branch}:toy.py")


@dataclass
class _ForGepa:
    toy: Toy
    propose_new_texts = None

    def evaluate(
        self, batch: Sequence[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> Any:
        scores = [self.toy.score(candidate["toy"]) for _ in batch]
        return EvaluationBatch(scores, scores, scores if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Any, components_to_update: list[str]
    ) -> dict[str, list[dict[str, str]]]:
        return {"toy": [{"Feedback": f"scored {score}"} for score in eval_batch.scores]}

    def log(self, message: str) -> None: ...


def with_gepa(toy: Toy, folder: Path, experiments: int) -> str:
    adapter: Any = _ForGepa(toy)
    result: Any = optimize(
        seed_candidate={"toy": source(0)},
        trainset=[0],
        adapter=adapter,
        reflection_lm=lambda prompt: f"```\n{toy.propose()}\n```",
        stop_callbacks=lambda gepa_state: toy.made >= experiments,
        logger=adapter,
    )
    kept = len(result.candidates) - 1
    require(kept == experiments // EVERY, f"GEPA kept {kept} proposals")
    return str(result.best_candidate["toy"])


@dataclass
class _ForOpenEvolve:
    toy: Toy
    settings: object

    async def generate_with_context(
        self, system_message: str, messages: list[dict[str, str]], **options: object
    ) -> str:
        (parent,) = re.findall(r"# Current Program\n```.*\n(.*)", messages[-1]["content"])
        return f"<<<<<<< SEARCH\n{parent}\n=======\n{self.toy.propose()}\n>>>>>>> REPLACE"


def _evaluate(toy: Toy, path: str) -> dict[str, float]:
    return {"combined_score": toy.score(Path(path).read_text())}


def with_openevolve(toy: Toy, folder: Path, experiments: int) -> str:
    from openevolve.api import run_evolution
    from openevolve.config import Config, LLMConfig, LLMModelConfig

    (program := folder / "toy.py").write_text(source(0))
    model = LLMModelConfig(name="instant", init_client=partial(_ForOpenEvolve, toy))
    llm = LLMConfig(models=[model], api_base="http://127.0.0.1:9", api_key="unused")
    config = Config(llm=llm, log_level="ERROR")
    result = run_evolution(program, partial(_evaluate, toy), config, experiments, str(folder))
    return str(result.best_code)


@dataclass(frozen=True)
class Tool:
    name: str
    run: Callable[[Toy, Path, int], str]  # gives the best program
    writes: str


TOOLS = (
    Tool("Nightloop", with_nightloop, "one git commit an experiment, and its journal"),
    Tool("GEPA", with_gepa, "nothing, as it has no run_dir by default"),
    Tool(
        "OpenEvolve",
        with_openevolve,
        "a temporary file an experiment, a checkpoint every 100, and the best program",
    ),
)


@dataclass(frozen=True)
class Cost:
    milliseconds: float  # an experiment
    evaluations: int
    files: int
    kilobytes: float


def measure(tool: Tool, experiments: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "study")).mkdir()
        toy = Toy(Path(name))
        best = tool.run(toy, folder, experiments).strip()
        times, measured = list(map(float, toy.read("proposed"))), toy.read("measured")
        files = [path for path in folder.rglob("*") if path.is_file()]
        kilobytes = sum(path.stat().st_size for path in files) / 1e3
    require(len(times) == experiments, f"{tool.name} asked for {len(times)} proposals")
    require(
        set(measured) == set(map(source, range(experiments + 1))),
        f"{tool.name} did not measure every proposal",
    )
    require(best == source(experiments // EVERY * EVERY), f"{tool.name} ended at {best!r}")
    milliseconds = 1e3 * (times[-1] - times[0]) / (experiments - 1)
    return Cost(milliseconds, len(measured), len(files), kilobytes)


def measure_apart(tool: Tool, experiments: int) -> Cost:
    """In a new process, so that no tool inherits another's heap, log handlers or signals."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, tool, experiments).result()


def report(costs: Mapping[Tool, Sequence[Cost]]) -> None:
    medians = {tool: statistics.median(c.milliseconds for c in costs[tool]) for tool in TOOLS}
    print(f"\n{'':10} {'median ms':>10} {'x Nightloop':>12} {'evaluations':>12}  left on disk")
    for tool, median in medians.items():
        last = costs[tool][-1]
        print(
            f"{tool.name:10} {median:10.2f} {median / medians[TOOLS[0]]:12.3f} "
            f"{last.evaluations:12}  {last.files} files, {last.kilobytes:.0f} kB"
        )
    print()
    for tool in TOOLS:
        print(f"{tool.name} writes {tool.writes}.")
    print("OpenEvolve's driver overlaps with its one worker process, where the stand-in runs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=200, help="in a round, for each tool")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if given.experiments < EVERY or given.rounds < 1:
        parser.error(f"give at least {EVERY} experiments and one round")
    if not find_spec("openevolve"):
        sys.exit("This benchmark needs OpenEvolve: pip install openevolve")
    print(
        f"GEPA {version('gepa')}, OpenEvolve {version('openevolve')}; "
        f"{given.experiments} experiments a round, with no network call"
    )
    costs: dict[Tool, list[Cost]] = {tool: [] for tool in TOOLS}
    for turn in range(given.rounds):
        first = turn % len(TOOLS)
        for tool in TOOLS[first:] + TOOLS[:first]:
            costs[tool].append(cost := measure_apart(tool, given.experiments))
            print(f"round {turn + 1}, {tool.name}: {cost.milliseconds:.2f} ms", flush=True)
    report(costs)


if __name__ == "__main__":
    main()
