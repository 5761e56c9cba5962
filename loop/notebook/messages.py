"""Commit messages: `git log` alone must tell the night."""

import textwrap
from collections.abc import Sequence
from itertools import chain

from loop.records import Certificate, Entry, Outcome, Record, Stop
from loop.referee.catches import catch_notes
from loop.referee.events import events_in_words
from loop.referee.game_bugs import breaches, suspected_bugs
from loop.referee.score import Score, by_cause
from loop.referee.wording import certificate_status
from loop.system.text import one_line, span


def _paragraph(label: str, text: str) -> list[str]:
    # Indented, so that a coder's or a page's words can never start a line as a trailer.
    return textwrap.wrap(f"{label}: {one_line(text, 3000)}", 76, subsequent_indent="  ")


def _failures(outcomes: Sequence[Outcome]) -> list[str]:
    lines = []
    for group in by_cause(outcomes)[:3]:
        first = group[0]
        label = f"{'Void' if first.status == 'void' else 'Failed'} x{len(group)}"
        error = one_line(first.error.partition("\n")[0], 160)
        lines += _paragraph(label, f"{error} ({first.line})" if first.line else error)
    return lines


def _result(entry: Entry, reason: str) -> list[str]:
    words = entry.control.news(reason)
    control = _paragraph("Control", words) if words else []
    bugs = (line for bug in suspected_bugs(entry.played) for line in _paragraph("Game bug?", bug))
    waits = (_paragraph("Outage", f"{span(w.seconds)}: {w.why}") for w in entry.waits[:3])
    notes = [("Game bug", bug.words) for bug in breaches(entry.played)] + catch_notes(entry.mutants)
    found = (line for label, text in notes for line in _paragraph(label, text))
    return [*_paragraph("Result", reason), *control, *found, *bugs, *chain(*waits)]


def _message(subject: str, body: list[str], trailers: dict[str, object]) -> str:
    footer = [f"Nightloop-{key}: {one_line(str(v))}" for key, v in trailers.items() if v != ""]
    return "\n".join([subject, "", *body, "", *footer, ""])


def record_message(record: Record) -> str:
    why = _paragraph("Why", record.why) if record.why else []
    also = _paragraph("Also", words) if (words := Score(record.outcomes).also) else []
    remark = _paragraph("Note", record.remark) if record.remark else []
    remark += _paragraph("Clock", record.clocks_differ) if record.clocks_differ else []
    return _message(
        f"{record.verdict} {record.number:03}: {one_line(record.summary, 100)}",
        [*why, *_result(record, record.reason), *also, *remark, *_failures(record.outcomes)],
        {"Experiment": record.number, "Verdict": record.verdict, "Coder": record.coder},
    )


def certificate_message(certificate: Certificate) -> str:
    seen = _paragraph("Seen", events_in_words(certificate.seen)) if certificate.seen else []
    word = "granted" if certificate.granted else "refused"
    return _message(
        f"certificate {certificate_status(certificate)} for {certificate.champion:03}",
        [*_result(certificate, certificate.reason), *seen, *_failures(certificate.outcomes)],
        {"Certificate": word},
    )


def _answer(lines: Sequence[str]) -> list[str]:
    return [textwrap.fill(one_line(line, 1500), 76, subsequent_indent="  ") for line in lines]


def stop_message(stop: Stop, answer: Sequence[str]) -> str:
    return _message(f"stop: {one_line(stop.words, 100)}", _answer(answer), {"Stop": stop.reason})


def with_stop(message: str, answer: Sequence[str]) -> str:
    body, _, trailers = message.rpartition("\n\n")
    return "\n".join([body, "", *_answer(answer), "", trailers])
