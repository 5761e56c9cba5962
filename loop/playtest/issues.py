"""Keeps one labelled GitHub issue for each failing game.

Only the part of its body between two markers is ours; people may write around it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from loop.errors import EnvironmentFailure
from loop.playtest.findings import MODEL, Finding
from loop.playtest.github import GitHub, Unanswered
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


_TRIES = 3
_LEFT_CLOSED = ("not_planned", "duplicate")  # a person has decided


@dataclass(frozen=True)
class Filed:
    game: str
    action: str
    number: int
    url: str


class Tracker:
    def __init__(self, github: GitHub, label: str) -> None:
        self._github, self._label = github, label
        self._issues = self._listed()

    def failed(self, game: str, report: str) -> Filed:
        if not (issue := self._issues.get(slug(game))):
            return _filed(game, "opened", self._open(game, report))
        change, action = {"body": rewritten(issue["body"], report)}, "updated"
        if issue["state"] == "closed":
            if issue.get("state_reason") in _LEFT_CLOSED:
                action = "left closed"
            else:
                change["state"], action = "open", "reopened"
        self._github.call("PATCH", f"issues/{issue['number']}", change)
        return _filed(game, action, issue)

    def passed(self, game: str, day: str) -> Filed | None:
        """It is not closed: a fault that comes and goes would be closed with it."""
        issue = self._issues.get(slug(game))
        if not issue or issue["state"] != "open":
            return None
        if (body := with_pass_noted(issue["body"], day)) != issue["body"]:
            self._github.call("PATCH", f"issues/{issue['number']}", {"body": body})
        return _filed(game, "now passes", issue)

    def _listed(self) -> dict[str, Any]:
        """By slug. Search lags behind new issues, and the list does not."""
        query = {"labels": self._label, "state": "all", "sort": "created", "direction": "asc"}
        every = self._github.pages(f"issues?{urlencode(query | {'per_page': '100'})}")
        found: dict[str, Any] = {}
        for issue in sorted(every, key=lambda issue: (issue["state"] != "open", issue["number"])):
            if "pull_request" not in issue and (game := game_of(issue.get("body") or "")):
                found.setdefault(game, issue)
        return found

    def _open(self, game: str, report: str) -> Any:
        new = {"title": f"Playtest: {game} is failing", "body": report, "labels": [self._label]}
        for tries_left in reversed(range(_TRIES)):
            try:
                issue = self._github.call("POST", "issues", new, once=True)
                break
            except Unanswered:
                if issue := self._listed().get(slug(game)):
                    return issue
                if not tries_left:
                    raise
        if not issue.get("labels"):
            raise EnvironmentFailure(
                f"GitHub opened issue {issue['number']} without its label, as it does for a token "
                f"with no push access. Label it `{self._label}`, or the next review opens another"
            )
        return issue


def _filed(game: str, action: str, issue: Any) -> Filed:
    return Filed(game, action, issue["number"], issue.get("html_url", ""))
