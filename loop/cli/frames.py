"""`nightloop frames`."""

import secrets
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Table
from typer import Exit, Option

from loop.cli import options as o
from loop.cli.progress import showing
from loop.errors import BadInput
from loop.study.program import PROMPT, load_study
from loop.system.text import one_line

if TYPE_CHECKING:
    from loop.kit.vision.prompt import Prompt
    from loop.preflight.frame_store import FrameStore, StoredFrame
    from loop.preflight.frames import Confusion

_USUAL_ATTEMPTS = 3


def frames(
    study: o.StudyPath = o.HERE,
    label: Annotated[
        list[str] | None, Option(help="STATE=1,4-6 or STATE=PICTURE. May be repeated.")
    ] = None,
    ask: Annotated[bool, Option("--ask", help="Ask for each frame's state in turn.")] = False,
    attempts: Annotated[
        int | None, Option(min=0, help="Film so many new attempts. By default 3, the first time.")
    ] = None,
    champion: o.Champion = False,
    name: o.Name = None,
    vision: o.VisionFlag = None,
    usd: o.Usd = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Label frames from attempts into vision-prompt.md, and score vision on them."""
    loaded = load_study(study).overridden(name, vision=vision, usd=usd)
    from loop.preflight import frame_store, probe
    from loop.preflight import frames as filming
    from loop.preflight.frame_store import FrameStore

    probe.browser_of(loaded, "frames")
    store = FrameStore(probe.state_of(loaded))
    if label and (attempts or champion):
        raise BadInput("new attempts would renumber the frames. Film them first, and then --label")
    if attempts is None and not label and (champion or not store.photos):
        attempts = _USUAL_ATTEMPTS
    if attempts:
        with showing(stderr=True) as progress:
            run_seed = secrets.randbits(48) if seed is None else seed
            store.fill(filming.collect(loaded, champion, attempts, run_seed, progress))
    console = Console(stderr=json, highlight=False, markup=False, emoji=False, soft_wrap=True)
    chosen = frame_store.parse_labels(label or (), store) | (_asked(store) if ask else {})
    if chosen:
        frame_store.write_labels(loaded.folder, chosen)
        store.remember(list(chosen))
        console.print(f"Labelled {len(chosen)} frame(s) in {PROMPT}.")
        console.print("A run that has begun keeps its own prompt; start another with --name.")
    prompt = filming.prompt_of(loaded)
    with filming.open_study_vision(loaded) as backend:
        rows = [
            _row(store, number, prompt, backend.state(stored.frame, prompt, stored.earlier))
            for number, stored in enumerate(store.photos, 1)
        ]
        scored = filming.confusion(backend, prompt, store)
    if rows:
        store.draw_sheet([f"= {r['label']}" if r["label"] else f"{r['answer']}?" for r in rows])
        _show_frames(console, rows, backend.name)
        console.print(f"See them all in {store.sheet}")
        console.print("Label them with: nightloop frames --label STATE=1,4-6")
        if len(rows) < 3:
            console.print(
                "The test shows little yet. Film again after `probe`, or with --champion."
            )
    elif attempts:
        console.print("No frames: the test does not reach the canvas. Try --champion.")
    _show_confusion(console, scored, backend.name)
    if json:
        sheet = str(store.sheet) if rows else None
        o.print_json(
            {"vision": backend.name, "sheet": sheet, "frames": rows, "matrix": scored.counts}
        )
    raise Exit(0 if rows or scored.counts or scored.alone else 1)


def _asked(store: "FrameStore") -> dict["StoredFrame", str]:
    from loop.preflight.frame_store import state_name

    if store.photos:
        store.draw_sheet([stored.origin for stored in store.photos])
        print(f"Open {store.sheet}. Enter skips a frame, and a full stop ends.", file=sys.stderr)
    chosen = {}
    for number, stored in enumerate(store.photos, 1):
        while True:
            try:
                answer = typer.prompt(f"State of frame {number}", "", show_default=False, err=True)
                if answer.strip() not in ("", "."):
                    chosen[stored] = state_name(answer)
            except typer.Abort:  # the labels so far are still worth keeping
                answer = "."
            except BadInput as error:
                print(error, file=sys.stderr)
                continue
            break
        if answer.strip() == ".":
            break
    return chosen


def _row(store: "FrameStore", number: int, prompt: "Prompt", answer: str) -> dict[str, object]:
    stored = store.photos[number - 1]
    labelled = (s.name for s in prompt.states if stored.frame in map(prompt.frames.get, s.frames))
    return {
        "number": number,
        "path": str(store.path(number)),
        "origin": stored.origin,
        "motion": stored.motion,
        "label": next(labelled, None),
        "answer": answer,
    }


def _show_frames(console: Console, rows: Sequence[dict[str, object]], vision: str) -> None:
    table = Table("#", "from", "moving", "label", f"{vision} says", box=None, pad_edge=False)
    for row in rows:
        motion = "" if row["motion"] is None else f"{row['motion']:.0%}"
        cells = row["number"], row["origin"], motion, row["label"] or "", row["answer"]
        table.add_row(*(one_line(str(cell)) for cell in cells))
    console.print(table)


def _show_confusion(console: Console, scored: "Confusion", vision: str) -> None:
    if scored.alone:
        console.print(
            one_line(f"Not scored, for want of a second frame: {', '.join(scored.alone)}.")
        )
    if not (counts := scored.counts):
        return
    answers = list(dict.fromkeys([*counts, *(a for row in counts.values() for a in row)]))
    answers = [*(answer for answer in answers if answer != "unknown"), "unknown"]
    table = Table("labelled", *map(one_line, answers), box=None, pad_edge=False)
    for state, row in counts.items():
        table.add_row(one_line(state), *(str(row[answer] or ".") for answer in answers))
    total = sum(row.total() for row in counts.values())
    unknown = sum(row["unknown"] for row in counts.values())
    console.print(f"\nWhat {vision} calls each labelled frame, with that frame left out:")
    console.print(table)
    wrong = len(scored.mistakes) - unknown
    console.print(f"{total - wrong - unknown} right, {wrong} wrong, {unknown} unknown.")
    for link, state, answer in scored.mistakes[:10]:
        console.print(one_line(f"  {link} is {state}, and was called {answer}"))
