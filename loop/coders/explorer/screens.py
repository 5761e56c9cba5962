"""Tells screens apart, and chooses the words by which a vision prompt can know each."""

import re
from collections.abc import Sequence

from loop.coders.explorer.plan import Plan, Screen
from loop.kit import pixels
from loop.kit.ocr import Line, find_phrase
from loop.kit.prompt import UNKNOWN, State

END = "result"


def phrases(lines: Sequence[Line]) -> tuple[Line, ...]:
    """Each line's longest run of words. Numbers change from round to round."""
    found = []
    for line in lines:
        runs = re.findall(r"[^\W\d_](?:[^\W\d_]|[ ',-])*[^\W\d_]", line.text)
        if len(text := max(runs, key=len, default="")) >= 3:
            found.append(Line(" ".join(text.split()), line.box))
    return tuple(found)


def common_lines(lines: Sequence[Line], others: Sequence[Line]) -> tuple[Line, ...]:
    return tuple(line for line in lines if find_phrase(line.text, others))


def alike(a: Screen, b: Screen) -> bool:
    def covered(lines: Sequence[Line], others: Sequence[Line]) -> bool:
        return all(find_phrase(line.text, others) for line in lines if len(line.text) > 4)

    limit = 0.35 if a.lines else max(0.1, 2 * a.drift)
    close = pixels.difference(a.frame, b.frame) < limit
    return close and covered(a.lines, b.lines) and covered(b.lines, a.lines)


def name_states(plan: Plan) -> tuple[list[State], State]:
    """A state for each step, and one for the end. One with no phrases has no words of its own."""
    screens = [step.screen for step in plan.steps]
    marks = [_mark_of_step(screen, plan) for screen in screens]
    end_marks = _marks_of_end(plan, [mark for mark in marks if mark])
    rivals = [(s, [mark]) for s, mark in zip(screens, marks, strict=True) if mark]
    rivals += [(screen, end_marks) for screen in plan.endings]
    states: list[State] = []
    for index, (screen, mark) in enumerate(zip(screens, marks, strict=True), 1):
        if mark is None:
            name = f"screen_{index}"
            states.append(State(name, "", (), (), (f"frames/{name}.jpg",)))
            continue
        # A dialog leaves this state's words readable behind it, so its own words rule this out.
        absent = [
            line.text
            for rival, lines in rivals
            if find_phrase(mark.text, rival.lines)
            for line in common_lines(lines, rival.lines)
            if not find_phrase(line.text, screen.lines)
        ]
        name = "_".join(re.findall(r"\w+", mark.text.lower())[:4])
        name = f"{name}_screen" if name in (END, UNKNOWN) else name
        states.append(State(name, "", (mark.text,), tuple(dict.fromkeys(absent)), ()))
    return states, State(END, "", tuple(line.text for line in end_marks), (), ())


def _telling(line: Line) -> float:
    """A lone short word is often a symbol or a label that the next seed will not show."""
    return (3 if " " in line.text or len(line.text) > 8 else 0) + min(len(line.text), 24) / 100


def _overlap(a: Line, b: Line) -> bool:
    return all(a.box[i] < b.box[i + 2] and b.box[i] < a.box[i + 2] for i in (0, 1))


def _mark_of_step(screen: Screen, plan: Plan) -> Line | None:
    others = [step.screen for step in plan.steps if step.screen is not screen] + [*plan.endings]

    def worth(line: Line) -> tuple[bool, float]:
        stays_to_the_end = any(
            find_phrase(line.text, [other]) and find_phrase(other.text, [line])
            for ending in plan.endings
            for other in ending.lines
        )
        shared = sum(bool(find_phrase(line.text, other.lines)) for other in others)
        size = line.box[3] - line.box[1]
        return not stays_to_the_end, _telling(line) - shared + 5 * min(size, 0.1)

    return max(screen.lines, key=worth, default=None)


def _marks_of_end(plan: Plan, step_marks: Sequence[Line]) -> list[Line]:
    """Words never seen before the judge was met: none, unless every ending has some."""
    earlier = [*(step.screen.lines for step in plan.steps), *plan.passing]
    marks: list[Line] = []
    for ending in plan.endings:
        if common_lines(marks, ending.lines):
            continue
        new = [n for n in ending.lines if not any(find_phrase(n.text, seen) for seen in earlier)]
        if not new:
            return []
        # Games tend to tell the result where they asked for the move.
        marks.append(
            max(new, key=lambda n: _telling(n) + 4 * any(_overlap(n, m) for m in step_marks))
        )
    return marks
