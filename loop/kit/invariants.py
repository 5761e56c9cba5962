"""Arithmetic over meters, such as `balance == before.balance - bet + win`."""

import ast
import difflib
import operator
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

Reading = Mapping[str, Decimal]  # by meter
BEFORE = "before"
_LONGEST = 300
_FUNCTIONS: dict[str, Callable[..., Any]] = {"abs": abs, "min": min, "max": max}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_AS_TYPED = str.maketrans("\u2013\u2212\u00d7", "--*")  # as an editor or a specification has them
_ALLOWED = "meters, before.METER, numbers, + - * / %, comparisons, and, or, not, abs, min and max"


class MeterInvariant:
    def __init__(self, text: str, meters: Collection[str]) -> None:
        """Raises ValueError for anything but a comparison of arithmetic over these meters."""
        self.text, self._meters = " ".join(text.translate(_AS_TYPED).split()), meters
        self.names: list[str] = []  # as written: "balance", "before.balance"
        if len(self.text) > _LONGEST:
            raise ValueError(f"an invariant has at most {_LONGEST} characters. Write several")
        try:
            self._root = ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError):
            hint = "Write == for equals" if " = " in self.text else f"It may use {_ALLOWED}"
            raise ValueError(f"`{self.text}` is not an expression. {hint}") from None
        self._check_truth(self._root)

    @property
    def needed_before(self) -> set[str]:
        return {name.partition(".")[2] for name in self.names if "." in name}

    def breach(self, before: Reading, now: Reading) -> str | None:
        """What is wrong, with the numbers."""
        values = {**now, **{f"{BEFORE}.{name}": value for name, value in before.items()}}
        shown = ", ".join(f"{name} is {values[name]}" for name in self.names)
        try:
            if _value(self._root, values):
                return None
        except ArithmeticError:
            return f"`{self.text}` divides by zero: {shown}"
        match self._root:
            case ast.Compare(ast.Name(name), [ast.Eq()], [ast.BinOp() as expected]):
                shown += f", so {name} should be {_value(expected, values)}"
        return f"`{self.text}` does not hold: {shown}"

    def _check_truth(self, node: ast.expr) -> None:
        match node:
            case ast.BoolOp(values=parts):
                for part in parts:
                    self._check_truth(part)
            case ast.UnaryOp(ast.Not(), part):
                self._check_truth(part)
            case ast.Compare(left, signs, others) if all(type(s) in _OPERATORS for s in signs):
                self._check_numbers(left, *others)
            case _:
                self._check_numbers(node)
                raise ValueError(f"`{ast.unparse(node)}` compares nothing. Use ==, <= or the like")

    def _check_numbers(self, *nodes: ast.expr) -> None:
        for node in nodes:
            match node:
                case ast.Constant(value) if type(value) in (int, float):
                    pass
                case ast.Name(meter) | ast.Attribute(ast.Name("before"), meter):
                    self._check_meter(meter)
                    self.names = [*dict.fromkeys([*self.names, ast.unparse(node)])]
                case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                    self._check_numbers(left, right)
                case ast.UnaryOp(ast.USub(), part) | ast.Call(ast.Name("abs"), [part], []):
                    self._check_numbers(part)
                case ast.Call(ast.Name("min" | "max"), [_, _, *_] as parts, []):
                    self._check_numbers(*parts)
                case _:
                    raise ValueError(f"`{ast.unparse(node)}` is not allowed. Use {_ALLOWED}")

    def _check_meter(self, name: str) -> None:
        if name not in self._meters:
            close = difflib.get_close_matches(name, self._meters, n=1)
            hint = f'Did you mean "{close[0]}"?' if close else "Add it to `meters`"
            raise ValueError(f'there is no meter "{name}". {hint}')


def _value(node: ast.expr, values: Reading) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, values)

    match node:
        case ast.Constant(number):
            return Decimal(str(number))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](of(left), of(right))
        case ast.UnaryOp(prefix, part):
            return _OPERATORS[type(prefix)](of(part))
        case ast.BoolOp(joint, parts):
            return (all if isinstance(joint, ast.And) else any)(map(of, parts))
        case ast.Compare(left, signs, others):
            steps = zip([left, *others], signs, others, strict=False)
            return all(_OPERATORS[type(sign)](of(a), of(b)) for a, sign, b in steps)
        case ast.Call(ast.Name(name), parts):
            return _FUNCTIONS[name](*map(of, parts))
    return values[ast.unparse(node)]
