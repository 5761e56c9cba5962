"""Does the catch rate rank tests as the practice slot's twelve real bugs do?

python benchmarks/catching.py
"""

import sys
import tempfile
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path

from attempts_games import PRACTICE_OPENING, practice_browser, rigged, write_study

from loop.records import Request
from loop.referee.catches import Catches
from loop.run.start import RunOptions, mutate
from loop.study.program import load_study
from loop.system.listener import Listener
from sandbox import BUGS, meter_regions
from sandbox.slot import deal

_PROMPT = """
## intro
It says "CONTINUE".
## ready
It says "PRESS TO SPIN".
## bonus
It says "PICK A FISH".
## win
It says "YOU WON".
## loss
It says "NO WIN THIS TIME".
"""
_PLAY = """\
state = vision.wait_for("win", "loss", "bonus")
if state == "bonus":
    game.press(0.46, 0.53)
    state = vision.wait_for("win", "loss")"""
_CHECKS = {  # before the press, just after it, and at the result
    "reels": (
        "before = game.look()",
        "moving = game.wait_for_motion(REELS, share=0.1)",
        "assert game.changed(moving, REELS) and not game.emptied(before, REELS)",
    ),
    "sums": (
        "balance = vision.number(BALANCE)",
        "",
        "assert vision.number(BALANCE) == balance - vision.number(BET) + vision.number(WIN)",
    ),
    "replies": (
        "",
        "",
        'paid = replies.last("**/settle")\n'
        'assert vision.number(BALANCE) == paid["balance"]\n'
        'assert state == ("win" if paid["win"] else "loss")',
    ),
}


@dataclass(frozen=True)
class Level:
    name: str
    rounds: int = 2
    errors: str = "fail"
    checks: tuple[str, ...] = ()

    def write(self, folder: Path, *switches: str) -> Path:
        before, during, after = ([_CHECKS[name][n] for name in self.checks] for n in range(3))
        lines = "\n".join([*before, "game.press(0.905, 0.52)", *during, _PLAY, *after]).split("\n")
        regions = {**meter_regions(0), "reels": [0.15, 0.2, 0.75, 0.75]}
        test = "".join(f"{name.upper()} = {region}\n" for name, region in regions.items())
        test += PRACTICE_OPENING.replace("secrets):", "secrets, replies):")
        test += f"    for _ in range({self.rounds}):\n" + "".join(f"{' ' * 8}{s}\n" for s in lines)
        browser = practice_browser(*switches) | {"rounds": self.rounds, "errors": self.errors}
        return write_study(folder, browser, test, _PROMPT)


LEVELS = (
    Level("Waits for one result", 1, "report"),
    Level("Also a second round, and page errors"),
    Level("Also the reels", checks=("reels",)),
    Level("Also the arithmetic", checks=("reels", "sums")),
    Level("Also the server's replies", checks=("reels", "sums", "replies")),
)


def catches_bug(level: Level, folder: Path, bug: str, seed: int) -> bool:
    with rigged(level.write(folder, "--fault", bug), 1) as (ready, files):
        return ready.task.attempt(Request(files, seed, fast=True)).status == "fail"


def main() -> None:
    # As an export's pinned seeds do, this one shows a win and a loss.
    seed = next(n for n in count(1) if deal(n, 0).pays and not deal(n, 1).lit)
    scores = []
    for level in LEVELS:
        with tempfile.TemporaryDirectory() as name:
            study = load_study(level.write(Path(name, "healthy")))
            results, problem = mutate(study, RunOptions(Listener(), None, 1), champion=False)
            if problem:
                sys.exit(problem)
            missed = [bug for bug in BUGS if not catches_bug(level, Path(name, bug), bug, seed)]
        catches, real = Catches(results), len(BUGS) - len(missed)
        scores.append((catches.rate or 0, real))
        print(f"{level.name}: {catches}; {real} of {len(BUGS)} real ones. Missed: {missed}")
    reversed_pairs = sum((a[0] - b[0]) * (a[1] - b[1]) < 0 for a, b in combinations(scores, 2))
    print(f"The two rank {reversed_pairs} pairs of tests in opposite order.")
    sys.exit(bool(reversed_pairs))


if __name__ == "__main__":
    main()
