"""What a state's prose says about motion, and whether two frames bear it out."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ..regions import WHOLE, Edges, edges

_IN_REGION = 0.02
# Between these, a whole screen may be idling or playing.
_CALM, _BUSY = 0.03, 0.06

_MOVES = (
    r"mov(?:e|es|ing)|motion|movement|spin(?:s|ning)|fall(?:s|ing)|scroll(?:s|ing)|roll(?:s|ing)"
    r"|rotat(?:es|ing)|turning|fl(?:ies|ying)|dropping|sliding|tumbling|animat(?:es|ed|ing)"
)
# "Still" before another word is mostly an adverb: "still loading", "still shows".
_RESTS = (
    r"still(?=\s*(?:$|\[|(?:in|inside|within|at|on|with|while|until|or)\b))|at rest|stopped"
    r"|stationary|motionless|static|frozen|settled"
)
_WORD = re.compile(rf"\b(?:(?P<moves>{_MOVES})|{_RESTS})\b")
_NEGATION = re.compile(
    r"\b(?:not|no|never|nothing|none|without|neither|nor|stop(?:s|ped)?|finished|done)\b"
    r"|n['\u2019]t\b"
)
_NUMBER = r"\s*+(?:\d++(?:\.\d++)?|\.\d++)\s*+"
_REGION = re.compile(rf"[\[(]((?:{_NUMBER},){{3}}{_NUMBER})[\])]")
# Punctuation inside a region ends no clause.
_CLAUSE = re.compile(r"(?:\[[^\[\]]*+\]|(?!\n[^\S\n]*+[-*\n])[^.;:,!?()])++")


@dataclass(frozen=True)
class Motion:
    moving: bool
    region: Edges | None = None

    def holds(self, frame: bytes, earlier: bytes | None) -> bool | None:
        """None when the frames do not say."""
        if earlier is None:
            return None
        from .. import pixels  # numpy is slow to import, and reading a prompt needs none

        share = pixels.difference(earlier, frame, self.region or WHOLE)
        if self.region:
            return (share > _IN_REGION) == self.moving
        return None if _CALM < share < _BUSY else (share >= _BUSY) == self.moving


def stated_motions(prose: str) -> tuple[Motion, ...]:
    found = []
    prose = re.sub(r"\b(but|and)\b", ";", _REGION.sub(r"[\1]", prose.lower()))
    for clause in _CLAUSE.findall(prose):
        if words := list(_WORD.finditer(clause)):
            # The last word has the say: "stopped spinning", "the spinning reels have stopped".
            word = words[-1]
            negated = bool(_NEGATION.search(clause[: word.start()]))
            moving = bool(word["moves"]) != negated
            found += [Motion(moving, _region(text)) for text in _REGION.findall(clause) or [""]]
    if len({motion.moving for motion in found if not motion.region}) > 1:
        found = [motion for motion in found if motion.region]
    return tuple(dict.fromkeys(found))


def _region(text: str) -> Edges | None:
    with suppress(ValueError):
        return edges([float(number) for number in text.split(",")])
    return None
