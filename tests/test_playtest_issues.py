"""The issue client, against a loopback GitHub."""

import re
from contextlib import closing

import pytest
from github_server import TOKEN, Clock, FakeGitHub

from loop.errors import BadInput, EnvironmentFailure
from loop.playtest import issues
from loop.playtest.filing import screenshot_links
from loop.playtest.findings import Finding, Problem
from loop.playtest.github import GitHub
from loop.playtest.issues import Tracker

SECONDARY = "You have exceeded a secondary rate limit"


@pytest.fixture
def server():
    with FakeGitHub(Clock()) as server:
        yield server
    assert server.offences == []


@pytest.fixture
def github(server):
    with closing(GitHub(None, server.env, print, server.clock)) as github:
        yield github


def report(game, *details):
    problems = tuple(Problem(f"m{n}", "model", "", d, None) for n, d in enumerate(details))
    return issues.report(Finding(game, problems), {}, "a-model", "2026-01-01")


def fail(github, game, detail="It is blank"):
    return Tracker(github, "playtest").failed(game, report(game, detail))


def test_an_issue_on_a_later_page_is_updated_and_what_people_wrote_stays(server, github):
    server.add("A pull request that quotes it", report("slot", "old"), pull_request={})
    for n in range(230):
        server.add(f"Other {n}", report(f"slot-{n}", "x") if n % 2 else None)
    assert fail(github, "slot", "The dock is covered").action == "opened"
    issue = server.issues[-1]
    issue.update(title="Retitled", body=f"Above\r\n{issue['body']}\r\nBelow")
    filed = fail(github, "slot", "The board is gone")
    assert (filed.action, filed.number, len(server.issues)) == ("updated", 232, 232)
    assert (issue["title"], issue["labels"]) == ("Retitled", [{"name": "playtest"}])
    assert issue["body"] == f"Above\r\n{report('slot', 'The board is gone')}\r\nBelow"


@pytest.mark.parametrize(
    ("reason", "action", "state"),
    [("completed", "reopened", "open"), ("not_planned", "left closed", "closed")],
)
def test_a_closed_issue_is_not_opened_twice(server, github, reason, action, state):
    server.add("", report("slot", "old"), state="closed", state_reason=reason)
    assert fail(github, "slot").action == action
    assert [issue["state"] for issue in server.issues] == [state]


def test_a_pass_is_noted_once_and_a_later_failure_takes_the_note_away(server, github):
    issue = server.add("", report("slot", "old"))
    for day in ("2026-02-01", "2026-02-02"):
        assert Tracker(github, "playtest").passed("slot", day).action == "now passes"
    assert (re.findall(r"passed the review of (\S+)\.", issue["body"]), issue["state"]) == (
        ["2026-02-01"],
        "open",
    )
    fail(github, "slot")
    assert "passed" not in issue["body"]


def test_names_that_look_alike_get_their_own_issues(server, github):
    names = ["slot", "slot 2", "slot-2", "スロット", "ポーカー", "a --> b"]
    for _ in range(2):
        for name in names:
            fail(github, name)
    assert [issue["title"] for issue in server.issues] == [
        f"Playtest: {n} is failing" for n in names
    ]


def test_a_spent_quota_is_waited_out(server, github):
    server.quota = server.left = 3
    began = server.clock.now
    for game in "abc":
        fail(github, game)
    assert (len(server.issues), len(server.requests)) == (3, 6)
    assert 3600 <= server.clock.now - began < 3700


def test_a_quota_that_another_job_spent_is_waited_out(server, github):
    server.left = 0
    assert fail(github, "slot").action == "opened"


@pytest.mark.parametrize(
    ("status", "headers", "waits"),
    [(403, {"retry-after": 7}, [7, 7]), (429, {}, [60, 120]), (403, {}, [60, 120])],
)
def test_secondary_limits_are_waited_out(server, github, status, headers, waits):
    server.faults += [("POST", "issues", status, headers, SECONDARY, False)] * 2
    fail(github, "slot")
    first, second, third = (when for when, method, _ in server.requests if method == "POST")
    assert ([second - first, third - second], len(server.issues)) == (waits, 1)


def test_a_limit_that_never_lifts_ends_in_an_error(server, github):
    server.faults += [("GET", "issues", 429, {}, SECONDARY, False)] * 50
    with pytest.raises(EnvironmentFailure, match=r"6 times.*secondary rate limit"):
        fail(github, "slot")


@pytest.mark.parametrize("was_opened", [True, False])
def test_an_unconfirmed_issue_is_looked_for_before_it_is_sent_again(server, github, was_opened):
    server.faults.append(("POST", "issues", 502, {}, "Bad Gateway", was_opened))
    assert (fail(github, "slot").number, len(server.issues)) == (1, 1)


def test_a_renamed_repository_is_followed(server):
    with closing(GitHub("studio/old", server.env, print, server.clock)) as github:
        assert [fail(github, "slot").action for _ in range(2)] == ["opened", "updated"]


def test_the_token_goes_to_no_other_server(server, github):
    with FakeGitHub() as other:
        server.faults.append(("GET", "issues", 301, {"Location": other.url}, "Moved", False))
        with pytest.raises(EnvironmentFailure, match="gets no token"):
            fail(github, "slot")
    assert other.requests == []


def test_a_refusal_is_explained_and_not_retried(server, github):
    server.faults.append(("POST", "issues", 403, {}, f"Not accessible by {TOKEN}", False))
    with pytest.raises(EnvironmentFailure, match=r"by \*\*\*. The token needs `issues: write`"):
        fail(github, "slot")
    assert len(server.requests) == 2


def test_a_dropped_label_stops_the_filing(server, github):
    server.drops_labels = True
    with pytest.raises(EnvironmentFailure, match="issue 1 without its label"):
        fail(github, "slot")


def test_missing_settings_are_named():
    with pytest.raises(BadInput, match="--repo"):
        GitHub(None, {"GITHUB_TOKEN": TOKEN}, print)
    with pytest.raises(EnvironmentFailure, match="GITHUB_TOKEN"):
        GitHub("a/b", {}, print)


def test_a_pages_words_cannot_mention_link_or_end_our_part(server, github):
    words = "@team #1 ![x](http://x.test/y) <img src=x> <!-- /nightloop-playtest -->"
    for _ in range(2):
        fail(github, "slot", words)
    assert server.issues[0]["body"] == report("slot", words)
    assert not re.search(r"@team|#1|://|<img|[^\\]\[", server.issues[0]["body"])


def test_a_long_finding_fits_in_an_issue(server, github):
    Tracker(github, "playtest").failed("slot", report("slot", *["&" * 900] * 200))
    assert "contact sheet" in server.issues[0]["body"]


def links(github, folder, env=(), published_at=None):
    said = []
    found = screenshot_links(
        github, folder, ["a.jpg"], "shots", published_at, dict(env), said.append
    )
    return found["a.jpg"], "".join(said)


def test_each_nights_screenshot_keeps_its_own_address(server, github, tmp_path):
    commits = []
    for night in (b"first", b"second"):
        (tmp_path / "a.jpg").write_bytes(night)
        commits += re.findall(r'src="[^"]*/blob/(\w+)/a.jpg', links(github, tmp_path)[0])
    assert [server.file(commit, "a.jpg") for commit in commits] == [b"first", b"second"]
    assert server.refs == {"heads/shots": commits[1]}


def test_a_branch_of_other_work_is_left_alone(server, github, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"x")
    server.refs, server.objects = {"heads/shots": "abc"}, {"abc": {"message": "Add a level"}}
    link, said = links(github, tmp_path, {"GITHUB_RUN_ID": "42"})
    assert "other work" in said and "/actions/runs/42" in link
    assert server.refs == {"heads/shots": "abc"}


def test_a_token_that_cannot_push_still_gives_a_link(server, github, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"x")
    server.can_push = False
    link, said = links(github, tmp_path)
    assert "contents: write" in said and "a.jpg)" in link
    assert 'src="https://x.test/n/a.jpg"' in links(github, tmp_path, (), "https://x.test/n/")[0]
