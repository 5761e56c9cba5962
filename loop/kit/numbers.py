"""Numbers as games write them: "CREDIT €1.234,50" is 1234.50."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Literal

DecimalMark = Literal[".", ","]
_GAPS = " '\u2019\u00a0\u202f\u2009"  # that may stand between thousands
_NUMBER = re.compile(
    r"(?P<minus>(?<!\w)[-\u2212\u2013](?:[A-Z]{0,2}[$\u00a3\u00a5\u20a0-\u20bf] ?)?)?"
    r"(?P<digits>(?:(?<![\w.,])[.,])?"
    rf"(?:\d{{1,3}}(?:[{_GAPS}]\d{{3}}(?!\d))+|\d+)(?:[.,]\d+)*)"
)
_GROUPED = re.compile(r"\d+|[1-9]\d{0,2}(?:([.,])\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")  # or in lakhs
_BROKEN = re.compile(r"NaN|NAN|\bnan\b|(?i:undefined|null|infinity)|\u221e")
_ROUNDED = re.compile(r"[KkMB](?![^\W\d])")
# OCR takes 0 for O and 1 for l, and the digits beside them would pass for the whole number.
_MISREAD_BEFORE = re.compile(r"(?<![^\W\d])[OoIl]+[.,]?\Z")
_MISREAD_AFTER = re.compile(r"[.,]?[OoIl]+(?![^\W\d])")


class BlankMeter(ValueError):
    """It shows nothing, or its label alone."""


def parse_number(text: str, decimal_mark: DecimalMark | None = None) -> Decimal:
    """The one number in a text. Raises ValueError where it would have to guess.

    With no `decimal_mark`, "1,000" is a thousand, since a decimal comma hardly ever has three
    places. "1.000" is refused: it is a thousand in German, and one in a game that plays for mBTC.
    """
    found = list(_NUMBER.finditer(text))
    if not (found or _BROKEN.search(text)):
        raise BlankMeter(f"{_quoted(text)} has no number")
    if len(found) != 1:
        what = f"{len(found)} numbers. Give a region that holds one" if found else "no number"
        raise ValueError(f"{_quoted(text)} has {what}")
    return _value(found[0], decimal_mark)


def numbers_in(text: str, decimal_mark: DecimalMark | None = None) -> list[Decimal]:
    """In order, without those that `parse_number` would refuse."""
    values = []
    for found in _NUMBER.finditer(text):
        with suppress(ValueError):
            values.append(_value(found, decimal_mark))
    return values


def _value(found: re.Match[str], decimal_mark: DecimalMark | None) -> Decimal:
    text, shown = found.string, _quoted(found.string)
    before = text[max(0, found.start() - 8) : found.start()]
    if _ROUNDED.match(text, found.end()):
        raise ValueError(f"{shown} is rounded, so its exact value is unknown")
    if _MISREAD_BEFORE.search(before) or _MISREAD_AFTER.match(text, found.end()):
        raise ValueError(f"{shown} has a letter that may be a digit")
    digits = re.sub(f"[{_GAPS}]", "", found["digits"])
    if not decimal_mark and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", found["digits"]):
        raise ValueError(
            f"in {shown} the point may mark thousands or decimals. Say which mark is the decimal "
            'one: `decimal_mark: ","` under browser, or vision.number(region, decimal_mark=",")'
        )
    whole, _, fraction = digits.partition(decimal_mark or _decimal_mark_of(found["digits"]))
    if not _GROUPED.fullmatch(whole or "0") or {*whole} >= {*".,"} or {*fraction} & {*".,"}:
        hint = f' whose decimal mark is "{decimal_mark}"' if decimal_mark else ""
        raise ValueError(f"{shown} is not a number{hint}")
    value = Decimal(f"{re.sub('[.,]', '', whole) or 0}.{fraction}")
    return -value if found["minus"] else value


def _decimal_mark_of(digits: str) -> str:
    marks: list[str] = re.findall("[.,]", digits)
    if not marks:
        return "."
    only_groups = len({*marks}) == 1 and _GROUPED.fullmatch(digits)
    return {".": ",", ",": "."}[marks[-1]] if only_groups else marks[-1]


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())[:80]}"'
