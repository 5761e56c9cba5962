"""The checks met on a walk through a version, and what each call on the way counts as."""

import ast
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from loop.records import digest
from loop.referee.checks import claims
from loop.referee.checks.route import Route

_INPUTS = {
    *("press", "touch", "drag", "swipe", "key", "click", "down", "up", "reload"),
    *("wheel", "type", "hold", "hold_key", "release"),
}
_HARMLESS = re.compile(
    "wait|sleep|wait_for_timeout|focus|tab|hover|move|locator|frame_locator|get_by_.*"
    "|look|screenshot|state|text|changed"
)
_WAITS = re.compile("wait_for(_motion|_stillness|_url|_selector)?")
_ASSERTS = re.compile("(not_)?to_(be|have|contain|match).*|(assert|check|verify).*|raises")
_FAILS = {"fail"}
_DEFAULT_TIMEOUT_MS = {"wait_for": 10_000, "wait_for_stillness": 10_000, "wait_for_motion": 5_000}

# A "branch" is an input that depends on what was read. "other" may hold a check, or may not.
Kind = Literal["assertion", "wait", "branch", "other"]


@dataclass(frozen=True)
class Assertion:
    place: str
    kind: Kind
    wording: str
    gist: str
    conditions: frozenset[str]
    times: int
    timeout_ms: float
    can_fail: bool

    def covers(self, old: "Assertion") -> bool:
        """Whether this fails wherever the old one would."""
        return (
            self.wording == old.wording
            and self.conditions <= old.conditions
            and self.times >= old.times
            and self.timeout_ms <= old.timeout_ms
            and self.can_fail >= old.can_fail
        )


class CodeTrace:
    def __init__(self, in_a_test: bool) -> None:
        """Outside a test, only `assert` and `raise` are checks."""
        self.checks: list[Assertion] = []
        self.in_a_test, self.statements = in_a_test, 0
        self._inputs: Counter[str] = Counter()
        self._last_input = ""

    def assertion(self, claim: ast.expr, route: Route) -> None:
        for part in claims.parts(claim):
            if not claims.truth(part):
                is_wait = _WAITS.fullmatch(claims.called_name(part))
                self.add("wait" if is_wait else "assertion", part, route)

    def failure(self, route: Route) -> None:
        """A `raise` claims that it is not reached."""
        reached = ast.BoolOp(ast.And(), list(route.conditions) or [ast.Name("always")])
        self.add("assertion", ast.UnaryOp(ast.Not(), reached), route)

    def call(self, call: ast.Call, route: Route) -> ast.Call:
        """Notes a call that cannot be followed, and returns it stamped with when it was made."""
        name = claims.called_name(call)
        if claims.is_pure(call.func) or not self.in_a_test:
            return call
        call, timeout_ms = _without_timeout(call)
        stamp = ast.keyword(claims.STAMP, ast.Constant(f"{self._last_input}#{self.statements}"))
        stamped = ast.Call(call.func, call.args, [*call.keywords, stamp])
        if name in _INPUTS:
            self._input(call, route)
        elif name in _FAILS:
            self.failure(route)
        elif _WAITS.fullmatch(name):
            self.add("wait", stamped, route, timeout_ms)
        elif not _HARMLESS.fullmatch(name):
            self.add("assertion" if _ASSERTS.fullmatch(name) else "other", stamped, route)
        return stamped

    def add(self, kind: Kind, claim: ast.expr, route: Route, timeout_ms: float = math.inf) -> None:
        gist, conditions = claims.gist(claim), frozenset(map(claims.wording, route.conditions))
        can_fail = (
            kind != "other"
            and claims.can_fail(claim)
            and not route.is_caught
            and not any(map(claims.is_pure, route.conditions))
            and not (timeout_ms == math.inf and claims.wording(claim) in conditions)
        )
        wording = claims.wording(claim)
        check = Assertion(
            route.place, kind, wording, gist, conditions, route.times, timeout_ms, can_fail
        )
        if not (self.checks and self.checks[-1].covers(check)):  # else it says the same again
            self.checks.append(check)

    def _input(self, call: ast.Call, route: Route) -> None:
        for condition in route.conditions:
            self.add("branch", condition, Route(route.place))
        text = " ".join(map(claims.gist, (call, *route.conditions)))
        self._inputs[text] += 1
        self._last_input = digest({text: str(self._inputs[text]).encode()})


def _without_timeout(call: ast.Call) -> tuple[ast.Call, float]:
    """A shorter timeout is no weaker, so it is kept apart from the claim."""
    default = _DEFAULT_TIMEOUT_MS.get(claims.called_name(call), 0)
    for keyword in call.keywords:
        match keyword:
            case ast.keyword("timeout_ms", ast.Constant(int() | float() as ms)) if default:
                rest = [other for other in call.keywords if other is not keyword]
                return ast.Call(call.func, call.args, rest), ms
    return call, default
