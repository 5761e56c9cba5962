"""Adds a check to a test that already loops over its rounds, such as the one that `init` drafts."""

import ast
import re

from loop.coders.explorer.plan import RoundCheck
from loop.tasks.browser.survey import as_code
from loop.tasks.browser.version import test_functions

_INPUT = re.compile(r"game\.(press|click|touch|key|drag|swipe)\(")


def round_of(source: bytes) -> tuple[ast.For, ast.stmt] | None:
    """The test's last loop that sends one input a turn, and that input."""
    for loop in reversed(test_functions(ast.parse(source))[0].body):
        if isinstance(loop, ast.For) and loop.body[0].lineno > loop.lineno:
            inputs = [line for line in loop.body if _INPUT.match(ast.unparse(line))]
            if len(inputs) == 1:
                return loop, inputs[0]
    return None


def with_check(source: bytes, check: RoundCheck) -> bytes:
    """Statements that the test has already are left out."""
    if (found := round_of(source)) is None:
        return source
    (loop, press), lines = found, source.splitlines()
    test, have = test_functions(ast.parse(source))[0], {line.strip() for line in lines}
    indent = lines[press.lineno - 1][: press.col_offset]

    def add(at: int | None, statements: tuple[str, ...]) -> None:
        lines[at:at] = [indent + s.encode() for s in statements if s.encode() not in have]

    add(loop.end_lineno, check.after)
    add(press.end_lineno, check.during)
    add(press.lineno - 1, check.before)
    code, given = " ".join(check.before + check.after), [name.arg for name in test.args.args]
    needed = [name for name in ("vision", "replies") if f"{name}." in code and name not in given]
    names = "".join(f"{name}, " for name in needed).encode()
    lines[test.lineno - 1] = lines[test.lineno - 1].replace(b"(", b"(" + names, 1)
    constants = [f"{name} = {as_code(region)}".encode() for name, region in check.regions]
    if constants := [line for line in dict.fromkeys(constants) if line not in have]:
        first = min([test.lineno, *(mark.lineno for mark in test.decorator_list)]) - 1
        above = max((n for n in range(first) if lines[n].strip()), default=-1) + 1
        lines[above:above] = constants + [b"", b""] * (above == first)
    return b"\n".join([*lines, b""])
