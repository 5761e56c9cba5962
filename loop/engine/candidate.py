"""Turns a proposal into the version to measure, or says why there is none."""

from dataclasses import dataclass, replace

from loop.coders.brief import cited_frames
from loop.notebook.notebook import Notebook
from loop.records import LARGEST_FILE, Files, Proposal
from loop.referee.trim import Trim, trim
from loop.study.program import PROMPT, Study
from loop.system.files import applied, changes_between, patch
from loop.system.text import one_line
from loop.tasks import Task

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
    diff = study.privacy.scrub_source(patch(notebook.champion, files))
    problem = (
        proposal.problem
        or _broken_rule(proposal, files, study, notebook)
        or _leak(files, study, notebook.champion)
        or task.validate(files, notebook.champion)
    )
    return Candidate(files, diff, problem, trim(files, notebook.champion))


def _without_litter(proposal: Proposal, study: Study, notebook: Notebook) -> Proposal:
    """An agent that builds or tests its edit leaves new files behind that are no part of it."""
    new = sorted({*proposal.changes} - {*notebook.paths()})
    litter = notebook.ignored(new) if new else set()
    litter |= {p for p in new if p.startswith(_TOOL_FOLDERS) and not study.may_edit(p)}
    return replace(proposal, changes={p: d for p, d in proposal.changes.items() if p not in litter})


def _broken_rule(proposal: Proposal, files: Files, study: Study, notebook: Notebook) -> str:
    if outside := [path for path in proposal.changes if not study.may_edit(path)]:
        names, edit = one_line(", ".join(outside[:5]), 600), ", ".join(study.settings.edit)
        return f"It changed {names}, and only these may be edited: {edit}."
    known = {*files, *notebook.paths()}
    for path in proposal.changes:
        parents = {path[:index] for index, letter in enumerate(path) if letter == "/"}
        if parents & known or (notebook.folder / path).is_dir():
            return f"{path} cannot be written: it is a folder, or lies under a file or a link."
        if len(proposal.changes[path] or b"") > LARGEST_FILE:
            return f"{path} is larger than {LARGEST_FILE // 10**6} MB."
    return "It changed nothing." if files == notebook.champion else ""


def _leak(files: Files, study: Study, champion: Files) -> str:
    for path, data in changes_between(champion, files).items():
        before = path.encode() + champion[path] if path in champion else b""
        if name := study.privacy.brought_by(path.encode() + (data or b""), before):
            return f"It wrote the value of {name} into {path}. No file may hold a secret."
    return ""
