"""Finds secrets in text, however they were encoded on the way."""

import base64
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from html.entities import codepoint2name

HIDDEN = "<secret>"
_SHORT = 5  # a shorter secret counts only as a whole word, or no text would be left
_LEAST_PART = 4
_SESSION_TOKEN = re.compile(r"(?=[\w.~+%-]*\d)[\w.~+%-]{12,400}")
_SLUG = re.compile(r"([a-z]{1,12}\d?|\d{1,4})([-._]([a-z]{1,12}\d?|\d{1,4}))+")  # or a host's name
_CUT = re.compile(r"\.\.\.|…")


def redact(text: str, secrets: Iterable[str]) -> str:
    wanted = frozenset(filter(None, secrets))
    if not (wanted and text):
        return text
    text = _pattern(wanted).sub(HIDDEN, text)
    for cut in reversed(list(_CUT.finditer(text))):
        start, end = cut.span()
        before = max(_part(secret, text[max(0, start - 80) : start]) for secret in wanted)
        after = max(_part(secret[::-1], text[end : end + 80][::-1]) for secret in wanted)
        if before or after:
            text = text[: start - before] + HIDDEN + text[end + after :]
    return text


def occurrences(data: bytes, secret: str) -> int:
    """In a file of any kind. Dropping zero bytes finds ASCII in UTF-16 too."""
    text = data.replace(b"\0", b"").decode(errors="replace")
    return len(_pattern(frozenset([secret])).findall(text))


def session_tokens(session: object) -> list[str]:
    if isinstance(session, list):
        return [token for item in session for token in session_tokens(item)]
    if not isinstance(session, dict):
        return []
    found = _SESSION_TOKEN.findall(json.dumps(session.get("value", "")))
    own = [token for token in found if not _SLUG.fullmatch(token)]
    return [*own, *session_tokens(list(session.values()))]


def _part(secret: str, text: str) -> int:
    """How much of the secret's start the text ends with, as where pytest shortens a value."""
    if secret[:_LEAST_PART] not in text:
        return 0
    sizes = range(min(len(secret), len(text)), _LEAST_PART - 1, -1)
    return next((size for size in sizes if text.endswith(secret[:size])), 0)


@lru_cache(maxsize=256)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    forms = []
    for secret in sorted(secrets, key=len, reverse=True):
        spelt = "".join(map(_spellings, re.findall(r"\s+|.", secret.strip() or secret)))
        forms.append(spelt if len(secret) >= _SHORT else rf"(?<![^\W_]){spelt}(?![^\W_])")
        forms += map(re.escape, _in_base64(secret))
    return re.compile("|".join(forms))


def _spellings(letter: str) -> str:
    """Encoders disagree on which letters they escape, so each letter may take any form."""
    if letter.isascii() and letter.isalnum():
        return letter
    if len(letter) > 1:  # a run of spaces, which a page or a summary may have made one
        return f"(?:{'|'.join(map(_spellings, set(letter)))}){{1,{len(letter)}}}"
    code, data = ord(letter), letter.encode(errors="replace")
    units = re.findall("....", letter.encode("utf-16-be", errors="replace").hex())
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        "".join(rf"\\{{1,4}}x{byte:02x}" for byte in data),
        rf"\\(?:x{code:02x}|U{code:08x})",
        f"&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'apos')});",
    ]
    if letter.isspace():
        escapes += [r"[+ ]", rf"\\{{1,4}}{re.escape(json.dumps(letter)[-2])}"]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(letter)})"


def _in_base64(secret: str) -> list[str]:
    """As in a Basic header: the letters that are the same whatever stands before and after."""
    data = secret.encode(errors="replace")
    whole = (data[skip:][: (len(data) - skip) // 3 * 3] for skip in range(3))
    return [base64.b64encode(part).decode() for part in whole if len(part) >= 6]
