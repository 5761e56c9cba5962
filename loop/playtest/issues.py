"""Keeps one labelled GitHub issue for each failing game."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from loop.errors import EnvironmentFailure
from loop.playtest import issue_text
from loop.playtest.github import GitHub, Unanswered
from loop.playtest.values import slug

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
        change, action = {"body": issue_text.rewritten(issue["body"], report)}, "updated"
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
        if (body := issue_text.with_pass_noted(issue["body"], day)) != issue["body"]:
            self._github.call("PATCH", f"issues/{issue['number']}", {"body": body})
        return _filed(game, "now passes", issue)

    def _listed(self) -> dict[str, Any]:
        """By slug. Search lags behind new issues, and the list does not."""
        query = {"labels": self._label, "state": "all", "sort": "created", "direction": "asc"}
        every = self._github.pages(f"issues?{urlencode(query | {'per_page': '100'})}")
        found: dict[str, Any] = {}
        for issue in sorted(every, key=lambda issue: (issue["state"] != "open", issue["number"])):
            if "pull_request" not in issue and (
                game := issue_text.game_of(issue.get("body") or "")
            ):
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
