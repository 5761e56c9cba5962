"""Ranks failures, so that fixing the login is progress while the score is still 0/10."""

from collections.abc import Sequence
from dataclasses import dataclass

from loop.records import JUDGE_MET

CANVAS, JUDGE, PASS = "canvas visible", JUDGE_MET, "pass"
_DERIVED = ("first page", "new page or frame", "signed in", "new page after signing in")


@dataclass(frozen=True)
class Reached:
    milestones: tuple[bool, ...]
    moved: bool  # reached another path or frame
    signed_in: bool  # a password was typed, and its field went away
    moved_after_signing_in: bool
    canvas: bool
    rounds: int  # in which the judge was met
    passed: bool


def rung_names(milestones: Sequence[str], rounds: int = 1) -> list[str]:
    top = [*(f"{JUDGE} in {done} of {rounds} rounds" for done in range(1, rounds)), JUDGE, PASS]
    if not milestones:
        return [*_DERIVED, CANVAS, *top]
    # A milestone may lie before the canvas or inside the game, so each ranks on both sides.
    with_canvas = [f"{CANVAS}, {name}" for name in milestones]
    return [_DERIVED[0], *milestones, CANVAS, *with_canvas, *top]


def rung(milestones: Sequence[str], progress: Reached, rounds: int) -> tuple[int, str]:
    names = rung_names(milestones, rounds)
    if progress.rounds:
        height = len(names) - (1 if progress.passed else 2 + rounds - progress.rounds)
    elif milestones:
        height = _highest(progress.milestones) + progress.canvas * (len(milestones) + 1)
    else:
        p = progress
        height = _highest((p.moved, p.signed_in, p.moved_after_signing_in, p.canvas))
    return height, names[height]


def _highest(reached: Sequence[bool]) -> int:
    return max((index for index, ok in enumerate(reached, 1) if ok), default=0)
