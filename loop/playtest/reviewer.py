"""Asks a vision model whether one visit's screenshots meet the oracle's prose."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from loop.errors import EnvironmentFailure, LimitReached, Outage
from loop.models import Ask, Message, Model, Picture
from loop.models.adapter import unwrapped
from loop.playtest.oracle import BUILTINS, Invariant
from loop.playtest.values import VisitResult
from loop.system.text import one_line

_TEMPLATES = Path(__file__).with_name("templates")
DEFAULT_PROSE = (_TEMPLATES / "prose.md").read_text().strip()
_SYSTEM = (_TEMPLATES / "reviewer.md").read_text()
_MOST_OUTAGES = 3  # in a row: each has already been retried for minutes
Verdict = Literal["pass", "fail", "not judged"]


def _object(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


_SCHEMA = _object(
    seen={"type": "string"},
    verdict={"type": "string", "enum": ["pass", "fail", "unsure"]},
    rule={"type": "string"},
    only_after_tap={"type": "boolean"},
    condition=_object(
        kind={"type": "string", "enum": ["none", "visible", "reads", "js"]},
        value={"type": "string"},
        never={"type": "boolean"},
    ),
)


class _Reply(BaseModel):
    verdict: Literal["pass", "fail", "unsure"]
    seen: str | None = None
    rule: str | None = None
    only_after_tap: bool | None = None
    condition: Any = None


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    words: str  # what the model saw, or why it did not judge
    rule: str = ""
    after_tap: bool = False
    condition: Invariant | None = None  # the model's idea, not yet tried


class Reviewer:
    """Safe to share between threads. It is not told what the checks found, which would sway it."""

    def __init__(self, model: Model, prose: str) -> None:
        self._model, self._system = model, _SYSTEM.replace("PROSE", prose or DEFAULT_PROSE)
        self._lock, self._outages, self._given_up = threading.Lock(), 0, ""

    def judge(self, shot: VisitResult) -> Judgement:
        if not shot.before:
            return Judgement("not judged", "there is no screenshot")
        if self._given_up:
            return Judgement("not judged", self._given_up)
        ask = Ask(self._system, (Message("user", _parts(shot)),), _SCHEMA, 4000, "low")
        try:
            reply = self._model.ask(ask)
        except (EnvironmentFailure, LimitReached) as error:
            with self._lock:
                self._outages += isinstance(error, Outage)
                if self._outages >= _MOST_OUTAGES:
                    self._given_up = f"not asked, after {self._outages} failures: {error}"
            return Judgement("not judged", one_line(str(error), 600))
        self._outages = 0
        if reply.trouble:
            advice = ". Raise `max_tokens`" if reply.stop == "cut_off" else ""
            return Judgement("not judged", f"the model {reply.trouble}{advice}")
        return _read(reply.text)


def _parts(shot: VisitResult) -> tuple[str | Picture, ...]:
    target = shot.target
    lines = [f"Game: {target.game.name}", f"Mode: {target.mode.name}" if target.mode else ""]
    if target.game.notes:
        lines.append(f"The owner's notes on this game: {target.game.notes}")
    for each in target.invariants:
        if each.sees:
            when = "After the tap, the" if each.after_tap else "The"
            lines.append(f"{when} screen must {'never ' if each.never else ''}show: {each.sees}")
    parts: list[str | Picture] = ["\n".join(filter(None, lines))]
    parts += ["The first visit, once it had loaded:", Picture(shot.before)]
    if shot.after:
        parts += ["After one tap on a control, which may not have landed:", Picture(shot.after)]
    else:
        parts.append("There is no second screenshot: nothing was tapped, or the page then hung.")
    return (*parts, f"<elements>\n{shot.outline}\n</elements>")


def _read(text: str) -> Judgement:
    try:
        reply = _Reply.model_validate_json(unwrapped(text))
    except ValidationError:
        return Judgement("not judged", f"the reply is no verdict: {one_line(text, 120)}")
    seen = one_line(reply.seen or "", 600) or "the model gave no reason"
    if reply.verdict == "unsure":
        return Judgement("not judged", f"the model was unsure: {seen}")
    if reply.verdict == "pass":
        return Judgement("pass", seen)
    rule, after_tap = one_line(reply.rule or ""), bool(reply.only_after_tap)
    return Judgement("fail", seen, rule, after_tap, _condition(reply.condition, rule, after_tap))


def _condition(idea: Any, rule: str, after_tap: bool) -> Invariant | None:
    """A verdict stands even if the idea that came with it is nonsense."""
    try:
        if idea["kind"] not in ("visible", "reads", "js") or len(idea["value"]) > 300:
            return None
        name = one_line(rule.rstrip("."), 80) if rule.rstrip(".") not in BUILTINS else ""
        fields = {"name": name or None, "never": idea.get("never", False), "after_tap": after_tap}
        return Invariant.model_validate({idea["kind"]: idea["value"], **fields})
    except (KeyError, TypeError, ValueError):
        return None
