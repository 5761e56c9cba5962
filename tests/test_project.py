"""Rules about the project itself."""

import ast
import re

from studies import ROOT


def test_the_loop_knows_none_of_the_practice_games_answers():
    words = [n for p in (ROOT / "sandbox").glob("*.py") for n in ast.walk(ast.parse(p.read_text()))]
    texts = {n.value for n in words if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    answers = {text for text in texts if text.isupper() and " " in text}
    assert "PRESS TO SPIN" in answers
    answers |= {"pick a", "api/settle", "api/spin", "practice-only", "0.906"}
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, answers))})\b", re.IGNORECASE)
    files = [p for p in (ROOT / "loop").rglob("*.*") if p.suffix != ".pyc"]
    assert [(p.name, m[0]) for p in files if (m := pattern.search(p.read_text()))] == []
