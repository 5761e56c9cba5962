"""One finding for each failing game, however many of its modes and checks failed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from loop.playtest.results import picture_name
from loop.playtest.reviewer import Judgement
from loop.playtest.suggestions import Suggestion
from loop.playtest.values import VisitResult

MODEL = "model"


@dataclass(frozen=True)
class Problem:
    mode: str
    by: str  # "model" or "check"
    rule: str  # the check's name, or the part of the prose that the model quotes
    detail: str
    screenshot: str | None  # within the results' folder
    suggestion: Suggestion | None = None


@dataclass(frozen=True)
class Finding:
    game: str
    problems: tuple[Problem, ...]


def findings_of(
    shots: Sequence[VisitResult],
    judgements: Mapping[str, Judgement],
    suggestions: Mapping[str, Suggestion],
) -> list[Finding]:
    """The mappings are by a target's stem. No screenshot shows a clear overlay, so checks count."""

    def problems(shot: VisitResult) -> Iterator[Problem]:
        mode, stem = shot.target.mode_name, shot.target.stem
        if (judged := judgements.get(stem)) and judged.verdict == "fail":
            picture = picture_name(shot, judged.after_tap)
            yield Problem(mode, MODEL, judged.rule, judged.words, picture, suggestions.get(stem))
        for check in shot.failures:
            yield Problem(
                mode, "check", check.name, check.detail, picture_name(shot, check.after_tap)
            )

    games = groupby(shots, lambda shot: shot.target.game.name)
    every = (Finding(game, tuple(p for s in modes for p in problems(s))) for game, modes in games)
    return [finding for finding in every if finding.problems]
