"""What the explorer has learnt, and the words or frames by which a prompt can know each screen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from loop.kit.regions import Edges
from loop.kit.vision.ocr import Line, find_phrase
from loop.kit.vision.prompt import UNKNOWN, State
from loop.tasks.browser.probe.screens import Move, Screen, Step, common_lines, telling

MOST_PATIENCE = 2
MOST_DOUBTS = 2
_SUMMARY = 100  # characters


@dataclass(frozen=True)
class RoundCheck:
    """Statements that a round of the test gains. They held in every healthy round."""

    summary: str
    why: str
    regions: tuple[tuple[str, Edges], ...] = ()  # the constants that they use
    before: tuple[str, ...] = ()  # the input that starts the round
    during: tuple[str, ...] = ()  # just after it
    after: tuple[str, ...] = ()  # once the result shows
    win_phrases: tuple[str, ...] = ()  # of the results, which then become `win` and `no_win`


@dataclass(frozen=True)
class Plan:
    route: tuple[Move, ...] = ()
    steps: tuple[Step, ...] = ()
    endings: tuple[Screen, ...] = ()  # seen once the judge was met
    passing: tuple[tuple[Line, ...], ...] = ()  # words seen on the way there, so no sign of the end
    patience: int = 0
    doubts: int = 0  # times that the control showed the last check to be hollow
    again: tuple[Step, ...] = ()  # inputs between a result and the next round
    restart: Step | None = None  # begins later rounds, where the first one's input does not
    repeats_from: int | None = None  # the step that begins the next round, once that is known
    checks: tuple[RoundCheck, ...] = ()

    @property
    def last_needed(self) -> int:
        """The last step that every seed has."""
        return max((n for n, step in enumerate(self.steps) if not step.optional), default=0)

    @property
    def round_start(self) -> int:
        start = self.last_needed if self.repeats_from is None else self.repeats_from
        return min(start, self.last_needed)


@dataclass(frozen=True)
class Discovery:
    summary: str
    why: str
    plan: Plan  # this finding on top of all the earlier ones


def together(findings: Sequence[Discovery]) -> list[Discovery]:
    """As one, since a step such as closing a notice pays off only with those after it."""
    if len(findings) < 2:
        return list(findings)
    first, *later = (finding.summary for finding in findings)
    steps = "; ".join([first, *(summary[0].lower() + summary[1:] for summary in later)])
    why = "\n".join(f"{finding.summary}. {finding.why}" for finding in findings)
    plan = findings[-1].plan
    whole = "Play each round to its result" if plan.endings else "Find the way to the game"
    return [Discovery(steps if len(steps) <= _SUMMARY else whole, why, plan)]


END = "result"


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
            links = (f"frames/{name}_{n}.jpg" for n in range(1, len(examples(screen)) + 1))
            states.append(State(name, "", (), (), tuple(links)))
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


def examples(screen: Screen) -> list[bytes]:
    """Enough to show the reader what may vary."""
    idle = screen.idle[:2] if screen.drift > 0.005 else ()
    return list(dict.fromkeys([screen.frame, *idle, *screen.variants]))


def _overlap(a: Line, b: Line) -> bool:
    return all(a.box[i] < b.box[i + 2] and b.box[i] < a.box[i + 2] for i in (0, 1))


def _mark_of_step(screen: Screen, plan: Plan) -> Line | None:
    others = [step.screen for step in plan.steps if step.screen is not screen] + [*plan.endings]

    def worth(line: Line) -> tuple[int, float]:
        stays_to_the_end = any(
            find_phrase(line.text, [other]) and find_phrase(other.text, [line])
            for ending in plan.endings
            for other in ending.lines
        )
        shared = sum(bool(find_phrase(line.text, other.lines)) for other in others)
        size = line.box[3] - line.box[1]
        # A short word that is gone by the end is more often a symbol on a reel than a prompt.
        return 1 if stays_to_the_end else 2 * (len(line.text) > 4), telling(
            line
        ) - shared + 5 * min(size, 0.1)

    return max(screen.lines, key=worth, default=None)


def _marks_of_end(plan: Plan, step_marks: Sequence[Line]) -> list[Line]:
    """Words never seen before the judge was met: none, unless every ending has some."""
    earlier = [*(step.screen.lines for step in plan.steps), *plan.passing]
    marks: list[Line] = []
    if plan.doubts:
        return marks
    for ending in plan.endings:
        if common_lines(marks, ending.lines):
            continue
        new = [n for n in ending.lines if not any(find_phrase(n.text, seen) for seen in earlier)]
        if not new:
            return []
        # Games tend to tell the result where they asked for the move.
        marks.append(
            max(new, key=lambda n: telling(n) + 4 * any(_overlap(n, m) for m in step_marks))
        )
    return marks
