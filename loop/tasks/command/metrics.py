"""Reads numbers from a command's output: `METRIC name=1.5` lines, or a JSON object."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from loop.system.text import one_line, printable

_Report = dict[str, str]  # the values of one line or object, by name

_LINE = re.compile(r"^METRIC[ \t]++(.*)", re.MULTILINE)
_LINE_WITH_A_PREFIX = re.compile(r"(?<![A-Za-z_])METRIC[ \t]++(.*)")
_PAIR = re.compile(r"([^=]++)=\s*+(\S*?)(?:[,;]?\s++|[,;](?=[^\W\d])|$)")
_OBJECT = re.compile(r"^\{", re.MULTILINE)
_MOST_OTHERS, _MOST_OBJECTS = 20, 200


def read_metric(stdout: str, stderr: str, name: str, scrub: Callable[[str], str] = str) -> float:
    """What an error quotes goes through `scrub` before it is cut short."""
    streams = _plain(stdout), _plain(stderr)
    found = [report[name] for report in _reports(streams, name)]
    if len(found) != 1:
        values = f": {one_line(scrub(', '.join(found)), 80)}"
        seen = values if found else _near_miss(streams, name, scrub)
        raise ValueError(f"expected one line `METRIC {name}=NUMBER`, and found {len(found)}{seen}")
    if (value := _number(found[0])) is None:
        raise ValueError(f"{name} is not a finite number: {one_line(scrub(found[0]), 40)}")
    return value


def is_a_misprint(error: str) -> bool:
    """Whether `read_metric` met a line that was meant to give a metric, and a number in it."""
    return bool(re.match(r"expected one line .*\. The nearest line is `.*METRIC.*\d", error))


def other_metrics(stdout: str, stderr: str, chosen: str | None) -> dict[str, float]:
    """No verdict rests on them, so the last of a name counts and one that is no number is left."""
    streams = _plain(stdout), _plain(stderr)
    reports = [*(_reports(streams, chosen) if chosen else ()), *_lines("\n".join(streams), _LINE)]
    found = {name: text for report in reports for name, text in report.items()}
    numbers = ((name, _number(text)) for name, text in found.items() if name != chosen)
    usable = [(one_line(name, 40), value) for name, value in numbers if value is not None]
    return dict(usable[:_MOST_OTHERS])


def _plain(output: str) -> str:
    """Without colours, and with each redraw of a progress bar on a line of its own."""
    return printable(output.replace("\r", "\n")).replace("\ufeff", "")


def _reports(streams: tuple[str, str], name: str) -> list[_Report]:
    """Those that give the name, in the plainest form that any does."""
    stdout, stderr = streams
    out, err = ([r for r in _lines(text, _LINE) if name in r] for text in streams)
    forms = (
        [*out, *(report for report in err if report not in out)],  # `tee` prints it on both
        _objects(stdout.strip().rpartition("\n")[2].strip()),
        _lines(stdout, _LINE_WITH_A_PREFIX),
        _objects(stdout),
        _lines(stderr, _LINE_WITH_A_PREFIX),
        _objects(stderr),
    )
    return next(filter(None, ([r for r in form if name in r] for form in forms)), [])


def _lines(output: str, line: re.Pattern[str]) -> Iterator[_Report]:
    """A line that holds more than pairs is left out: a unit, say, could change its meaning."""
    for text in line.findall(output):
        report, at = {}, 0
        while pair := _PAIR.match(text, at):
            if (name := pair[1].strip()) in report:
                break
            report[name], at = pair[2], pair.end()
        if at == len(text):
            yield report


def _objects(output: str) -> Iterator[_Report]:
    for start in list(_OBJECT.finditer(output))[-_MOST_OBJECTS:]:
        with suppress(ValueError, RecursionError):
            values, _ = json.JSONDecoder().raw_decode(output, start.start())
            yield {name: json.dumps(value) for name, value in values.items()}


def _near_miss(streams: tuple[str, str], name: str, scrub: Callable[[str], str]) -> str:
    lines = [line for line in "\n".join(reversed(streams)).split("\n") if line.strip()]
    word = rf"(?<!\w){re.escape(name)}(?!\w)"
    for likely in (f"^(?=.*metric).*{word}", "metric", word, ""):
        if near := [line for line in lines if re.search(likely, line, re.IGNORECASE)]:
            quoted = one_line(scrub(near[-1][:2000]), 100)
            return f". The {'nearest' if likely else 'last'} line is `{quoted}`"
    return ". It printed nothing"


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return None
