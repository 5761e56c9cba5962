"""vision-prompt.md: one format for every vision back end."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from urllib.parse import unquote

from .motion import Motion, stated_motions

_ENOUGH_LETTERS = 8  # no message of trouble has fewer
UNKNOWN = "unknown"
NO_STATE = "unknown examples"  # a heading for frames that must not be given a name
MAX_BYTES, MAX_STATES = 200_000, 200
HEADING = re.compile(r"^[ \u00a0\ufeff]{0,3}##(?!#)(.*[^\s#]).*$", re.MULTILINE)
_LINK = re.compile(r"!\[[^\[\]]*+\]\(((?:[^()]|\([^()]*+\))++)\)")
_LINK_TITLE = re.compile(r'\s["\u201c][^"\u201c\u201d]*+["\u201d]\Z')
_UNQUOTED = r'^"\u201c\u201d\u201e'
_QUOTE = re.compile(
    rf'(["\u201c\u201e][{_UNQUOTED}]++["\u201d\u201c]|(?<!\w)\u201d[{_UNQUOTED}]++\u201d'
    # An apostrophe closes nothing, and guillemets are also arrows on buttons.
    rf"|(?<!\w)[\u2018\u201a](?:[{_UNQUOTED}\u2018\u2019\u201a]|\u2019(?=\w))++[\u2018\u2019]"
    rf"|\u00ab(?! (?:and|or) \u00bb)[{_UNQUOTED}\u00ab\u00bb]++\u00bb"
    rf"|\u00bb(?=\w)[{_UNQUOTED}\u00ab\u00bb]++\u00ab)"
)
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

    def line_of(self, link: str) -> int:
        starts = (m.start() for m in _LINK.finditer(self.text) if _target(m[1]) == link)
        return self.text.count("\n", 0, next(starts, 0)) + 1

    @property
    def worded(self) -> bool:
        return any(state.phrases or state.absent for state in self.states)

    @property
    def shortest_text(self) -> int:
        """The fewest letters that can tell states apart. A number or a sign may stand by itself."""
        phrases = [phrase for state in self.states for phrase in (*state.phrases, *state.absent)]
        if any(re.search(r"\d|(?<!\S)\S(?!\S)|[^\0-\u052f]", phrase) for phrase in phrases):
            return 1
        return min([_ENOUGH_LETTERS, *(sum(map(str.isalpha, phrase)) for phrase in phrases)])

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
    bodies: dict[str, list[str]] = {}
    for heading, body in zip(pieces[::2], pieces[1::2], strict=True):
        bodies.setdefault(heading_name(heading), []).append(body.rstrip())
    bodies.pop(UNKNOWN, None)
    states = tuple(_state(name, "\n".join(parts).strip()) for name, parts in bodies.items())
    return Prompt(text, states, frames or {})


def with_frames(text: str, read: Callable[[str], bytes | None]) -> Prompt:
    """`read` gives a file by its path. Editors write a space as %20, and Windows backslashes."""
    frames = {}
    for link in (link for state in parse_prompt(text).states for link in state.frames):
        for form in (unquote(link).replace("\\", "/"), link):
            if data := read(form.removeprefix("./")):
                frames[link] = data
    return parse_prompt(text, frames)


def heading_name(heading: str) -> str:
    return heading.replace("\u00a0", " ").replace("\u200b", "").strip().strip("`*").lower()


def _state(name: str, body: str) -> State:
    phrases: list[str] = []
    absent: list[str] = []
    pieces = _QUOTE.split(_LINK.sub("", body).replace("\u00a0", " "))
    negated = False
    for before, phrase in zip(pieces[::2], pieces[1::2], strict=False):
        # A list of phrases (`not "A", "B" or "C"`) shares the sense of its first.
        if not re.fullmatch(r"[\s,]*+(or|and)?\s*", before):
            negated = bool(_NEGATION.search(_CLAUSE_END.split(before)[-1]))
        if words := phrase[1:-1].replace("\u2019", "'").split():
            (absent if negated else phrases).append(" ".join(words))
    motions = stated_motions(" _ ".join(pieces[::2]))
    links = tuple(map(_target, _LINK.findall(body)))
    return State(name, body, tuple(phrases), tuple(absent), links, motions)


def _target(link: str) -> str:
    return _LINK_TITLE.sub("", link.strip()).strip().removeprefix("<").removesuffix(">")
