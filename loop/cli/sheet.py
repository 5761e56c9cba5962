"""Tab-separated rows in which a spreadsheet finds no formula, and no date that is not one."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from loop.system.text import one_line

# The full-width signs start a formula too. "7/10" would become a day in October.
_NOT_TAKEN_AS_TEXT = re.compile(
    r"['=+\-@\uff1d\uff0b\uff0d\uff20].*|[\d\s/.:,%$()eE+-]+|true|false", re.IGNORECASE
)


def write_tsv(columns: Sequence[str], rows: Iterable[Mapping[str, object]], out: TextIO) -> None:
    writer = csv.writer(out, "excel-tab", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = one_line(value, 2000)
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.fullmatch(text) else text
