"""The words that a report explains: only those that its page uses."""

import re

_MEANINGS = {
    "Coder": "The model, program or person that proposed the edits.",
    "Explorer": "The built-in coder. It is a program, and no model.",
    "Experiment": "One edit, and its measurement. Number 0 measures the files as they were given.",
    "Attempt": "One run of one version.",
    "Seed": "A number that picks an attempt's luck.",
    "Baseline": "The files without the night's edits.",
    "Champion": "The best version so far.",
    "Tie": "An edit that was no better by itself, and so was not kept. A later edit may use it.",
    "Certificate": (
        "A final check of the best version, on fresh attempts that had no part in choosing it. "
        "The chance that a night grants one wrongly is at most 5%."
    ),
}
_OF_A_GAME = {
    "Planted bug": (
        "A fault that Nightloop causes on purpose, for one attempt, to see whether the test "
        "fails. It is no bug of the game. The share that is caught is a plain count."
    ),
    "Judge": "The study's sign that the game responded. The coder cannot edit it.",
    "Meter": "A number on the game's screen, such as the balance.",
    "Vision": (
        "What names the screen that the game shows, from the list in the vision prompt. "
        "Places on the game's canvas are given as fractions of its width and height."
    ),
}


def words_used(page: str, is_browser: bool) -> dict[str, str]:
    """In the prose of this HTML, not in its listings."""
    prose = re.sub(r"(?s)<pre.*?</pre>|<[^>]*>", " ", page)
    meanings = _MEANINGS | (_OF_A_GAME if is_browser else {})
    return {w: text for w, text in meanings.items() if re.search(rf"(?i)\b{w}s?\b", prose)}
