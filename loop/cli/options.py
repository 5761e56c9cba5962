"""The arguments, the flags and the ways of printing that commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loop.errors import BadInput
from loop.study.program import PROGRAM, Study, load_study
from loop.system.text import one_line, printable

StudyPath = Annotated[Path, Argument(metavar="[STUDY]", help="The folder that holds program.md.")]
MoreStudies = Annotated[
    list[Path] | None, Argument(metavar="[MORE]...", help="More studies.", show_default=False)
]
Name = Annotated[str | None, Option(help="The run's name; its branch is nightloop/NAME.")]
CoderFlag = Annotated[
    str | None,
    Option(help="auto, explorer, anthropic[:MODEL], gemini[:MODEL], openai:MODEL or command:CMD."),
]
VisionFlag = Annotated[
    str | None, Option(help="auto, local, anthropic[:MODEL], gemini[:MODEL] or openai:MODEL.")
]
Experiments = Annotated[int | None, Option(help="Stop after so many experiments in all.")]
Hours = Annotated[float | None, Option(help="Stop after so many hours in all.")]
Usd = Annotated[float | None, Option(help="Spend no more than this in all.")]
Workers = Annotated[int | None, Option(min=1, help="Attempts to run at once.")]
Seed = Annotated[int | None, Option(help="Fixes the seeds that attempts get.")]
Champion = Annotated[
    bool, Option("--champion", help="Use the run's champion, not the files in the checkout.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run attempts on this Dask scheduler's workers.")
]
NoTrial = Annotated[bool, Option("--no-trial", help="Ask the models no trial question.")]
Json = Annotated[bool, Option("--json", help="One JSON document on standard output.")]
HERE = Path()


def load_studies(first: Path, more: list[Path] | None, name: str | None) -> list[Study]:
    """Each once, however often it is named. Other files that `games/*` gives are passed over."""
    if more and name:
        raise BadInput("--name is for one study. With several, each has its `name` in program.md")
    places = [p for p in (first, *(more or ())) if p.name == PROGRAM or not p.is_file()]
    loaded = (load_study(place).overridden(name) for place in places or [first])
    return list({study.folder: study for study in loaded}.values())


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_lines(*lines: str, stderr: bool) -> None:
    """With --json, standard output is left to the document."""
    print(printable("\n".join(lines)), file=sys.stderr if stderr else sys.stdout, flush=True)


def warn(words: str) -> None:
    print(f"Note: {one_line(words, 1000)}.", file=sys.stderr)
