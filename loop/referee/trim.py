"""Whether an edit only removes code, or removes a check. Comments and layout count for nothing."""

import ast
import builtins
from contextlib import suppress

from loop.records import Files, Trim
from loop.system.files import as_text, changes_between

# In a test, any other call may hold a check.
_ACTIONS = {
    *("wait", "press", "touch", "drag", "key", "focus", "look", "sleep", "wait_for_timeout"),
    *("click", "hover", "move", "down", "up", "reload", "locator", "frame_locator", "screenshot"),
    *dir(builtins),
}


def trim(new: Files, old: Files) -> Trim:
    changed = changes_between(old, new)
    in_a_test = any(path.rpartition("/")[2].startswith("test_") for path in old)
    checks = [sum(_checks(path, files, in_a_test) for path in changed) for files in (new, old)]
    if checks[0] < checks[1]:
        return "checks"
    growth = [_size(path, new) - _size(path, old) for path in changed]
    return "code" if any(growth) and max(growth) <= 0 else ""


def _size(path: str, files: Files) -> int:
    if nodes := _nodes(path, files):
        return len(nodes) - 1  # less the module itself
    if (text := as_text(files.get(path, b""))) is None:
        return 1
    lines = (line.strip() for line in text.splitlines())
    return sum(bool(line) and not line.startswith(("#", "//")) for line in lines)


def _checks(path: str, files: Files, in_a_test: bool) -> int:
    """By statement, so that `wait_for` may take the place of a sleep and an assertion."""
    count = 0
    for node in _nodes(path, files):
        if isinstance(node, ast.Assert):
            parts = [n for n in ast.walk(node.test) if isinstance(n, ast.BoolOp)]
            count += 1 + sum(len(p.values) - 1 for p in parts if isinstance(p.op, ast.And))
        elif isinstance(node, ast.Expr | ast.Assign | ast.Return) and in_a_test:
            count += any(map(_may_check, ast.walk(node)))
        else:
            count += isinstance(node, ast.Raise)
    return count


def _may_check(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = str(getattr(node.func, "attr", getattr(node.func, "id", "")))
    return name not in _ACTIONS and not name.startswith("get_by_")


def _nodes(path: str, files: Files) -> list[ast.AST]:
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            nodes = list(ast.walk(ast.parse(files.get(path, b""))))
            statements = (node for node in nodes if isinstance(node, ast.Expr))
            prose = [node for node in statements if isinstance(node.value, ast.Constant)]
            skipped = {*prose, *(node.value for node in prose)}
            return [node for node in nodes if node not in skipped]
    return []
