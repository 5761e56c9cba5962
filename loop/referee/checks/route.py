"""How a statement is reached: under which conditions, and how many times."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from loop.referee.checks import claims


@dataclass(frozen=True)
class EarlyExit:
    kind: type[ast.stmt]  # Return, Break or Continue
    conditions: tuple[ast.expr, ...]
    value: ast.expr

    def taken(self, start: "Route") -> ast.expr:
        """What must hold for it to be reached from there."""
        beyond = [condition for condition in self.conditions if condition not in start.conditions]
        return claims.bounded(ast.BoolOp(ast.And(), beyond or [ast.Constant(True)]))


@dataclass(frozen=True)
class Route:
    place: str = ""  # file and line
    conditions: tuple[ast.expr, ...] = ()
    times: int = 1
    is_caught: bool = False  # a failure here would not end the test

    def under(self, condition: ast.expr, catches: bool = False) -> "Route":
        conditions = (*self.conditions, *claims.parts(condition))
        return replace(self, conditions=conditions, is_caught=self.is_caught or catches)

    def past(self, exits: Sequence[EarlyExit]) -> "Route":
        not_taken = (ast.UnaryOp(ast.Not(), exit.taken(self)) for exit in exits)
        return replace(self, conditions=(*self.conditions, *not_taken))
