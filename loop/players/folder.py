"""Where a command leaves its traces and replays. Nothing there is ever played again or replaced."""

import base64
import gzip
import hashlib
import html
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from string import Template

from filelock import FileLock, Timeout

from loop.errors import BadInput
from loop.players.manifest import PlayableGame
from loop.players.results import GameResult
from loop.players.trace import FORMAT, Trace, write_trace
from loop.system.files import write_whole
from loop.system.text import one_line

_HOME, _PLAN = "nightloop-play", "plan.json"


def new_folder(out: Path | None, *name_parts: str) -> Path:
    if out:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            also = f", or go on with --resume {out}" if (out / _PLAN).is_file() else ""
            raise BadInput(f"--out {out} is not an empty folder. Name a new one{also}")
        out.mkdir(parents=True, exist_ok=True)
        return out.resolve()
    home = Path.cwd() / _HOME
    if not home.is_dir():
        home.mkdir(exist_ok=True)
        (home / ".gitignore").write_text("*\n")
    words = [re.sub(r"[^\w.]+", "-", Path(part).name)[:40] for part in name_parts]
    name = "-".join([*words, time.strftime("%Y%m%d-%H%M%S")])
    for number in count(1):
        with suppress(FileExistsError):
            (folder := home / (name if number == 1 else f"{name}-{number}")).mkdir()
            break
    return folder


@contextmanager
def open_folder(
    out: Path | None, resume: Path | None, plan: Mapping[str, object], *name_parts: str
) -> Iterator[Path]:
    """`plan` is what a resumed command may not change, by the names that a person knows."""
    plan = json.loads(json.dumps({"format": FORMAT, **plan}))
    if resume:
        if out and out.resolve() != resume.resolve():
            raise BadInput("--resume goes on in its own folder. Remove --out")
        _refuse_another_plan(resume, plan)
    folder = resume.resolve() if resume else new_folder(out, *name_parts)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"another command is playing in {resume or folder}. Let it end") from None
    try:
        write_whole(folder / _PLAN, json.dumps(plan, indent=2).encode() + b"\n")
        yield folder
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
        if not resume and [path.name for path in folder.iterdir()] == [_PLAN]:
            (folder / _PLAN).unlink()  # nothing was played, so the same --out serves again
            if not out:
                folder.rmdir()


def write_game(trace: Trace, game: PlayableGame, stem: Path) -> GameResult:
    result = GameResult.of(trace, Path(f"{stem}.json"), Path(f"{stem}.html"))
    write_trace(trace, result.trace)
    write_whole(result.replay, replay_page(trace, game).encode())
    return result


def unused_stem(folder: Path, seed: int) -> Path:
    """A watcher may play one seed many times."""
    stems = (folder / (f"seed-{seed}" + f"-{n}" * (n > 1)) for n in count(1))
    return next(stem for stem in stems if not Path(f"{stem}.json").exists())


def _refuse_another_plan(folder: Path, plan: Mapping[str, object]) -> None:
    try:
        earlier = dict(json.loads((folder / _PLAN).read_bytes()))
        is_newer = earlier["format"] > FORMAT
    except (OSError, ValueError, TypeError, KeyError):
        raise BadInput(
            f"--resume {folder}: there is no usable {_PLAN} in it. Give the folder that the "
            "paused command named"
        ) from None
    if is_newer:
        raise BadInput(f"{folder} was written by a newer Nightloop. Upgrade to resume it")
    for name, value in plan.items():
        if name != "format" and earlier.get(name) != value:
            raise BadInput(
                f'--resume {folder}: "{name}" was {json.dumps(earlier.get(name))}, and is now '
                f"{json.dumps(value)}. Repeat the command as it was, with the same files, or "
                "start afresh without --resume"
            )


_PAGE, _STYLE, _SCRIPT = (
    Path(__file__).with_name(f"replay.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
)
# What a Content-Security-Policy must allow of a replay. The eval is of the game's painter.
REPLAY_SOURCES = "'unsafe-eval' " + " ".join(
    f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
    for inline in (f"\n{_STYLE}", f"\n{_SCRIPT}")
)


def replay_page(trace: Trace, game: PlayableGame) -> str:
    """The game's own text goes in packed, so none of it can be taken for markup."""
    extras = json.dumps({"painter": game.painter, "unit": game.settings.unit})
    packed = gzip.compress(f"[{trace.as_json()},{extras}]".encode(), compresslevel=5, mtime=0)
    return Template(_PAGE).substitute(
        title=html.escape(one_line(f"{trace.game}, seed {trace.seed}: {trace.player}")),
        style=_STYLE,
        script=_SCRIPT,
        packed=base64.b64encode(packed).decode(),
    )
