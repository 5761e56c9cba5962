"""Walks through Python as it would run, with expressions in the place of values."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from loop.referee.checks import claims
from loop.referee.checks.route import EarlyExit, Route
from loop.referee.checks.trace import CodeTrace

_MOST_STATEMENTS = 5_000
_EXITS = ast.Return | ast.Break | ast.Continue
_ENDS_THE_TEST = {"skip", "xfail", "exit", "quit"}
_NOT_RUN = re.compile(r"\b(skip|skipif|xfail)\b")

Names = dict[str, ast.expr]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class TooLong(Exception):
    """The walk would not end in good time."""


@dataclass(frozen=True)
class _Scope:
    path: str
    names: Names

    def copy(self) -> "_Scope":
        return _Scope(self.path, dict(self.names))


class Walk:
    def __init__(self, modules: Mapping[str, ast.Module], trace: CodeTrace) -> None:
        self._modules, self._trace = modules, trace
        self._scopes: dict[str, _Scope] = {}
        # Both are keyed by the one node that stands for the thing in every expression.
        self._definitions: dict[ast.expr, tuple[Definition, _Scope]] = {}
        self._imported: dict[ast.expr, _Scope] = {}
        self._entered: set[Definition] = set()
        self._stack: list[Definition] = []
        self._exits: list[EarlyExit] = []

    def start_at(self, path: str) -> None:
        """From a file's tests and fixtures, or from every function of a program."""
        for name in list(self._module(path).names.values()):
            if name not in self._definitions:
                continue
            definition, scope = self._definitions[name]
            marks = [self._value(mark, scope, Route()) for mark in definition.decorator_list]
            if not self._trace.in_a_test:
                if definition not in self._entered:
                    self._enter(definition, scope, {}, Route().under(name))
            elif marks or definition.name.lower().startswith("test"):
                is_skipped = any(_NOT_RUN.search(ast.unparse(mark)) for mark in marks)
                self._enter(definition, scope, {}, Route("", tuple(marks), 1, is_skipped))

    def _module(self, path: str) -> _Scope:
        if path not in self._scopes:
            self._scopes[path] = _Scope(path, {})
            self._block(self._modules[path].body, self._scopes[path], Route())
        return self._scopes[path]

    def _block(self, body: Sequence[ast.stmt], scope: _Scope, route: Route) -> bool:
        """Whether its end can be reached. What follows an early exit depends on that exit."""
        for statement in body:
            self._trace.statements += 1
            if self._trace.statements > _MOST_STATEMENTS:
                raise TooLong
            known = len(self._exits)
            route = replace(route, place=f"{scope.path}:{statement.lineno}")
            if not self._statement(statement, scope, route):
                return False
            route = route.past(self._exits[known:])
        return True

    def _statement(self, statement: ast.stmt, scope: _Scope, route: Route) -> bool:
        def value(node: ast.expr | None) -> ast.expr:
            return self._value(node or ast.Constant(None), scope, route)

        match statement:
            case ast.Assert(test):
                self._trace.assertion(value(test), route)
            case ast.Raise(error):
                if error:
                    self._trace.failure(route)
                return False
            case ast.Return() | ast.Break() | ast.Continue():
                result = value(getattr(statement, "value", None))
                self._exits.append(EarlyExit(type(statement), route.conditions, result))
                return False
            case ast.Expr(expression):
                result = value(expression)
                if claims.called_name(result) in _ENDS_THE_TEST:
                    self._exits.append(EarlyExit(ast.Return, route.conditions, result))
                    return False
                self._note_mutation(expression, result, scope)
            case ast.Assign(targets, given):
                result = value(given)
                for target in targets:
                    self._bind(target, result, scope)
            case ast.AnnAssign(target, _, given) if given:
                self._bind(target, value(given), scope)
            case ast.AugAssign(target, operator, given):
                self._bind(target, value(ast.BinOp(target, operator, given)), scope)
            case ast.Delete(targets):
                for target in targets:
                    self._bind(target, ast.Constant(None), scope)
            case ast.If(test, body, orelse):
                return self._either(value(test), body, orelse, scope, route)
            case ast.For() | ast.While():
                self._loop(statement, scope, route)
            case ast.Try() | ast.TryStar():
                return self._try(statement, scope, route)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    manager = value(item.context_expr)
                    self._bind(item.optional_vars, manager, scope)
                    route = route.under(manager, _catches_a_check(manager))
                self._block(body, scope, route)
            case ast.Match(subject, cases):
                matched = value(subject)
                for case in cases:
                    pattern = ast.Constant(ast.unparse(case.pattern))
                    test = ast.Compare(matched, [ast.Eq()], [pattern])
                    test_and_guard = ast.BoolOp(ast.And(), [test, value(case.guard or test)])
                    self._either(test_and_guard, case.body, [], scope, route)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                scope.names[statement.name] = name = ast.Name(statement.name)
                self._definitions[name] = statement, scope
            case ast.Import() | ast.ImportFrom():
                self._import(statement, scope)
            case ast.AsyncFor():
                self._trace.add("other", ast.Constant(ast.unparse(statement)), route)
        return True

    def _either(
        self,
        test: ast.expr,
        body: Sequence[ast.stmt],
        orelse: Sequence[ast.stmt],
        scope: _Scope,
        route: Route,
    ) -> bool:
        if (holds := claims.truth(test)) is not None:
            return self._block(body if holds else orelse, scope, route)
        before, ends = dict(scope.names), []
        for block, condition in ((body, test), (orelse, ast.UnaryOp(ast.Not(), test))):
            if self._block(block, scope, route.under(condition)):
                ends.append(dict(scope.names))
            scope.names.clear()
            scope.names.update(before)
        for name in {name: None for end in ends for name in end}:
            one, other = (end.get(name, ast.Name(name)) for end in (ends[0], ends[-1]))
            scope.names[name] = one if one is other else claims.bounded(ast.IfExp(test, one, other))
        return bool(ends)

    def _loop(self, loop: ast.For | ast.While, scope: _Scope, route: Route) -> None:
        """The first turn, and a second that stands for the rest and sees what the first left."""
        over = self._value(loop.iter if isinstance(loop, ast.For) else loop.test, scope, route)
        turns = _turns(over) if isinstance(loop, ast.For) else None
        if claims.truth(over) is False:
            turns = 0
        known = len(self._exits)
        breaks: list[EarlyExit] = []
        is_certain = turns is not None or claims.truth(over)
        inside = route if is_certain else route.under(ast.Call(ast.Name("each"), [over], []))
        for turn, times in enumerate((1, 1) if turns is None else (1, turns - 1)[:turns]):
            if isinstance(loop, ast.For):
                source = ast.Name("range") if claims.called_name(over) == "range" else over
                item = ast.Subscript(source, ast.Name(f"turn_{turn}"))
                self._bind(loop.target, item, scope)
            this_turn = replace(inside.past(breaks), times=route.times * times)
            goes_on = self._block(loop.body, scope, this_turn)
            exits = self._exits[known:]
            self._exits[known:] = [exit for exit in exits if exit.kind is ast.Return]
            breaks += [exit for exit in exits if exit.kind is not ast.Continue]
            if not goes_on and all(exit.kind is not ast.Continue for exit in exits):
                break
        self._block(loop.orelse, scope, inside.past(breaks))

    def _try(self, statement: ast.Try | ast.TryStar, scope: _Scope, route: Route) -> bool:
        inside, errors = route, []
        for handler in statement.handlers:
            errors.append(self._value(handler.type or ast.Name("BaseException"), scope, route))
            exits = (node for node in ast.walk(handler) if isinstance(node, _EXITS))
            if any(exits) or not isinstance(handler.body[-1], ast.Raise):
                catching = ast.Call(ast.Name("catching"), [errors[-1]], [])
                inside = inside.under(catching, _catches_a_check(catching))
        if any(isinstance(node, _EXITS) for last in statement.finalbody for node in ast.walk(last)):
            inside = inside.under(ast.Name("catching"), catches=True)
        known, exits_before = len(self._trace.checks), len(self._exits)
        tried = ast.Name("succeeded")
        goes_on = self._block(statement.body, scope, inside)
        if goes_on:
            onward = route.under(tried).past(self._exits[exits_before:])
            goes_on = self._block(statement.orelse, scope, onward)
        caught: list[ast.expr] = [ast.Constant(c.gist) for c in self._trace.checks[known:]]
        for handler, error in zip(statement.handlers, errors, strict=True):
            failed = ast.Call(ast.Name("failed"), [error, *caught], [])
            goes_on |= self._either(failed, handler.body, [], scope, route)
        return self._block(statement.finalbody, scope, route) and goes_on

    def _import(self, statement: ast.Import | ast.ImportFrom, scope: _Scope) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                dotted = alias.name if alias.asname else alias.name.partition(".")[0]
                name = alias.asname or dotted
            else:
                dotted = f"{statement.module or ''}.{alias.name}".lstrip(".")
                name = alias.asname or alias.name
            first, *rest = dotted.split(".")
            value = self._as_module(ast.Name(first), scope)
            for attribute in rest:
                value = self._attribute(value, attribute, scope)
            scope.names[name] = value

    def _as_module(self, dotted: ast.expr, scope: _Scope) -> ast.expr:
        """Loads the module of that name, if the version has it beside the file or at its top."""
        stem = ast.unparse(dotted).replace(".", "/")
        for folder in (scope.path[: scope.path.rfind("/") + 1], ""):
            for path in (f"{folder}{stem}.py", f"{folder}{stem}/__init__.py"):
                if path in self._modules and self._trace.in_a_test:
                    self._imported[dotted] = self._module(path)
        return dotted

    def _attribute(self, owner: ast.expr, name: str, scope: _Scope) -> ast.expr:
        if owner in self._imported and name in self._imported[owner].names:
            return self._imported[owner].names[name]
        return self._as_module(ast.Attribute(owner, name), scope)

    def _bind(self, target: ast.expr | None, value: ast.expr, scope: _Scope) -> None:
        match target:
            case ast.Name(name) if self._trace.in_a_test or claims.is_pure(value):
                scope.names[name] = claims.bounded(value)
            case ast.Name(name):  # what a program works out is its own affair
                scope.names.pop(name, None)
            case ast.Tuple(targets) | ast.List(targets):
                values = value.elts if isinstance(value, ast.Tuple | ast.List) else []
                for n, each in enumerate(targets):
                    is_paired = len(values) == len(targets)
                    item = values[n] if is_paired else ast.Subscript(value, ast.Constant(n))
                    self._bind(each, item, scope)
            case ast.Attribute(owner) | ast.Subscript(owner) | ast.Starred(owner):
                was = self._value(owner, scope, Route())
                changed = ast.Tuple([was, ast.Constant(ast.unparse(target)), value])
                self._bind(owner, changed, scope)

    def _note_mutation(self, expression: ast.expr, result: ast.expr, scope: _Scope) -> None:
        """`seen.append(x)` changes `seen`, where `game.press(x, y)` leaves `game` as it was."""
        match expression:
            case ast.Call(ast.Attribute(ast.Name(name) as owner, method)) if name in scope.names:
                if any(hasattr(kind, method) for kind in (list, dict, set)):
                    self._bind(owner, result, scope)

    def _value(self, node: ast.expr, scope: _Scope, route: Route) -> ast.expr:
        match node:
            case ast.Name(name):
                return scope.names.get(name, node)
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner, scope, route), name, scope)
            case ast.NamedExpr(target, given):
                self._bind(target, value := self._value(given, scope, route), scope)
                return value
            case ast.BoolOp(operator, operands):
                values = []
                for operand in operands:
                    values.append(last := self._value(operand, scope, route))
                    is_or = isinstance(operator, ast.Or)
                    route = route.under(ast.UnaryOp(ast.Not(), last) if is_or else last)
                return ast.BoolOp(operator, values)
            case ast.IfExp(test, one, other):
                test = self._value(test, scope, route)
                one = self._value(one, scope, route.under(test))
                other = self._value(other, scope, route.under(ast.UnaryOp(ast.Not(), test)))
                return ast.IfExp(test, one, other)
            case (
                ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp()
            ):
                scope, route = scope.copy(), route.under(ast.Name(ast.unparse(node)))
                for inner in ast.walk(node):
                    if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                        scope.names.pop(inner.id, None)
        copy = self._with_values(node, scope, route)
        assert isinstance(copy, ast.expr)
        return self._call(copy, route) if isinstance(copy, ast.Call) else copy

    def _with_values(self, node: ast.AST, scope: _Scope, route: Route) -> ast.AST:
        def convert(field: object) -> object:
            if isinstance(field, list):
                return [*map(convert, field)]
            if isinstance(field, ast.expr):
                return self._value(field, scope, route)
            return self._with_values(field, scope, route) if isinstance(field, ast.AST) else field

        return type(node)(**{name: convert(field) for name, field in ast.iter_fields(node)})

    def _call(self, call: ast.Call, route: Route) -> ast.expr:
        definition, scope = self._definitions.get(call.func, (None, None))
        if scope and isinstance(definition, ast.FunctionDef) and _is_plain(definition):
            arguments = self._arguments(definition.args, call, scope)
            if arguments is not None and definition not in self._stack:
                return self._enter(definition, scope, arguments, route)
        # A class or a callback runs out of sight, so all of it must stay as it is.
        for name in (call.func, *call.args, *(keyword.value for keyword in call.keywords)):
            if name in self._definitions and self._definitions[name][0] not in self._stack:
                definition, scope = self._definitions[name]
                if self._trace.in_a_test:
                    self._trace.add("other", ast.Constant(ast.unparse(definition)), route)
                self._enter(definition, scope, {}, route.under(name))
        return self._trace.call(call, route)

    def _arguments(self, wanted: ast.arguments, call: ast.Call, scope: _Scope) -> Names | None:
        """None when stars hide which argument goes where."""
        named = {keyword.arg or "**": keyword.value for keyword in call.keywords}
        is_starred = "**" in named or any(isinstance(arg, ast.Starred) for arg in call.args)
        if is_starred or wanted.vararg or wanted.kwarg:
            return None
        names = [argument.arg for argument in (*wanted.posonlyargs, *wanted.args)]
        defaults = [
            *zip(reversed(names), reversed(wanted.defaults), strict=False),
            *zip((argument.arg for argument in wanted.kwonlyargs), wanted.kw_defaults, strict=True),
        ]
        usual = {name: self._value(node, scope, Route()) for name, node in defaults if node}
        return usual | dict(zip(names, call.args, strict=False)) | named

    def _enter(self, definition: Definition, outer: _Scope, given: Names, route: Route) -> ast.expr:
        """Walks through a function, or each method of a class, and gives what it returns."""
        scope, known = outer.copy(), len(self._exits)
        if not isinstance(definition, ast.ClassDef):
            for argument in ast.walk(definition.args):
                if isinstance(argument, ast.arg):
                    scope.names.pop(argument.arg, None)
        scope.names.update(given)
        self._entered.add(definition)
        self._stack.append(definition)
        self._block(definition.body, scope, route)
        for statement in definition.body:
            if isinstance(statement, ast.Global | ast.Nonlocal):
                outer.names.update({n: scope.names[n] for n in statement.names if n in scope.names})
            elif isinstance(definition, ast.ClassDef) and isinstance(statement, Definition):
                self._enter(statement, scope, {}, route)
        self._stack.pop()
        returns, self._exits[known:] = self._exits[known:], []
        result = returns.pop().value if returns else ast.Constant(None)
        for early in reversed(returns):
            result = ast.IfExp(early.taken(route), early.value, result)
        return claims.bounded(result)


def _catches_a_check(guard: ast.expr) -> bool:
    return bool(re.search(r"\b(AssertionError|Exception|BaseException)\b", ast.unparse(guard)))


def _turns(over: ast.expr) -> int | None:
    match over:
        case ast.Tuple(items) | ast.List(items):
            return len(items)
        case ast.Call(ast.Name("range"), limits):
            with suppress(ValueError, TypeError, OverflowError):
                return len(range(*map(ast.literal_eval, limits)))
    return None


def _is_plain(function: ast.FunctionDef) -> bool:
    yields = (node for node in ast.walk(function) if isinstance(node, ast.Yield | ast.YieldFrom))
    return not function.decorator_list and not any(yields)
