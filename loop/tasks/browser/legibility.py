"""A study's OCR, and the words of the study that it cannot read."""

import unicodedata
from typing import NamedTuple

from loop.errors import EnvironmentFailure
from loop.kit.vision.ocr import Ocr, find_phrase
from loop.kit.vision.prompt import Prompt
from loop.kit.vision.tesseract import NotInstalled
from loop.study.settings import Browser
from loop.system.text import one_line

# Tesseract's name for a much used language in each script.
_LANGUAGES = {
    "ARABIC": "ara",
    "CYRILLIC": "rus",
    "DEVANAGARI": "hin",
    "GREEK": "ell",
    "HANGUL": "kor",
    "HEBREW": "heb",
    "LATIN": "vie",
    "THAI": "tha",
}


class Illegible(NamedTuple):
    what: str
    fix: str


def ocr_for(browser: Browser | None) -> Ocr:
    try:
        return Ocr(browser.ocr_language if browser else ())
    except NotInstalled as lack:
        raise EnvironmentFailure(str(lack)) from None


def in_another_script(ocr: Ocr, prompt: Prompt, browser: Browser) -> Illegible | None:
    """The first quoted phrase or `reads` pattern with a letter that OCR lacks."""
    phrases = [phrase for state in prompt.states for phrase in (*state.phrases, *state.absent)]
    patterns = [c.reads for c in (*browser.judge, *browser.milestones) if c.reads]
    for words in (*phrases, *patterns):
        if letter := next((c for c in words if c.isalpha() and not ocr.knows(c)), None):
            example = _LANGUAGES.get(unicodedata.name(letter, "").partition(" ")[0])
            return Illegible(
                f"OCR cannot read “{one_line(words, 60)}”, since it lacks the letter {letter}",
                "Set browser.ocr_language to the game's language"
                + (f", such as {example}" if example else ""),
            )
    return None


def unread_on_its_frames(ocr: Ocr, prompt: Prompt) -> Illegible | None:
    """The first state none of whose phrases is found on any of its linked frames."""
    for state in prompt.states:
        frames = [prompt.frames[link] for link in state.frames[:4] if link in prompt.frames]
        found = (find_phrase(p, ocr.read(frame)) for frame in frames for p in state.phrases)
        if frames and state.phrases and not any(found):
            phrase, read = one_line(state.phrases[0], 60), one_line(ocr.text(frames[0]), 120)
            return Illegible(
                f"OCR does not find “{phrase}” on the frames of {state.name}",
                f"Quote words that it does read there: “{read}”",
            )
    return None
