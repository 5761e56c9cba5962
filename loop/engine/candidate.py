"""Turns a proposal into the version to measure, or says why there is none."""

from dataclasses import dataclass, replace

from loop.coders.brief import cited_frames
from loop.notebook.notebook import Notebook
from loop.records import LARGEST_FILE, Files, Proposal
from loop.referee.trim import Trim, trim
from loop.study.program import PROMPT, Study
from loop.system.files import applied, changes_between, parents_of, patch
from loop.system.text import listed, one_line
from loop.tasks import Task

NO_CHANGE = "It changed nothing."
_TOOL_FOLDERS = (".claude/", ".codex/", ".gemini/", ".idea/", ".vscode/")


@dataclass(frozen=True)
class Candidate:
    files: Files
    patch: str
    problem: str | None  # why it is invalid
    trim: Trim


def make_candidate(proposal: Proposal, study: Study, notebook: Notebook, task: Task) -> Candidate:
    proposal = _without_litter(proposal, study, notebook)
    allowed = {
        path: data
        for path, data in proposal.changes.items()
        if study.may_edit(path) and len(data or b"") <= LARGEST_FILE
    }
    files = applied(notebook.champion, allowed)
    cited = cited_frames(
        notebook, files.get(PROMPT, b"").replace(b"\0", b"").decode(errors="replace")
    )
    files = {**study.editable(cited), **files}
    problem: str | None = (
        _changes_elsewhere(notebook)
        or proposal.problem
        or _broken_rule(proposal, files, study, notebook)
        or _leak(files, study, notebook.champion)
    )
    if not problem:
        files = notebook.copy.as_git_keeps(files)
        is_the_same = files == notebook.champion
        problem = NO_CHANGE if is_the_same else task.validate(files, notebook.champion)
    diff = study.privacy.scrub_source(patch(notebook.champion, files, notebook.copy.prefix))
    return Candidate(files, diff, problem, trim(files, notebook.champion))


def _without_litter(proposal: Proposal, study: Study, notebook: Notebook) -> Proposal:
    """An agent that builds or tests its edit leaves new files behind that are no part of it."""
    new = [path for path in sorted(proposal.changes) if not notebook.copy.has(path)]
    litter = notebook.copy.ignored(new) if new else set()
    litter |= {p for p in new if p.startswith(_TOOL_FOLDERS) and not study.may_edit(p)}
    return replace(proposal, changes={p: d for p, d in proposal.changes.items() if p not in litter})


def _changes_elsewhere(notebook: Notebook) -> str:
    names = one_line(listed(notebook.copy.undo_changes_by_others()), 600)
    return names and f"It changed {names} in the run's own worktree, and that has been undone."


def _broken_rule(proposal: Proposal, files: Files, study: Study, notebook: Notebook) -> str:
    for path in filter(study.is_named_by_edit, proposal.changes):
        if not notebook.copy.has_room_for(path) or any(p in files for p in parents_of(path)):
            where = "a file or a link, in a submodule or outside the sparse checkout"
            return f"{path} cannot be written: it is a folder, or lies under {where}."
    if outside := [path for path in proposal.changes if not study.may_edit(path)]:
        names, edit = one_line(", ".join(outside[:5]), 600), ", ".join(study.settings.edit)
        return f"It changed {names}, and only these may be edited: {edit}."
    for path, data in proposal.changes.items():
        if len(data or b"") > LARGEST_FILE:
            return f"{path} is larger than {LARGEST_FILE // 10**6} MB."
    return ""


def _leak(files: Files, study: Study, champion: Files) -> str:
    for path, data in changes_between(champion, files).items():
        before = path.encode() + champion[path] if path in champion else b""
        if name := study.privacy.brought_by(path.encode() + (data or b""), before):
            return f"It wrote the value of {name} into {path}. No file may hold a secret."
    return ""
