"""Reads numbers from a command's output: `METRIC name=1.5` lines, or a last line of JSON."""

import json
import math
import re
from contextlib import suppress

from loop.system.text import one_line

_LINE = re.compile(r"^\ufeff?METRIC[ \t]++([^=\n]++)=[ \t]*+(\S*+)[ \t\r]*+$", re.MULTILINE)
_MOST_OTHERS = 20


def read_metric(output: str, name: str) -> float:
    line = rf"^\ufeff?METRIC[ \t]++{re.escape(name)}[ \t]*+=[ \t]*+(\S*+)[ \t\r]*+$"
    found = re.findall(line, output, re.MULTILINE)
    if not found and name in (last := _last_line(output)):
        found = [last[name]]
    if len(found) != 1:
        raise ValueError(f"expected one line `METRIC {name}=NUMBER`, and found {len(found)}")
    if (value := _number(found[0])) is None:
        raise ValueError(f"{name} is not a finite number: {one_line(found[0], 40)}")
    return value


def other_metrics(output: str, chosen: str | None) -> dict[str, float]:
    """No verdict rests on them, so the last of a name counts and one that is no number is left."""
    found = {name.strip(): text for name, text in _LINE.findall(output)}
    if chosen not in found and chosen in (last := _last_line(output)):
        found = last | found
    numbers = ((name, _number(text)) for name, text in found.items() if name != chosen)
    usable = [(one_line(name, 40), value) for name, value in numbers if value is not None]
    return dict(usable[:_MOST_OTHERS])


def _last_line(output: str) -> dict[str, str]:
    with suppress(ValueError, AttributeError, RecursionError):
        values = json.loads(output.strip().rpartition("\n")[2])
        return {name: json.dumps(value) for name, value in values.items()}
    return {}


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return None
