"""Reads a test as the steps by which it gets about, and all the rest."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from loop.records import Files, Outcome
from loop.repair.pictures import Point
from loop.tasks.browser.version import test_functions

_POINTS = {"press": 1, "touch": 1, "hold": 1, "move": 1, "wheel": 1, "drag": 2, "swipe": 2}
_PAGE_ACTIONS = {"click", "tap", "check", "fill", "press", "select_option"}
_NO_LOCATOR = {"mouse", "keyboard", "touchscreen"}
_LONGEST_PAUSE_MS = 2000  # a longer one would excuse a game that has become slow


@dataclass(frozen=True)
class Aim:
    """The two numbers of a press, where they are written."""

    call: ast.Call
    x: ast.Constant
    y: ast.Constant

    @property
    def point(self) -> Point:
        return ast.literal_eval(self.x), ast.literal_eval(self.y)


@dataclass(frozen=True)
class PageStep:
    """A statement that uses an HTML control."""

    statement: ast.stmt
    call: ast.Call
    locator: ast.expr

    @property
    def control(self) -> str:
        return ast.unparse(self.locator)

    @property
    def label(self) -> str:
        """The locator's last text, since a frame or a panel is named before its control."""
        texts = (
            (node.lineno, node.col_offset, node.value)
            for node in ast.walk(self.locator)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        )
        return max(texts, default=(0, 0, ""))[2]


class ParsedScript:
    """One Python file of a version."""

    def __init__(self, source: bytes) -> None:
        self.source, self.module = source, ast.parse(source)

    @property
    def statements(self) -> list[ast.stmt]:
        found = (node for node in ast.walk(self.module) if isinstance(node, ast.stmt))
        return sorted(found, key=lambda statement: statement.lineno)

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost."""
        around = (s for s in reversed(self.statements) if s.lineno <= line <= (s.end_lineno or 0))
        return next(around, None)

    def calls(self, owner: str, names: Collection[str]) -> list[ast.Call]:
        found = (node for node in ast.walk(self.module) if isinstance(node, ast.Call))
        calls = (call for call in found if _is_a_call(call, owner, names))
        return sorted(calls, key=lambda call: (call.lineno, call.col_offset))

    @property
    def aims(self) -> list[Aim]:
        """Those that are plain numbers, in the call or under a name that is set once."""
        aims = []
        for call in self.calls("game", _POINTS):
            values = [value for argument in call.args for value in self._values(argument)]
            pairs = list(zip(values[::2], values[1::2], strict=False))
            for x, y in pairs[: _POINTS[getattr(call.func, "attr", "")]]:
                if isinstance(x, ast.Constant) and isinstance(y, ast.Constant):
                    aims.append(Aim(call, x, y))
        return aims

    @property
    def page_steps(self) -> list[PageStep]:
        return [step for statement in self.statements if (step := _page_step(statement))]

    @property
    def opening(self) -> list[ast.stmt]:
        """The test's statements before it first turns to the game."""
        body = [s for function in test_functions(self.module) for s in function.body]
        uses_the_game = (n for n, s in enumerate(body) if {"game", "vision"} & _names_in(s))
        return body[: next(uses_the_game, len(body))]

    def dismissals(self, states: Collection[str]) -> list[ast.stmt]:
        """`if vision.wait_for(STATE, ...) == STATE:` or `if vision.state() == STATE:`, with one
        input inside. The wait must be the next statement's own, with that state put first."""
        found: list[ast.stmt] = []
        for block in _blocks(self.module):
            for statement, following in pairwise(block):
                match statement:
                    case ast.If(ast.Compare(look, [ast.Eq()], [ast.Constant(state)]), body, []):
                        is_a_look = state in states and _looks_for(look, following)
                        found += [statement] if is_a_look and _is_one_input(body) else []
        return found

    def remove(self, statements: Collection[ast.stmt]) -> None:
        """From the tree. The source stays as it is."""
        for block in list(_blocks(self.module)):
            block[:] = [statement for statement in block if statement not in statements]

    def replacing(self, changes: Sequence[tuple[ast.expr, str]]) -> bytes:
        """The source, with other text for expressions that each stand on one line."""
        lines = self.source.splitlines(keepends=True)
        for node, text in sorted(dict(changes).items(), key=lambda pair: -pair[0].col_offset):
            line = lines[node.lineno - 1]
            start, end = line[: node.col_offset], line[node.end_col_offset :]
            lines[node.lineno - 1] = start + text.encode() + end
        return b"".join(lines)

    def inserting(self, new: Sequence[str], before: ast.stmt) -> bytes:
        lines, at = self.source.splitlines(keepends=True), before.lineno - 1
        indent = lines[at][: len(lines[at]) - len(lines[at].lstrip())]
        ending = b"\r\n" if b"\r\n" in self.source else b"\n"
        lines[at:at] = [indent + line.encode() + ending for line in new]
        return b"".join(lines)

    def _values(self, argument: ast.expr) -> list[ast.expr]:
        match argument:
            case ast.Starred(ast.Name() as name):
                return [n for value in self._values(name) for n in getattr(value, "elts", [value])]
            case ast.Name(name):
                if len(values := list(self._assigned_to(name))) == 1:
                    return values
        return [argument]

    def _assigned_to(self, name: str) -> Iterator[ast.expr]:
        for statement in self.statements:
            match statement:
                case ast.Assign([ast.Name(assigned)], value) if assigned == name:
                    yield value


def stopped_at(files: Files, failure: Outcome) -> tuple[str, int] | None:
    """The file and the line, if the failure was raised in one of these."""
    path, _, rest = failure.line.partition(":")
    return (path, int(rest.partition(":")[0])) if path in files else None


def _is_a_call(node: ast.AST, owner: str, names: Collection[str]) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name(found), name)):
            return found == owner and name in names
    return False


def _page_step(statement: ast.stmt) -> PageStep | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("game"), "click"), [locator, *_]) as call):
            return PageStep(statement, call, locator)
        case ast.Expr(
            ast.Call(ast.Attribute(ast.Call() | ast.Attribute() as locator, action)) as call
        ):
            parts = {node.attr for node in ast.walk(locator) if isinstance(node, ast.Attribute)}
            if action in _PAGE_ACTIONS and "page" in _names_in(locator) and not parts & _NO_LOCATOR:
                return PageStep(statement, call, locator)
    return None


def _looks_for(look: ast.expr, following: ast.stmt) -> bool:
    if not (isinstance(look, ast.Call) and _is_a_call(look, "vision", ["state", "wait_for"])):
        return False
    rest = ast.Call(look.func, look.args[1:], look.keywords)
    return not (rest.args or rest.keywords) or ast.unparse(rest) in ast.unparse(following)


def _is_one_input(body: Sequence[ast.stmt]) -> bool:
    """A pause may follow it, for the notice to fade."""
    first, *rest = (getattr(statement, "value", statement) for statement in body)
    is_an_input = _page_step(body[0]) or _is_a_call(first, "game", [*_POINTS, "key"])
    return bool(is_an_input) and len(rest) <= 1 and all(map(_is_a_pause, rest))


def _is_a_pause(node: ast.AST) -> bool:
    match node:
        case ast.Call(args=[ast.Constant(int(ms))]) if _is_a_call(node, "game", ["wait"]):
            return ms <= _LONGEST_PAUSE_MS
    return False


def _blocks(module: ast.Module) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(module):
        blocks = getattr(node, "body", None), getattr(node, "orelse", None)
        yield from (block for block in blocks if isinstance(block, list))


def _names_in(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
