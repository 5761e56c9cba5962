"""`brief` and `try`: a person or an agent outside the loop takes the coder's turn."""

import os
import tempfile
from pathlib import Path

from loop.coders import CoderContext
from loop.coders.brief import Brief, render, write_brief
from loop.coders.draft import Draft
from loop.errors import BadInput
from loop.notebook.state import StateFolder
from loop.records import Files, Proposal
from loop.system.files import write_whole

NAME = "outside"


def _last_draft(state: StateFolder) -> Draft | None:
    pointer = state.folder / "draft"
    if pointer.exists() and (draft := Draft(Path(os.fsdecode(pointer.read_bytes())))).exists:
        return draft
    return None


def open_draft(state: StateFolder) -> Draft:
    return _last_draft(state) or new_draft(state)


def edited_draft(state: StateFolder) -> Draft | None:
    return draft if (draft := _last_draft(state)) and draft.changes() else None


def new_draft(state: StateFolder) -> Draft:
    """Not in the state folder, because agents refuse to edit anything under .git."""
    folder = tempfile.mkdtemp(prefix="nightloop-draft-")
    write_whole(state.folder / "draft", os.fsencode(folder))
    return Draft(Path(folder))


def hand_out(context: CoderContext, draft: Draft, try_command: str) -> Brief:
    """Edits that are waiting in the draft stay there."""
    if not (draft.exists and draft.changes()):
        draft.reset(context)
    answering = render(
        "answer-folder",
        folder=draft.folder,
        by_hand=try_command,
        is_browser=context.study.settings.browser,
    )
    brief = write_brief(context, answering, draft.attached)
    draft.attach(brief)
    return brief


def take_in(draft: Draft, champion: Files, summary: str, why: str) -> Proposal:
    if not draft.exists:
        raise BadInput("there is no edit to try. `nightloop brief` prints the folder to edit")
    if not draft.changes():
        raise BadInput(f"nothing has changed in {draft.folder}. Edit the files there, then try")
    if draft.is_behind(champion):
        raise BadInput(
            "the champion has changed since this edit began. Run `nightloop brief` again"
        )
    return draft.proposal(summary, why)
