"""What an edit takes out: code, or a check. Comments and layout count for nothing."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from loop.kit.vision.prompt import HEADING, with_frames
from loop.records import Files
from loop.referee.checks.trace import Assertion, CodeTrace
from loop.referee.checks.walk import TooLong, Walk
from loop.referee.comparison import Comparison, Ruling
from loop.study.program import PROMPT
from loop.study.settings import Command
from loop.system.files import as_text, changes_between

_BROWSER_FIXTURES = {"page", "game", "vision"}
_CHECK_IN_ANY_LANGUAGE = re.compile(r"\b(assert|expect|throw\b)")


@dataclass(frozen=True)
class Trim:
    """`weakened` and `dropped` say where the champion has the first such check."""

    smaller: bool = False  # it only removes code, and weakens no check
    weakened: str | None = None  # the check is gone, or is not sure to be as strict
    dropped: str | None = None  # it can no longer fail, and no new check stands in for it
    in_a_test: bool = False

    def refusal(self, comparison: Comparison) -> Ruling | None:
        """No gain makes up for a dropped check, unless the champion never passed it."""
        if not self.dropped or not comparison.champion.passes:
            return None
        return Ruling(
            False,
            f"Not run: it drops the champion's check at {self.dropped}, or leaves it unable to "
            "fail, and puts no other in its place. If that check is wrong, replace it with a "
            "right one.",
        )

    def forfeits_metric(self, command: Command) -> bool:
        """A test that checks less costs less, so a lower metric says nothing for it."""
        return bool(self.weakened) and self.in_a_test and command.direction == "lower"

    def forfeit(self, tie: Ruling) -> Ruling:
        words = f"Less code or time would not count, since it changes the check at {self.weakened}."
        return Ruling(False, f"{tie.reason} {words}", tied=True)


def trim(new: Files, old: Files) -> Trim:
    changed = changes_between(old, new)
    in_a_test = any(map(_is_test, old))
    weakened, dropped = _changed_state(new, old) or _lost_line(new, old), None
    if python := [path for path in changed if path.endswith(".py")]:
        try:
            now, before = (_checks(files, old) for files in (new, old))
        except (TooLong, RecursionError):
            return Trim(weakened=python[0], in_a_test=in_a_test)
        weakened = _first_weakened(now, before) or weakened
        dropped = _first_dropped(now, before) if in_a_test and weakened else None
    growth = [_size(path, new) - _size(path, old) for path in changed]
    return Trim(not weakened and any(growth) and max(growth) <= 0, weakened, dropped, in_a_test)


def _checks(files: Files, champion: Files) -> list[Assertion]:
    """Beside a browser test, a module is its helper. Beside another, it may be what is tested."""
    tests = [path for path in champion if _is_test(path)]
    arguments = {n.arg for p in tests for n in _nodes(p, champion) if isinstance(n, ast.arg)}
    follows_all = not tests or arguments & _BROWSER_FIXTURES
    parsed = {path: _parse(path, files) for path in sorted(files) if follows_all or _is_test(path)}
    modules = {path: module for path, module in parsed.items() if module}
    walk = Walk(modules, trace := CodeTrace(in_a_test=bool(tests)))
    for path in modules:
        if not tests or _is_test(path):
            walk.start_at(path)
    return trace.checks


def _first_weakened(new: Sequence[Assertion], old: Sequence[Assertion]) -> str | None:
    """Every old check must still be reached, in the same order, and be at least as strict."""
    rest = iter(new)
    lost = (was for was in old if was.kind != "branch" and not any(c.covers(was) for c in rest))
    return next((check.place for check in lost), None)


def _first_dropped(new: Sequence[Assertion], old: Sequence[Assertion]) -> str | None:
    """Any new check may be the right one for a wrong one. So may a branch, for a wait."""
    new, old = ([check for check in checks if check.can_fail] for checks in (new, old))
    known = {(check.kind, check.gist) for check in old}
    added = {check.kind for check in new if (check.kind, check.gist) not in known}
    if added - {"branch"}:
        return None
    for was in old:
        if was.kind == "assertion" or (was.kind == "wait" and not added):
            now, before = (
                [check for check in checks if (check.kind, check.gist) == (was.kind, was.gist)]
                for checks in (new, old)
            )
            certain = sum(check.times for check in before if not check.conditions)
            if sum(check.times for check in now) < max(certain, was.times):
                return was.place
    return None


def _changed_state(new: Files, old: Files) -> str | None:
    """A new state can only take frames from the old ones. Any other change may widen one."""

    def sections(files: Files) -> dict[str, object]:
        prompt = with_frames(as_text(files.get(PROMPT, b"")) or "", files.get)
        return {PROMPT: HEADING.split(prompt.text)[0].split()} | {
            f'"{state.name}" in {PROMPT}': (
                state.text.split(),
                [prompt.frames.get(link) for link in state.frames],
            )
            for state in prompt.states
        }

    now = sections(new)
    return next((place for place, was in sections(old).items() if now.get(place) != was), None)


def _lost_line(new: Files, old: Files) -> str | None:
    """In other languages than Python, a line that looks like a check must stay as it is."""
    for path in changes_between(old, new):
        if not path.endswith((".py", ".md")):
            rest = iter(_code_lines(path, new))
            checks = filter(_CHECK_IN_ANY_LANGUAGE.search, _code_lines(path, old))
            if not all(line in rest for line in checks):
                return path
    return None


def _is_test(path: str) -> bool:
    return path.rpartition("/")[2].startswith("test_") and path.endswith(".py")


def _size(path: str, files: Files) -> int:
    if nodes := _nodes(path, files):
        return len(nodes) - 1  # less the module itself
    return 1 if as_text(files.get(path, b"")) is None else len(_code_lines(path, files))


def _code_lines(path: str, files: Files) -> list[str]:
    lines = (line.strip() for line in (as_text(files.get(path, b"")) or "").splitlines())
    return [line for line in lines if line and not line.startswith(("#", "//"))]


def _nodes(path: str, files: Files) -> list[ast.AST]:
    nodes = list(ast.walk(module)) if (module := _parse(path, files)) else []
    statements = (node for node in nodes if isinstance(node, ast.Expr))
    prose = [node for node in statements if isinstance(node.value, ast.Constant)]
    skipped = {*prose, *(node.value for node in prose)}
    return [node for node in nodes if node not in skipped]


def _parse(path: str, files: Files) -> ast.Module | None:
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            return ast.parse(files.get(path, b""))
    return None
