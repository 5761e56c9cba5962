"""Teaches the `local` reader what a vision model answered, by choosing example frames."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from loop.kit import pixels
from loop.kit.vision.ocr import Line, Ocr
from loop.kit.vision.prompt import NO_STATE, UNKNOWN, Prompt, with_frames
from loop.kit.vision.reader import LocalReader
from loop.records import Files, Still
from loop.study.program import PROMPT

_FIRST, _MOST = 4, 10  # examples a state
_TRIES = 12
_WRONG_NAME = 3  # times worse than `unknown`, after which a test just looks again


@dataclass(frozen=True)
class Lesson:
    files: Files  # the prompt, and the frames that are new in it
    examples: Sequence[Still]
    misread: Sequence[Still]
    cost: int


class _Remembering(Ocr):
    def __init__(self) -> None:
        super().__init__()
        self._once = cache(super().read)

    def read(self, frame: bytes) -> tuple[Line, ...]:
        return self._once(frame)


def distil(prompt: Prompt, files: Files, answers: Sequence[Still]) -> Lesson:
    """Words that suit a model can mislead OCR, so the frames are also tried without them."""
    reader = LocalReader(_Remembering())

    def tried(text: str, examples: Sequence[Still]) -> Lesson:
        new = _with_examples(text, examples)
        taught = with_frames(new[PROMPT].decode(), {**files, **new}.get)
        said = [(still, reader.state(still.frame, taught)) for still in answers]
        wrong = [(still, answer) for still, answer in said if answer != still.answer]
        cost = sum(1 if answer == UNKNOWN else _WRONG_NAME for _, answer in wrong)
        return Lesson(new, examples, [still for still, _ in wrong], cost)

    headings = "Classify this screenshot of a game.\n"
    for state in prompt.states:
        headings += f"\n## {state.name}\n" + "".join(f"![]({link})\n" for link in state.frames)
    lessons = []
    for text in (prompt.text, headings):
        lessons.append(_improved(partial(tried, text), answers))
        if not lessons[-1].cost:
            break
    return min(lessons, key=lambda lesson: lesson.cost)


def _improved(tried: Callable[[Sequence[Still]], Lesson], answers: Sequence[Still]) -> Lesson:
    """A misread frame joins the examples only if it helps others, since the model errs too."""
    states = dict.fromkeys(still.answer for still in answers if still.answer != UNKNOWN)
    first = [s for state in states for s in _typical([a for a in answers if a.answer == state])]
    best, refused = tried(first), set[Still]()
    if unnamed := [still for still in best.misread if still.answer == UNKNOWN]:
        best = min(best, tried([*first, *_typical(unnamed)]), key=lambda lesson: lesson.cost)
    for _ in range(_TRIES):
        taught = [still.answer for still in best.examples]
        open_ = [
            s
            for s in best.misread
            if s not in {*refused, *best.examples} and taught.count(s.answer) < _MOST
        ]
        if not open_:
            break
        extra = _typical([still for still in open_ if still.answer == open_[0].answer])[0]
        lesson = tried([*best.examples, extra])
        if len(lesson.misread) < len(best.misread) - 1 and lesson.cost < best.cost:
            best = lesson
        else:
            refused.add(extra)
    return best


def _typical(stills: Sequence[Still]) -> list[Still]:
    """The frames that stand best for the rest: each takes most off their distance to a pick."""
    apart = [[pixels.difference(a.frame, b.frame) for b in stills] for a in stills]
    nearest, picks = [1.0] * len(stills), list[int]()
    while len(picks) < _FIRST and any(nearest):
        picks.append(min(range(len(stills)), key=lambda n: sum(map(min, nearest, apart[n]))))
        nearest = list(map(min, nearest, apart[picks[-1]]))
    return [stills[index] for index in picks]


def _with_examples(text: str, examples: Sequence[Still]) -> dict[str, bytes]:
    """A heading that stands twice adds to its state, so the coder's words stay as they are."""
    files, links = {}, dict[str, list[str]]()
    for still in examples:
        state = NO_STATE if still.answer == UNKNOWN else still.answer
        stem = "-".join(re.findall(r"[a-z0-9]+", still.answer))[:40] or "state"
        path = f"frames/{stem}-{hashlib.sha256(still.frame).hexdigest()[:8]}.jpg"
        files[path] = still.frame
        links.setdefault(state, []).append(f"![]({path})\n")
    sections = "".join(f"\n## {state}\n{''.join(lines)}" for state, lines in links.items())
    note = "\n\n<!-- The frames below are model-labelled. -->\n"
    return {**files, PROMPT: (text.rstrip() + note + sections).encode()}
