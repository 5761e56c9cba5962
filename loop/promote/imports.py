"""Follows the imports of Python files."""

import ast
import posixpath
from collections.abc import Callable, Iterator, Sequence

Read = Callable[[str], bytes | None]


def import_closure(
    start: Sequence[str], roots: Sequence[str], read: Read
) -> tuple[dict[str, bytes], set[str]]:
    """The files that are reached from `start`, and the top-level names that none of them gives."""
    files: dict[str, bytes] = {}
    foreign, waiting = set(), list(start)
    while waiting:
        path = waiting.pop()
        files[path] = source = read(path) or b""
        for level, parts in _imported(source):
            bases = [posixpath.join(path, *[".."] * level)] if level else roots
            found = [p for base in bases for p in _candidates(base, parts) if read(p) is not None]
            waiting += [p for p in dict.fromkeys(found) if p not in files]
            if not (found or level):
                foreign.add(parts[0])
    return files, foreign


def _imported(source: bytes) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield from ((node.level, [*module, alias.name]) for alias in node.names)


def _candidates(base: str, parts: Sequence[str]) -> Iterator[str]:
    for count in range(1, len(parts) + 1):
        stem = posixpath.normpath(posixpath.join(base, *parts[:count]))
        yield from (f"{stem}.py", f"{stem}/__init__.py")
