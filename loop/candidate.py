"""Turns a proposal into the version to measure, or says why there is none."""

from dataclasses import dataclass, replace

from loop.coders.brief import cited_frames
from loop.files import applied, patch
from loop.notebook.notebook import Notebook
from loop.records import Files, Proposal, Trim
from loop.size import trim
from loop.study import PROMPT, Study
from loop.tasks import Task
from loop.text import redact

_TOOL_FOLDERS = (".claude/", ".codex/", ".gemini/", ".idea/", ".vscode/")


@dataclass(frozen=True)
class Candidate:
    files: Files
    patch: str
    problem: str  # why it is invalid, or ""
    trim: Trim


def make_candidate(proposal: Proposal, study: Study, notebook: Notebook, task: Task) -> Candidate:
    proposal = _without_litter(proposal, study, notebook)
    allowed = {path: data for path, data in proposal.changes.items() if study.may_edit(path)}
    files = applied(notebook.champion, allowed)
    cited = cited_frames(notebook, files.get(PROMPT, b"").decode(errors="replace"))
    files = {**study.editable(cited), **files}
    diff = redact(patch(notebook.champion, files), study.secret_variables().values())
    problem = (
        proposal.problem
        or _broken_rule(proposal, files, study, notebook)
        or task.vet(files, notebook.champion)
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
        names, edit = ", ".join(outside[:5]), ", ".join(study.settings.edit)
        return f"It changed {names}, and only these may be edited: {edit}."
    known = {*files, *notebook.paths()}
    for path in proposal.changes:
        parents = {path[:index] for index, letter in enumerate(path) if letter == "/"}
        if parents & known or (notebook.folder / path).is_dir():
            return f"{path} cannot be written: it is a folder, or lies under a file or a link."
    return "It changed nothing." if files == notebook.champion else ""
