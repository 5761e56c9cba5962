"""The folder that a playtest fills: screenshots, results.json and a contact sheet."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from loop.errors import BadInput
from loop.playtest.oracle import PLAY
from loop.playtest.values import Check, VisitResult
from loop.system.files import write_whole
from loop.system.templates import HTML, templates
from loop.system.text import counted, now

FORMAT = 1
FOLDER, SHEET, JUNIT = "playtest-results", "index.html", "junit.xml"
_RESULTS, _SHOTS, _KIND = "results.json", "shots", "nightloop-playtest"
_templates = templates("loop.playtest", HTML, counted=counted)


class Results:
    """The last run's stay as they are until a game has been reached."""

    def __init__(self, folder: Path, rung: str) -> None:
        self.folder, self.has_begun = folder, False
        self._head = {"kind": _KIND, "format": FORMAT, "rung": rung, "started": now()}

    def keep(self, shot: VisitResult) -> None:
        if not (self.has_begun or (shot.unreachable and (self.folder / _RESULTS).exists())):
            self._begin()
        for after_tap, picture in enumerate((shot.before, shot.after)):
            if picture:
                write_whole(self.folder / str(picture_name(shot, bool(after_tap))), picture)
        if shot.played:
            write_whole(self.folder / _played_name(shot, "jpg"), shot.played)
        if shot.play_log:
            write_whole(self.play_log(shot), shot.play_log.encode())

    def play_log(self, shot: VisitResult) -> Path:
        return self.folder / _played_name(shot, "txt")

    def screenshot(self, shot: VisitResult, check: Check) -> Path | None:
        name = picture_of(shot, check)
        return self.folder / name if name else None

    def _begin(self) -> None:
        """An earlier run's files go first, so that none is taken for this run's."""
        self.has_begun = True
        write_whole(self.folder / _RESULTS, _json(self._head | {"complete": False, "visits": []}))
        for old in (
            self.folder / SHEET,
            self.folder / JUNIT,
            *self.folder.glob(f"{_SHOTS}/*.*.jpg"),
            *self.folder.glob(f"{_SHOTS}/*.played.txt"),
        ):
            old.unlink(missing_ok=True)

    def write(self, found: Mapping[str, Any]) -> dict[str, Any]:
        document = self._head | dict(found)
        if self.has_begun:
            write_whole(self.folder / _RESULTS, _json(document))
            sheet = _templates.get_template("sheet.html.jinja").render(document)
            write_whole(self.folder / SHEET, sheet.encode(errors="replace"))
        return document


@contextmanager
def open_results(folder: Path, rung: str) -> Iterator[Results]:
    _refuse_to_overwrite(folder)
    if not folder.exists():
        write_whole(folder / ".gitignore", b"*\n")
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield Results(folder, rung)
    except Timeout:
        raise BadInput(f"another playtest is writing to {folder}. Wait, or pass --out") from None


def picture_name(shot: VisitResult, after_tap: bool) -> str | None:
    """Within the folder. A visit that broke off has only its first picture, or none."""
    if after_tap and shot.after:
        return f"{_SHOTS}/{shot.target.stem}.tapped.jpg"
    return f"{_SHOTS}/{shot.target.stem}.jpg" if shot.before else None


def picture_of(shot: VisitResult, check: Check) -> str | None:
    if check.name == PLAY and shot.played:
        return _played_name(shot, "jpg")
    return picture_name(shot, check.after_tap)


def _played_name(shot: VisitResult, suffix: str) -> str:
    return f"{_SHOTS}/{shot.target.stem}.played.{suffix}"


def visit_json(shot: VisitResult) -> dict[str, Any]:
    return {
        "game": shot.target.game.name,
        "mode": shot.target.mode_name,
        "url": shot.target.address,
        "seconds": round(shot.seconds, 2),
        "screenshot": picture_name(shot, False),
        "tapped": picture_name(shot, True) if shot.after else None,
        "played": _played_name(shot, "jpg") if shot.played else None,
        "checks": [
            {"check": check.name, "ok": check.ok, "detail": check.detail, "covered": check.covered}
            for check in shot.checks
        ],
    }


def _refuse_to_overwrite(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"--out: {folder} is a file. Name a folder")
    try:
        earlier = json.loads((folder / _RESULTS).read_bytes())
        if earlier["kind"] == _KIND:
            return
    except (OSError, ValueError, KeyError, TypeError):
        pass
    for name in (_RESULTS, _SHOTS, SHEET, JUNIT):
        if os.path.lexists(folder / name):
            raise BadInput(f"{folder / name} is not a playtest's. Name another folder with --out")


def _json(document: Mapping[str, Any]) -> bytes:
    return json.dumps(document, indent=1).encode()
