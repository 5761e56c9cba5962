"""Whole nights with Claude as coder and Gemini as vision, as the hosted services treat a night.

    python benchmarks/hosted.py free-tier|slow|outage FOLDER [--workers N]

The real SDKs talk to the tests' loopback servers. Claude's replies are a script of two edits, and
Gemini's are the `local` reader's. The study is the demo, cut to two rounds and without
`goal.catch_rate`.
"""

import argparse
import json
import os
import re
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from attempts_games import PRACTICE_OPENING, PRACTICE_PROMPT
from providers import FakeProvider, in_turn
from services import Down, Quota, Slow

from loop import api
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import parse_prompt
from loop.kit.vision.reader import LocalReader
from loop.models.model import PATIENCE
from loop.notebook.reading import read_run
from loop.preflight.scaffold import write_demo
from loop.referee.history import History
from loop.study.program import load_study

Respond = Callable[[Any], object]


@dataclass(frozen=True)
class Conditions:
    """Quotas, outages and the patience for an answer run `speed` times as fast as they really do.
    The game and `latency` keep the real time."""

    speed: float = 10
    a_day: int | None = None  # requests on the free tier, which allows 15 a minute
    latency: float = 0  # seconds
    down_after: int | None = None  # vision questions. Claude is then down at its second turn too
    minutes: float = 10  # that an outage lasts, and that are left of a day when its quota is spent

    @property
    def lapse(self) -> float:
        return 60 * self.minutes / self.speed


CONDITIONS = {
    "free-tier": Conditions(a_day=500),
    "slow": Conditions(speed=1, latency=4),
    "outage": Conditions(down_after=20),
}
_ROUND = """\
    game.press(0.905, 0.52)
    vision.wait_for("spinning")
    if vision.wait_for("result", "bonus") == "bonus":
        game.press(0.46, 0.53)
        vision.wait_for("result")
"""
_SPINNING = '## spinning\nIt says "GOOD LUCK".\n'
EDITS = [
    {
        "sandbox/test_spin.py": PRACTICE_OPENING + _ROUND,
        "vision-prompt.md": PRACTICE_PROMPT + _SPINNING,
    },
    {"sandbox/test_spin.py": PRACTICE_OPENING + _ROUND * 2},
]
DESERVED = "the test returned after 1 of 2 rounds"  # by the first edit. The second is right


@dataclass(frozen=True)
class Night:
    summary: api.Summary
    history: History
    seconds: float
    questions: int  # requests that reached Gemini
    refused: Counter[str]

    def failures(self) -> Counter[str]:
        """Of the edits' own attempts, the certificate's included, by their error."""
        entries = [*self.history.records[1:], *self.history.certificates]
        attempts = (o for e in entries for o in (*e.outcomes, *e.checks))
        return Counter(outcome.error for outcome in attempts if outcome.status == "fail")

    def voids(self) -> int:
        attempts = (o for e in self.history.entries for o in (*e.outcomes, *e.controls, *e.checks))
        return sum(outcome.status == "void" for outcome in attempts)


def _reply(number: int, files: Mapping[str, str]) -> str:
    edits = [{"path": path, "old": "", "new": text.lstrip()} for path, text in files.items()]
    return json.dumps({"why": "", "summary": f"Scripted edit {number}", "edits": edits})


def run_night(
    study: Path,
    edits: Sequence[Mapping[str, str]],
    sees: Respond,
    conditions: Conditions,
    workers: int | None = None,
) -> Night:
    codes = in_turn(*(_reply(number, files) for number, files in enumerate(edits, 1)))
    sees = Slow(sees, conditions.latency)
    quota, outages = Quota(sees, a_day=conditions.a_day, minute=60 / conditions.speed), {}
    if conditions.a_day:
        sees = quota
    if conditions.down_after is not None:
        sees = outages["Gemini's 503"] = Down(sees, conditions.down_after, conditions.lapse)
        codes = outages["Claude's 529"] = Down(codes, 1, conditions.lapse, 529)
    patience = {
        role: type(usual)(usual.request, usual.ask / conditions.speed)
        for role, usual in PATIENCE.items()
    }

    def midnight() -> float:
        return float(quota.end_the_day_within(conditions.lapse))

    with (
        FakeProvider("anthropic", codes) as claude,
        FakeProvider("gemini", sees) as gemini,
        patch.dict(os.environ, ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=claude.base_url),
        patch.dict(os.environ, GOOGLE_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=gemini.base_url),
        patch.dict(PATIENCE, patience),
        patch("loop.models.pace.MINUTE", 60 / conditions.speed),
        patch("loop.models.quota.seconds_to_a_new_day", midnight),
    ):
        began = time.monotonic()
        summary = api.run(
            study,
            coder="anthropic",
            vision="gemini",
            experiments=len(edits),
            workers=workers,
            seed=1,
            say=lambda line: print(f"{time.monotonic() - began:5.0f} s  {line}", flush=True),
        )
    refused = Counter({f"429 for the {name.lower()}": n for name, n in quota.refused.items()})
    refused.update({name: down.refused for name, down in outages.items()})
    history = read_run(load_study(study)).history
    return Night(summary, history, time.monotonic() - began, len(gemini.requests), refused)


def reading() -> Respond:
    reader = LocalReader(Ocr())

    def sees(seen: Any) -> str:
        prompt = parse_prompt(seen.body["systemInstruction"]["parts"][0]["text"])
        return json.dumps({"state": reader.state(seen.images[-1], prompt)})

    return sees


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("conditions", choices=CONDITIONS)
    parser.add_argument("folder", type=Path, help="a new one, for the study")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    if given.folder.exists():
        parser.error(f"{given.folder} exists")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    program = write_demo(given.folder, None) / "program.md"
    text = re.sub(r", catch_rate: [\d.]+", "", program.read_text())
    program.write_text(re.sub(r"rounds: \d+", "rounds: 2", text))
    night = run_night(program.parent, EDITS, reading(), CONDITIONS[given.conditions], given.workers)
    failures = night.failures()
    del failures[DESERVED]
    print(
        f"Certified: {night.summary.certified}, in {night.seconds / 60:.1f} minutes and "
        f"{night.summary.attempts} attempts, of which {night.voids()} were void.\n"
        f"Gemini got {night.questions} requests. Refused: {dict(night.refused)}.\n"
        f"Failures that an edit did not deserve: {failures.total()} {dict(failures)}"
    )
    return bool(failures) or not night.summary.certified


if __name__ == "__main__":
    sys.exit(main())
