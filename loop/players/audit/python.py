"""Reads a player's Python: what it imports or calls that can look past the observation."""

import ast
import io
import tokenize
from collections.abc import Iterator

_PURE = frozenset(
    """__future__ abc array bisect cmath collections contextlib copy dataclasses decimal enum
    fractions functools heapq itertools json math numbers numpy operator random re statistics
    string types typing""".split()  # noqa: SIM905
)
_VALUES = ("Decision", "Observation", "Option")
_OURS = {f"{home}.{name}" for home in ("loop.api", "loop.players.values") for name in _VALUES}
_BUILTINS = {"open", "eval", "exec", "compile", "input", "breakpoint", "__import__", "__builtins__"}
_ATTRIBUTES = {"__globals__", "__builtins__", "__subclasses__", "f_back", "f_globals", "f_locals"}
_ATTRIBUTES |= {"load", "loadtxt", "genfromtxt", "fromfile", "memmap"}  # NumPy's ways to a file


def outside_reads(source: str) -> Iterator[tuple[int, str]]:
    """Each line and name. A module of the player's own is among them, for the caller to follow."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            for alias in node.names:
                name = home + alias.name
                if name == "loop.api" and _takes_only_values(tree, alias.asname or alias.name):
                    continue
                if name not in _OURS and name.partition(".")[0] not in _PURE:
                    yield node.lineno, name
        elif isinstance(node, ast.Attribute) and _is_a_way_out(node):
            yield node.lineno, node.attr
    yield from _builtins_used(tree, frozenset())


def without_comments(source: str) -> str:
    """Nor docstrings. Every line keeps its number."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            head = lines[first].encode()[: node.col_offset].decode()
            tail = lines[last].encode()[node.end_col_offset :].decode()
            lines[first : last + 1] = [f"{head}...{tail}"] + [""] * (last - first)
    return "\n".join(lines)


def _takes_only_values(tree: ast.AST, module: str) -> bool:
    """Whether the module is used, and each use picks a player type from it."""
    root, values = module.partition(".")[0], {f"{module}.{name}" for name in _VALUES}
    nodes = list(ast.walk(tree))
    uses = sum(isinstance(node, ast.Name) and node.id == root for node in nodes)
    picks = sum(isinstance(node, ast.Attribute) and ast.unparse(node) in values for node in nodes)
    return 0 < uses == picks


def _is_a_way_out(node: ast.Attribute) -> bool:
    is_numpy = isinstance(node.value, ast.Name) and node.value.id in ("np", "numpy")
    return node.attr in _ATTRIBUTES and (node.attr != "load" or is_numpy)


def _builtins_used(scope: ast.AST, shadowed: frozenset[str]) -> Iterator[tuple[int, str]]:
    """A search may well call its own list `open`."""
    nodes, inner = [], []
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            inner.append(node)
        else:
            nodes.append(node)
            waiting += ast.iter_child_nodes(node)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.name for node in inner if not isinstance(node, ast.Lambda)}
    yield from ((name.lineno, name.id) for name in names if name.id in _BUILTINS - shadowed - own)
    for node in inner:
        yield from _builtins_used(
            node, shadowed if isinstance(scope, ast.ClassDef) else shadowed | own
        )
