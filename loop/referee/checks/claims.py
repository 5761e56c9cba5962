"""What an expression claims, once its variables are replaced by what they were given."""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from loop.kit.vision.prompt import UNKNOWN
from loop.records import digest

STAMP = "read_at"  # a keyword added to each call: "the input before it # the statement's number"
_STAMP = re.compile(rf"(?:, )?{STAMP}='(\w*)#(\d+)'")
_LARGEST_VALUE = 400
_OPPOSITES = {ast.Eq: ast.NotEq(), ast.In: ast.NotIn(), ast.Lt: ast.GtE(), ast.Gt: ast.LtE()}
_PURE = {*dir(builtins), "re", "math", "decimal", "fractions"}


def wording(claim: ast.expr) -> str:
    """Equal for two claims that read the same things, in the same order, after the same inputs."""
    text = ast.unparse(claim)
    order = sorted({int(number) for _, number in _STAMP.findall(text)})
    return _STAMP.sub(lambda stamp: f"@{stamp[1]}#{order.index(int(stamp[2]))}", text)


def gist(claim: ast.expr) -> str:
    """Equal for two claims that differ only in when they read."""
    return _STAMP.sub("", ast.unparse(claim))


def parts(claim: ast.expr) -> Iterator[ast.expr]:
    """Each thing that must hold. A claim about `vision.state()` is put as the wait for it."""
    match claim:
        case ast.BoolOp(ast.And(), values):
            yield from (part for value in values for part in parts(value))
        case ast.Compare(ast.Call(ast.Attribute(owner, "state"), [], stamp), [ast.Eq()], [state]):
            yield ast.Call(ast.Attribute(owner, "wait_for"), [state], stamp)
        case ast.Compare(
            ast.Call(ast.Attribute(owner, "state"), [], stamp),
            [ast.In()],
            [ast.Tuple(states) | ast.List(states) | ast.Set(states)],
        ):
            yield ast.Call(ast.Attribute(owner, "wait_for"), states, stamp)
        case _:
            yield claim


def called_name(call: ast.expr) -> str:
    function = getattr(call, "func", None)
    return str(getattr(function, "attr", getattr(function, "id", "")))


def is_pure(value: ast.expr) -> bool:
    """Whether it is made of constants, and reads nothing of what is under test."""
    return all(node.id in _PURE for node in ast.walk(value) if isinstance(node, ast.Name))


def truth(claim: ast.expr) -> bool | None:
    """None unless it is the same whatever is read."""
    match claim:
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := truth(operand)) is None else not inner
        case ast.BoolOp(operator, values):
            decisive, truths = isinstance(operator, ast.Or), {*map(truth, values)}
            return decisive if decisive in truths else None if None in truths else not decisive
        case ast.Compare(left, [operator], [right]) if ast.dump(left) == ast.dump(right):
            return isinstance(operator, ast.Eq | ast.LtE | ast.GtE | ast.Is | ast.In)
        case ast.Tuple([_, *_]) | ast.List([_, *_]):
            return True
    with suppress(ValueError, TypeError):
        return bool(ast.literal_eval(claim))
    return None


def can_fail(claim: ast.expr) -> bool:
    """Whether something that it reads could make it false."""
    match claim:
        case ast.BoolOp(ast.Or(), values):
            opposites = {gist(_opposite(value)) for value in values}
            return all(map(can_fail, values)) and opposites.isdisjoint(map(gist, values))
        case ast.BoolOp(_, values):
            return any(map(can_fail, values))
        case ast.IfExp(_, one, other):
            return can_fail(one) and can_fail(other)
        case ast.Compare(ast.IfExp(_, one, other), operators, rest):
            return all(can_fail(ast.Compare(side, operators, rest)) for side in (one, other))
        case (
            ast.Compare(_, [ast.IsNot() | ast.NotEq()], [ast.Constant(None)])
            | ast.Compare(ast.Constant(""), [ast.In()])
            | ast.Compare(ast.Call(ast.Name("len" | "abs")), [ast.GtE()], [ast.Constant(0)])
            | ast.Call(ast.Name("isinstance"))
        ):
            return False
        case ast.Call(ast.Attribute(_, "wait_for"), [_, _, *_] as states):
            return all(getattr(state, "value", None) != UNKNOWN for state in states)
    calls = (node for node in ast.walk(claim) if isinstance(node, ast.Call))
    return truth(claim) is None and not all(map(is_pure, calls))


def _opposite(claim: ast.expr) -> ast.expr:
    match claim:
        case ast.Compare(left, [operator], right) if type(operator) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(operator)]], right)
    return ast.UnaryOp(ast.Not(), claim)


def bounded(value: ast.expr) -> ast.expr:
    """A digest stands for a large value, since `x = x + x` doubles it with each line."""
    if any(islice(ast.walk(value), _LARGEST_VALUE, None)):
        return ast.Call(ast.Name(f"value_{digest({wording(value): b''})}"), [], [])
    return value
