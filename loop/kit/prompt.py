"""vision-prompt.md: one format for every vision back end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

from .motion import Motion, stated_motions

UNKNOWN = "unknown"
HEADING = re.compile(r"^ {0,3}##[ \t]+(.+?)[ \t#]*$", re.MULTILINE)
_LINK = re.compile(r"!\[[^\]]*\]\(\s*<?([^)>]+?)>?\s*\)")
_QUOTE = re.compile(r'["\u201c\u201e]([^"\u201c\u201d\u201e]+)["\u201d\u201c]')
_NEGATION = re.compile(r"\b(not|no|never|without|neither|nor)\b|n['\u2019]t\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;:,(]|\b(?:but|and)\b|\n\s*\n|\n\s*[-*]")


@dataclass(frozen=True)
class State:
    name: str
    text: str
    phrases: tuple[str, ...]  # any one of them on screen suggests the state
    absent: tuple[str, ...]  # quoted after "not": any one on screen rules the state out
    frames: tuple[str, ...]  # links to example frames
    motions: tuple[Motion, ...] = ()


@dataclass(frozen=True)
class Prompt:
    text: str
    states: tuple[State, ...]
    frames: Mapping[str, bytes] = field(default_factory=dict)  # by link

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(state.name for state in self.states)

    @property
    def worded(self) -> bool:
        return any(state.phrases or state.absent for state in self.states)

    @property
    def watches_motion(self) -> bool:
        """Whether a second look could change an answer."""
        return any(
            motion.region or not (state.phrases or state.frames)
            for state in self.states
            for motion in state.motions
        ) or any(
            (a.motions or b.motions) and _may_tie(a, b) for a, b in combinations(self.states, 2)
        )


def _may_tie(a: State, b: State) -> bool:
    shared = {p.casefold() for p in a.phrases} & {p.casefold() for p in b.phrases}
    return bool(shared or (a.frames and b.frames and not (a.phrases and b.phrases)))


def parse_prompt(text: str, frames: Mapping[str, bytes] | None = None) -> Prompt:
    """Names are lower-cased, and a heading that stands twice adds to the same state."""
    text = text.replace("\r\n", "\n")
    _, *pieces = HEADING.split(text)
    bodies: dict[str, str] = {}
    for heading, body in zip(pieces[::2], pieces[1::2], strict=True):
        name = heading.strip("`*").lower()
        bodies[name] = f"{bodies.get(name, '')}\n{body}".strip()
    bodies.pop(UNKNOWN, None)
    return Prompt(text, tuple(_state(name, body) for name, body in bodies.items()), frames or {})


def _state(name: str, body: str) -> State:
    phrases: list[str] = []
    absent: list[str] = []
    pieces = _QUOTE.split(_LINK.sub("", body))
    negated = False
    for before, phrase in zip(pieces[::2], pieces[1::2], strict=False):
        # A list of phrases (`not "A", "B" or "C"`) shares the sense of its first.
        if not re.fullmatch(r"[\s,]*(or|and)?\s*", before):
            negated = bool(_NEGATION.search(_CLAUSE_END.split(before)[-1]))
        (absent if negated else phrases).append(" ".join(phrase.split()))
    motions = stated_motions(" _ ".join(pieces[::2]))
    return State(name, body, tuple(phrases), tuple(absent), tuple(_LINK.findall(body)), motions)
