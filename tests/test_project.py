"""Rules about the project itself."""

import ast
import re
from functools import cache

import pytest
from studies import ROOT

# Imports point down this list. Names on one row may not import each other.
LAYERS = [
    "__main__",
    "api cli",
    "night players playtest preflight promote report",
    "closing status",
    "story",
    "scaffold",
    "assembly",
    "cluster driver own",
    "ahead certifier clocks contest proposals",
    "budget trial",
    "bench candidate meter",
    "outages",
    "allowance",
    "coders",
    "scouting",
    "tasks",
    "notebook",
    "referee",
    "models",
    "study",
    "program",
    "settings",
    "size",
    "history files load privacy processes",
    "kit records errors reaper signals text __init__",
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row.split()}
SOURCES = sorted((ROOT / "loop").rglob("*.py"))


def layer(path):
    return path.relative_to(ROOT / "loop").parts[0].removesuffix(".py")


@cache
def import_statements(path):
    tree = ast.walk(ast.parse(path.read_text()))
    return [node for node in tree if isinstance(node, ast.Import | ast.ImportFrom)]


def imports(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in import_statements(path):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


def test_imports_point_down():
    upward = [
        (str(path.relative_to(ROOT)), name[1])
        for path in SOURCES
        for name in imports(path)
        if name[0] == "loop" and name[1] != layer(path)
        if DEPTH[name[1]] <= DEPTH[layer(path)] or layer(path) == "kit"
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("library", "layers"),
    [
        ("git", {"notebook"}),
        ("anthropic", {"models"}),
        ("distributed", {"cluster"}),
        ("sandbox", set()),
        ("playwright", {"kit", "tasks", "scouting", "coders", "preflight", "players", "playtest"}),
    ],
)
def test_a_library_stays_in_its_layer(library, layers):
    assert {layer(p) for p in SOURCES if any(n[0] == library for n in imports(p))} == layers


def test_the_loop_knows_none_of_the_practice_games_answers():
    words = [n for p in (ROOT / "sandbox").glob("*.py") for n in ast.walk(ast.parse(p.read_text()))]
    texts = {n.value for n in words if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    answers = {text for text in texts if text.isupper() and " " in text}
    assert "PRESS TO SPIN" in answers
    answers |= {"pick a", "api/settle", "api/spin", "practice-only", "0.906"}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, answers))})\b", re.IGNORECASE)
    files = [p for p in (ROOT / "loop").rglob("*.*") if p.suffix != ".pyc"]
    assert [(p.name, m[0]) for p in files if (m := pattern.search(p.read_text()))] == []
