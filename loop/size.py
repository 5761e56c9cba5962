"""Whether an edit only removes code. Comments and layout count for nothing."""

import ast
from contextlib import suppress

from loop.files import as_text, changes_between
from loop.records import Files

_CHECKING = ("expect", "assert", "fail", "wait_for", "changed", "state")


def is_smaller(new: Files, old: Files) -> bool:
    """Some file shrinks, none grows, and no check goes: a test that checks less is not as good."""
    growth = [
        (_size(path, new) - _size(path, old), _checks(path, new) - _checks(path, old))
        for path in changes_between(old, new)
    ]
    sizes = [size for size, _ in growth]
    return any(sizes) and max(sizes) <= 0 <= sum(checks for _, checks in growth)


def _size(path: str, files: Files) -> int:
    if nodes := _nodes(path, files):
        return len(nodes) - 1  # less the module itself
    if (text := as_text(files.get(path, b""))) is None:
        return 1
    lines = (line.strip() for line in text.splitlines())
    return sum(bool(line) and not line.startswith(("#", "//")) for line in lines)


def _checks(path: str, files: Files) -> int:
    return sum(map(_is_check, _nodes(path, files)))


def _is_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = str(getattr(node.func, "attr", getattr(node.func, "id", "")))
        return name.startswith(_CHECKING) and name != "wait_for_timeout"
    return isinstance(node, ast.Assert | ast.Raise | ast.Compare)


def _nodes(path: str, files: Files) -> list[ast.AST]:
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            nodes = list(ast.walk(ast.parse(files.get(path, b""))))
            prose = [
                n for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)
            ]
            skipped = {*prose, *(node.value for node in prose)}
            return [node for node in nodes if node not in skipped]
    return []
