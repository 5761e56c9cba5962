"""`nightloop peek`: one attempt of the draft or the checkout, with all that it saw."""

from dataclasses import dataclass
from pathlib import Path

from loop.coders import outside
from loop.coders.peek import Peek
from loop.errors import BadInput
from loop.notebook.state import StateFolder
from loop.preflight.contact_sheet import contact_sheet
from loop.preflight.probe import browser_of, state_of
from loop.records import Outcome
from loop.referee.history import History
from loop.run.wiring import open_checkout
from loop.study.program import Study
from loop.system.files import applied, write_files
from loop.system.listener import Listener
from loop.tasks.browser.task import BrowserTask


@dataclass(frozen=True)
class PeekReport:
    outcome: Outcome
    text: str
    pictures: list[Path]
    filmstrip: Path | None


def peek(study: Study, champion: bool, seed: int, listener: Listener) -> PeekReport:
    """An edit that waits in the folder of `brief` comes before the checkout."""
    browser_of(study, "peek")
    state = StateFolder(state_of(study))
    draft = None if champion else outside.edited_draft(state)
    with open_checkout(study, champion or bool(draft), 1, listener) as (ready, files):
        assert isinstance(ready.task, BrowserTask)
        if draft:
            changes = outside.take_in(draft, files, "", "").changes
            edited = applied(files, {p: data for p, data in changes.items() if study.may_edit(p)})
            if flaw := ready.task.validate(edited, files):
                raise BadInput(flaw)
            files = edited
        what = f"the edit in {draft.folder}" if draft else "the champion" * champion
        listener.doing(f"peeking at {what or 'the checkout'}")
        fast = ready.task.fast_mode.is_trusted(History(), "")
        outcome = ready.measurement(files, fast).peek(seed)
        shown = Peek.of(outcome, ready.task.caption)
    folder = draft.attached.with_name("peek") if draft else state.folder / "peek"
    pictures = {f"{number}.jpg": shot.image for number, shot in enumerate(shown.shots, 1)}
    strip = {"filmstrip.jpg": contact_sheet([*pictures.values()])} if pictures else {}
    write_files(folder, {old.name: None for old in folder.glob("*.jpg")} | pictures | strip)
    paths = [folder / name for name in pictures]
    return PeekReport(outcome, shown.text, paths, folder / "filmstrip.jpg" if strip else None)
