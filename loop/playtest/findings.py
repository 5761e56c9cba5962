"""One finding for each failing game, however many of its modes and checks failed.

A model's condition is tried in the browser, so that only one that works is offered to the gate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import yaml

from loop.errors import BadInput
from loop.playtest.oracle import Invariant
from loop.playtest.page_checks import RAISED
from loop.playtest.results import picture_name, picture_of
from loop.playtest.reviewer import Judgement
from loop.playtest.values import Target, VisitResult
from loop.playtest.visitor import LibraryVisitor

_WITNESSES = 2


@dataclass(frozen=True)
class Suggestion:
    condition: str  # one item of `invariants`, as YAML
    tried: str


def try_out(
    idea: Invariant, failing: Target, passing: Sequence[Target], visitor: LibraryVisitor
) -> Suggestion | None:
    """None unless it fails on a fresh visit to that game, and holds on a passing one, if any."""
    if idea.name in [each.label for each in failing.invariants]:
        idea = idea.model_copy(update={"name": None})
    try:
        if _outcome(next(visitor.shoot([_with(idea, failing)]))) != "fails":
            return None
    except BadInput:  # its selector is not one
        return None
    alike = sorted(
        passing, key=lambda t: (t.game != failing.game, t.mode_name != failing.mode_name)
    )
    shots = visitor.shoot([_with(idea, target) for target in alike[:_WITNESSES]])
    outcomes = sorted((str(shot.target), _outcome(shot)) for shot in shots)
    holds = [name for name, outcome in outcomes if outcome == "holds"]
    others = [name for name, outcome in outcomes if outcome != "holds"]
    if others and not holds:
        return None
    tried = f"It fails on {failing}"
    if others:
        tried += f" and holds on {holds[0]}, but fails on {others[0]}: set it only where it fits."
    elif holds:
        tried += f", and holds on {' and '.join(holds)}."
    else:
        tried += ". No game passed, so it was not seen to hold."
    fields = idea.model_dump(exclude_defaults=True)
    ordered = {key: fields[key] for key in sorted(fields, key=lambda key: key != "name")}
    text = yaml.safe_dump(ordered, default_flow_style=True, sort_keys=False, width=10_000)
    return Suggestion(text.strip(), tried)


def _with(idea: Invariant, target: Target) -> Target:
    return replace(
        target, rules=target.rules.model_copy(update={"invariants": (idea,), "play": None})
    )


def _outcome(shot: VisitResult) -> str:
    check = shot.checks[-1]
    if not check.covered or f", but {RAISED} " in check.detail:
        return "unknown"
    return "holds" if check.ok else "fails"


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
            yield Problem(mode, "check", check.name, check.detail, picture_of(shot, check))

    games = groupby(shots, lambda shot: shot.target.game.name)
    every = (Finding(game, tuple(p for s in modes for p in problems(s))) for game, modes in games)
    return [finding for finding in every if finding.problems]
