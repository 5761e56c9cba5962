"""Rules about the project itself."""

import ast
import re
from collections import Counter

from studies import ROOT

from loop import api


def test_the_loop_knows_none_of_the_practice_games_answers():
    words = [n for p in (ROOT / "sandbox").glob("*.py") for n in ast.walk(ast.parse(p.read_text()))]
    texts = {n.value for n in words if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    answers = {text for text in texts if text.isupper() and " " in text}
    assert "PRESS TO SPIN" in answers
    answers |= {"pick a", "api/settle", "api/spin", "practice-only", "0.906"}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, answers))})\b", re.IGNORECASE)
    files = [p for p in (ROOT / "loop").rglob("*.*") if p.suffix != ".pyc"]
    assert [(p.name, m[0]) for p in files if (m := pattern.search(p.read_text()))] == []


def test_only_four_modules_are_outside_a_package():
    loose = {path.stem for path in (ROOT / "loop").glob("*.py")} - {"__init__"}
    assert loose == {"api", "records", "errors", "__main__"}


def test_a_public_class_name_means_one_thing():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "loop").rglob("*.py"))
    names = Counter(n.name for tree in trees for n in tree.body if isinstance(n, ast.ClassDef))
    repeated = {name for name, count in names.items() if count > 1 and not name.startswith("_")}
    assert repeated - set(api.__all__) == set()


def test_the_engine_has_no_word_of_browsers():
    pattern = re.compile("browser|clock|canvas|playwright", re.IGNORECASE)
    texts = {path.name: path.read_text() for path in (ROOT / "loop/engine").glob("*.py")}
    assert "loop.py" in texts
    assert [(name, m[0]) for name, text in texts.items() if (m := pattern.search(text))] == []
