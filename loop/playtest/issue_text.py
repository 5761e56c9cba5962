"""An issue's body. Only the part between two markers is ours; people may write around it."""

import re
from collections.abc import Mapping
from itertools import groupby

from loop.playtest.findings import MODEL, Finding
from loop.playtest.oracle import ORACLE
from loop.playtest.values import slug

_START = re.compile(r"<!-- nightloop-playtest format=\d+ game=(\S+) -->")
_END, _PASSED = "<!-- /nightloop-playtest -->", "**This game passed the review of"
_LONGEST = 40_000  # GitHub takes 65,536 letters, and people add their own


def game_of(body: str) -> str | None:
    """The slug of the game that an issue is about."""
    return found[1] if (found := _START.search(body)) else None


def report(finding: Finding, links: Mapping[str, str], model: str, day: str) -> str:
    parts = [f"{_code(finding.game)} failed the review of {day}."]
    for mode, group in groupby(finding.problems, lambda problem: problem.mode):
        problems, lines = list(group), [f"### Mode {_code(mode)}", ""]
        for each in problems:
            who = f"The model, {_code(model)}" if each.by == MODEL else "A check"
            rule = f" ({_code(each.rule)})" if each.rule else ""
            lines += [f"{who}{rule}:", "", f"> {_plain(each.detail)}", ""]
            if each.suggestion:
                lines += [f"For the gate to catch this, add to `invariants` in {ORACLE}:", ""]
                lines += [
                    f"    - {each.suggestion.condition}",
                    "",
                    _plain(each.suggestion.tried),
                    "",
                ]
        pictures = dict.fromkeys(each.screenshot for each in problems if each.screenshot)
        lines.append(" ".join(links[name] for name in pictures) or "There is no screenshot.")
        section = "\n".join(lines).replace("<!--", "<!\u200b--")
        if sum(map(len, parts)) + len(section) > _LONGEST:
            parts.append("More is on the contact sheet.")
            break
        parts.append(section)
    parts.append("<sub>Each review rewrites this part. What you write around it is kept.</sub>")
    return "\n\n".join(
        [f"<!-- nightloop-playtest format=1 game={slug(finding.game)} -->", *parts, _END]
    )


def rewritten(body: str, ours: str) -> str:
    start = _START.search(body)
    assert start
    # If the closing marker was deleted, there is no telling whose words follow.
    end = body.find(_END, start.end())
    rest = body[end + len(_END) :] if end >= 0 else body[start.end() :]
    return body[: start.start()] + ours + rest


def with_pass_noted(body: str, day: str) -> str:
    if _PASSED in body:
        return body
    note = f"{_PASSED} {day}.** What follows is from an earlier one. Close this if it is mended."
    return _START.sub(lambda start: f"{start[0]}\n\n{note}", body, count=1)


def _plain(text: str) -> str:
    """A page's or a model's words may not mention people, link or load anything."""
    escaped = re.sub(r"[\\`*_\[\]~|$]", r"\\\g<0>", text.replace("&", "&amp;").replace("<", "&lt;"))
    return re.sub(r"@|#(?=\d)|:(?=//)|www(?=\.)", "\\g<0>\u200b", escaped)


def _code(text: str) -> str:
    return "`" + text.replace("`", "'").replace("<!--", "<!\u200b--") + "`"
