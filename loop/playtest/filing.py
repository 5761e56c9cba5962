"""Takes a review's findings to GitHub. Screenshots go on a branch: the API attaches no files."""

import base64
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from loop.errors import EnvironmentFailure
from loop.playtest import issues
from loop.playtest.github import GitHub, Refused
from loop.playtest.issues import Filed, Tracker
from loop.playtest.review import Review
from loop.system.text import now


def file_issues(review: Review, github: GitHub, published_at: str | None) -> Iterator[Filed]:
    """A game that was not judged, and failed no check, keeps its issue as it is."""
    options, findings, day = review.options, review.findings, now()[:10]
    settings = options.oracle.library.issues
    names = sorted({p.screenshot for f in findings for p in f.problems if p.screenshot})
    tracker = Tracker(github, settings.label)
    links = screenshot_links(
        github,
        review.results.folder,
        names,
        settings.branch,
        published_at,
        options.env,
        options.say,
    )
    for finding in findings:
        yield tracker.failed(finding.game, issues.report(finding, links, review.model.name, day))
    yield from filter(None, (tracker.passed(game, day) for game in review.passed))


_MESSAGE = "Add playtest screenshots"


def screenshot_links(
    github: GitHub,
    folder: Path,
    names: Collection[str],
    branch: str | None,
    published_at: str | None,
    env: Mapping[str, str],
    say: Callable[[str], None],
) -> dict[str, str]:
    """Markdown for each of the folder's files that is named."""
    if published_at:
        return {name: _shown(f"{published_at.rstrip('/')}/{quote(name)}") for name in names}
    if branch and names:
        try:
            commit = _push(github, {name: (folder / name).read_bytes() for name in names}, branch)
            return {name: _shown(f"{github.web}/blob/{commit}/{name}?raw=true") for name in names}
        except EnvironmentFailure as error:
            say(f"the screenshots were not put on the branch {branch}: {error}")
    if run := env.get("GITHUB_RUN_ID"):
        where = f"{github.web}/actions/runs/{run}#artifacts"
        return {name: f"[Screenshot: `{name}` in this run's artifact]({where})" for name in names}
    return {
        name: f"[Screenshot, where the review ran]({(folder / name).resolve().as_uri()})"
        for name in names
    }


def _shown(url: str) -> str:
    return f'<a href="{url}"><img src="{url}" alt="Screenshot" width="280"></a>'


def _push(github: GitHub, files: Mapping[str, bytes], branch: str) -> str:
    """Never by force, and never onto a branch that holds anything else."""
    try:
        tip = github.call("GET", f"git/ref/heads/{branch}")["object"]["sha"]
    except Refused as refusal:
        if refusal.status != 404:
            raise
        tip = None
    if tip and github.call("GET", f"git/commits/{tip}")["message"].strip() != _MESSAGE:
        raise EnvironmentFailure("it holds other work. Set issues.branch to a new name")
    entries = []
    for name, data in files.items():
        blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
        sha = github.call("POST", "git/blobs", blob)["sha"]
        entries.append({"path": name, "mode": "100644", "type": "blob", "sha": sha})
    tree = github.call("POST", "git/trees", {"tree": entries})["sha"]
    made = {"message": _MESSAGE, "tree": tree, "parents": [tip] if tip else []}
    commit = str(github.call("POST", "git/commits", made)["sha"])
    if tip:
        github.call("PATCH", f"git/refs/heads/{branch}", {"sha": commit})
    else:
        github.call("POST", "git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
    return commit
