"""Whether a game has started: its loader has gone, and some control is enabled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import ElementHandle, Frame, Page

from loop.browser.context import WorkerContext
from loop.kit.canvas import live_frames
from loop.kit.regions import WHOLE
from loop.playtest import screen
from loop.playtest.board import own_picture
from loop.playtest.dock import TOOLS, DockControl, find_controls
from loop.playtest.oracle import Place, Rules

_SCRIPT = Path(__file__).with_name("start.js").read_text()
_WORDS = (
    "loading|please ?wait|initiali[sz]ing|cargando|carregando|caricamento|chargement|"
    "wird ?geladen|lädt|загрузка|加载中|読み込み中"
)
# For JavaScript too. It takes "Loading assets..." and "Loading maps 40%", and not "Loading Bay".
LOADING = (
    rf"^[^a-z]*(now ?|game (is )?)?({_WORDS})"
    r"( ?(the )?(game|assets|level|resources|data))?(\W*please ?wait)?([^a-z]*|.{0,30}\d ?%\W*)$"
)
HIDES_THE_BOARD = 0.9  # the share of its light that a cover must stop


@dataclass(frozen=True)
class FirstScreen:
    words: str
    is_loader: bool  # else a cover that offers no way on, which a tap may yet dismiss


def first_screen(page: Page, selector: str, eyes: WorkerContext) -> FirstScreen | None:
    """None for a game that has started, and for a title screen or a menu."""
    board = next(iter(find_controls(page, WHOLE, selector)), None)
    places: Sequence[tuple[Frame, ElementHandle | None, object]]
    places = board.layers() if board else [(frame, None, None) for frame in live_frames(page)]
    for frame, element, _ in places:
        if sign := _call(frame, "loader", element, LOADING):
            return FirstScreen(f"{sign} is shown", is_loader=True)
    if not board:
        return None
    if cover := board.cover(HIDES_THE_BOARD):
        is_dead_end = _call(cover.frame, "isDeadEnd", cover.elements)
        words = f"{cover.name} hides the board, and has no control"
        return FirstScreen(words, is_loader=False) if is_dead_end else None
    if board.is_canvas and (canvas := screen.find(page, selector)):
        for line in eyes.read(own_picture(page, canvas)):
            if re.search(LOADING, line.text, re.IGNORECASE):
                return FirstScreen(f'the board reads "{line.text}"', is_loader=True)
    return None


def all_disabled(page: Page, place: Place | None, rules: Rules) -> bool:
    """Of the controls in a place, or with none, of the whole page. A link is no way to play."""
    if place is None:
        board = screen.find(page, rules.board)
        return bool(board and _call(board.frame, "disabledControls", board.element))
    controls = [each for each in find_controls(page, place, rules.board) if not each.is_link]
    return bool(controls) and all(each.is_disabled for each in controls)


def ways_to_start(page: Page, selector: str) -> list[DockControl]:
    """What may enable a dock: a control that lies over the board, or else the board."""
    boards = find_controls(page, WHOLE, selector)
    over = [
        control
        for board in boards
        for control in find_controls(page, "body", selector)
        if board.holds(control.centre) and not (control.is_link or control.obstacle())
    ]
    return [*sorted(over, key=lambda each: abs(each.centre[0] - boards[0].centre[0])), *boards]


def _call(frame: Frame, function: str, *given: object) -> Any:
    return frame.evaluate(f"given => ({_SCRIPT})(({TOOLS})()).{function}(...given)", list(given))
