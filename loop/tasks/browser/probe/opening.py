"""The part of a study's test that leads to the canvas."""

import ast

from loop.records import Files
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.version import test_functions, test_paths


def test_name(files: Files) -> str:
    return test_functions(ast.parse(files[test_paths(files)[0]]))[0].name


def opening_moves(files: Files) -> tuple[Move, ...]:
    """The test's first statements, for as long as they deal only with the page."""
    source = files[test_paths(files)[0]]
    moves = []
    for statement in test_functions(ast.parse(source))[0].body:
        names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if not isinstance(statement, ast.Expr) or not names <= {"page", "secrets"}:
            break
        if names:
            text = ast.get_source_segment(source.decode(errors="replace"), statement)
            moves.append(Move("", "", (text or ast.unparse(statement),)))
    return tuple(moves)
