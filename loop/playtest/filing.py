"""Takes a review's findings to GitHub."""

from collections.abc import Iterator

from loop.playtest import issue_text
from loop.playtest.gallery import screenshot_links
from loop.playtest.github import GitHub
from loop.playtest.issues import Filed, Tracker
from loop.playtest.review import Review
from loop.system.text import now


def file_issues(review: Review, github: GitHub, published_at: str | None) -> Iterator[Filed]:
    """A game that was not judged, and failed no check, keeps its issue as it is."""
    order, findings, day = review.order, review.findings, now()[:10]
    settings = order.oracle.library.issues
    names = sorted({p.screenshot for f in findings for p in f.problems if p.screenshot})
    tracker = Tracker(github, settings.label)
    links = screenshot_links(
        github, review.results.folder, names, settings.branch, published_at, order.env, order.say
    )
    for finding in findings:
        yield tracker.failed(
            finding.game, issue_text.report(finding, links, review.model.name, day)
        )
    yield from filter(None, (tracker.passed(game, day) for game in review.passed))
