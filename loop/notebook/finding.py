"""Which commit holds a study's run, and what to say when it may not be the run that is meant."""

import shlex
from dataclasses import dataclass

from loop.errors import BadInput
from loop.notebook import formats
from loop.notebook.repository import Repository
from loop.records import Certificate, Record
from loop.study.program import PROGRAM, Study
from loop.system.text import counted, listed

_BRANCHES = "nightloop/"
_MOVED = "which is no longer there. If that is this study, move it back to carry that run on"


def branch_name(study: Study) -> str:
    return _BRANCHES + study.name


@dataclass(frozen=True)
class FoundRun:
    tip: str
    warning: str = ""
    is_merged: bool = False  # `tip` is the user's own commit
    is_behind: bool = False  # another copy of the run has gone further


def find_run(repository: Repository) -> FoundRun | None:
    """On its branch, else in the user's own branch or on a remote, whichever has more of it."""
    branch, found = branch_name(repository.study), _branches(repository, repository.study.name)
    own = found.pop(f"refs/heads/{branch}", None)
    if own and not _entries(repository, own):
        raise BadInput(_taken(repository, own))
    copies = {ref.removeprefix("refs/remotes/"): tip for ref, tip in found.items() if tip != own}
    copies |= {"HEAD": head} if (head := repository.commit_of("HEAD")) and head != own else {}
    sizes = {name: _entries(repository, tip) for name, tip in copies.items()}
    copies = {name: tip for name, tip in copies.items() if sizes[name]}
    if own:
        return _beside(repository, own, copies)
    # Among equals the user's own branch comes first: it is what they have gone on with.
    fullest = max(reversed(copies), key=lambda name: sizes[name], default=None)
    if fullest is None:
        if found:
            raise BadInput(_taken(repository, next(iter(found.values()))))
        return None
    place = "the one that was merged into your branch" if fullest == "HEAD" else fullest
    warning = f"there is no branch {branch}, so this run is {place}. For a new run, use --name"
    return FoundRun(copies[fullest], warning, is_merged=fullest == "HEAD")


def other_runs(repository: Repository) -> str:
    """Names the runs that are this study's, or were before its folder was renamed or moved."""
    runs = [(ref.rpartition("/")[2], tip) for ref, tip in _branches(repository, "*").items()]
    if head := repository.commit_of("HEAD"):
        merged = {path.split("/")[1] for path in repository.paths_at(head, "experiments/")}
        runs += [(name, head) for name in merged]
    if names := sorted({name for name, tip in runs if _holds_run(repository, tip, name)}):
        return f"This study has other runs. For one of those, use --name: {listed(names, 20)}"
    for name, tip in runs:
        folder = None if tip == head else _folder_of_run(repository, tip, name)
        if folder is not None and _has_moved(repository, folder):
            return f"The run {name} is of a study in {folder or './'}, {_MOVED}"
    return ""


def _beside(repository: Repository, own: str, copies: dict[str, str]) -> FoundRun:
    branch, size, warning = branch_name(repository.study), _entries(repository, own), ""
    for name, tip in copies.items():
        counts = repository.git("rev-list", "--count", "--left-right", f"{own}...{tip}").split()
        ours, theirs = map(int, counts)
        more = _entries(repository, tip) - size
        if more > 0 and not ours:
            take = shlex.join(["git", "branch", "-f", branch, name])
            words = (
                f"{name} has {counted(more, 'record')} more than {branch}. Take them with `{take}`"
            )
            return FoundRun(own, words, is_behind=True)
        if theirs and (name != "HEAD" or more > 0):
            warning = (
                f"{name} has {counted(theirs, 'commit')} that {branch} lacks. This is {branch}"
            )
    return FoundRun(own, warning)


def _branches(repository: Repository, name: str) -> dict[str, str]:
    patterns = f"refs/heads/{_BRANCHES}{name}", f"refs/remotes/*/{_BRANCHES}{name}"
    rows = repository.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    return dict(row.split(" ") for row in rows.splitlines())


def _entries(repository: Repository, commit: str) -> int:
    """How many records and certificates of the study's run a commit has."""
    folder = repository.study.records_folder
    return sum(
        formats.kind_of(folder, path) in (Record, Certificate)
        for path in repository.paths_at(commit, folder)
    )


def _holds_run(repository: Repository, commit: str, name: str) -> bool:
    return bool(repository.paths_at(commit, formats.record_path(f"experiments/{name}", 0)))


def _folder_of_run(repository: Repository, commit: str, name: str) -> str | None:
    """From the repository's top, with a slash at its end unless it is empty."""
    first = formats.record_path(f"experiments/{name}", 0)
    paths = (path for path in repository.git.entries(commit) if f"/{path}".endswith(f"/{first}"))
    return next((path.removesuffix(first) for path in paths), None)


def _has_moved(repository: Repository, folder: str) -> bool:
    return not (repository.git.top / folder / PROGRAM).exists()


def _taken(repository: Repository, tip: str) -> str:
    folder = _folder_of_run(repository, tip, repository.study.name)
    owner = "something else" if folder is None else f"the study in {folder or './'}"
    owner += f", {_MOVED}" if folder is not None and _has_moved(repository, folder) else ""
    return (
        f"the branch {branch_name(repository.study)} belongs to {owner}. "
        "For a new run, give this study another `name` in program.md, or use another --name"
    )
