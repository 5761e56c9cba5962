"""The brief: all that a coder is told. Every part has a cap, so it stays bounded all night."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from loop.coders import CoderContext
from loop.notebook.notebook import Notebook
from loop.records import Evidence, Outcome, Record, Shot
from loop.referee.catches import Catches
from loop.referee.certificate import GoalTarget
from loop.referee.game_bugs import breaches, suspected_bugs
from loop.referee.history import History
from loop.referee.score import Score, by_cause
from loop.system.files import as_text
from loop.system.templates import templates
from loop.system.text import clip, one_line, printable

_FILE_CHARS, _FILES_CHARS, _FILES = 60_000, 120_000, 40
_STUCK = 5  # experiments with no keep, or half of limits.plateau
_RECENT, _KEPT, _OLDER, _PATCHES = 12, 15, 40, 3
_SURVIVORS = 6  # with pictures
_CAUSES, _SHOTS, _NOTE_CHARS, _PATCH_CHARS = 3, 8, 3500, 4000


@dataclass(frozen=True)
class Brief:
    stable: str  # the same for every experiment of a night, so a provider can cache it
    changing: str
    shots: tuple[Shot, ...]
    patches: dict[int, str]  # by experiment, whole

    @property
    def text(self) -> str:
        return f"{self.stable}\n\n{self.changing}"


@dataclass(frozen=True)
class _Cause:
    outcome: Outcome
    seeds: list[int]
    notes: list[tuple[str, str]]
    shots: list[Shot]


def _fenced(text: str) -> str:
    """Nothing inside can close the fence and pass for the brief's own words."""
    text = printable(text)  # or a control letter could part two runs of backticks
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"


_templates = templates("loop.coders", {"lstrip_blocks": True}, fenced=_fenced, one_line=one_line)


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.md.jinja").render(**values).strip()


def write_brief(context: CoderContext, answering: str, attached: Path | None = None) -> Brief:
    """`answering` says how to hand in an edit. `attached` is where shots and patches will be."""
    study, notebook = context.study, context.notebook
    history, settings = notebook.history, study.settings
    stable = render(
        "stable",
        study=study,
        target=GoalTarget.of(settings),
        task=context.task,
        answering=answering,
        references=_shown(dict(notebook.copy.references)),
    )
    failures = _Failures(context.read_frame)
    latest = history.records[-1]
    is_news = latest.number != history.champion.number and latest.verdict != "void"
    lost = latest if is_news else None
    of_lost = failures.of(lost.outcomes, notebook.examples(lost)) if lost else []
    # A tie got as far as the champion does, so its evidence is the newer and the only one needed.
    in_full = not (lost and lost.tied and of_lost)
    of_champion = failures.of(
        history.champion_runs, notebook.champion_examples() if in_full else []
    )
    older = history.records[:-_RECENT]
    kept = [r for r in older if r.verdict in ("baseline", "keep")][-_KEPT:]
    dropped = {r.summary: r for r in older if r.verdict in ("revert", "invalid")}
    since = history.records[history.champion.number + 1 :]
    stackable = [r for r in since if r.tied or r is latest][-_PATCHES:]
    patches = {r.number: patch for r in stackable if (patch := notebook.patch(r.number))}
    # Once the judge is met, the map has nothing more to say.
    probed = None if any(o.path for o in history.champion_runs) else context.probed()
    catches = Catches(history.mutants(history.champion))
    pictured = notebook.state.pictures.load_survivors(f"{history.champion.number:04}")
    survivors = [
        (r, pictured.get(r.mutant.id, ()) if n < _SURVIVORS else ())
        for n, r in enumerate(catches.missed)
    ]
    changing = render(
        "changing",
        history=history,
        stuck=history.plateau >= min(_STUCK, (settings.limits.plateau or 2 * _STUCK) / 2),
        plateau=settings.limits.plateau,
        score=Score(history.champion_outcomes),
        files=_shown(dict(notebook.champion)),
        kept=kept,
        dropped=list(dropped.values())[-_OLDER:],
        older=len(older),
        recent=history.records[-_RECENT:],
        patches=[(history.records[n], clip(patch, _PATCH_CHARS)) for n, patch in patches.items()],
        faults=[
            (r, faults) for r in (history.champion, lost) if r and (faults := _faults(history, r))
        ],
        bugs=suspected_bugs(history.played),
        broken=breaches(history.played),
        catches=catches,
        survivors=survivors,
        probed=probed,
        lost=lost,
        of_lost=of_lost,
        of_champion=of_champion,
        attached=attached,
        read_frame=context.read_frame,
    )
    shots = [*failures.shots, *([probed.shot] if probed and probed.shot else [])]
    shots += [shot for _, shown in survivors for shot in shown]
    stable, changing = (study.privacy.scrub_source(printable(part)) for part in (stable, changing))
    return Brief(stable, changing, tuple(shots), patches)


def _faults(history: History, record: Record) -> list[str]:
    """What was wrong with a version, apart from how it scored. These are never cut."""
    control = history.control(record)
    broken = record.reason if record.verdict == "invalid" else control.words if control.flaw else ""
    return [fault for fault in (broken, record.remark) if fault]


def cited_frames(notebook: Notebook, prompt: str) -> dict[str, bytes]:
    """The frames of recent evidence that a vision prompt links by id."""
    wanted = set(re.findall(r"frames/([0-9a-f]{8})\.jpg", prompt))
    history = notebook.history
    if not wanted:
        return {}
    recent = (o for record in history.records[-_RECENT:] for o in notebook.examples(record))
    return {
        f"frames/{shot.id}.jpg": shot.frame
        for outcome in (*notebook.champion_examples(), *recent)
        for shot in (outcome.evidence or Evidence()).shots
        if shot.frame and shot.id in wanted
    }


class _Failures:
    """Picks one example of each cause, and shows no note or picture twice."""

    def __init__(self, read_frame: Callable[[bytes], str]) -> None:
        self._read_frame = read_frame
        self._told: set[tuple[str, str]] = set()
        self.shots: list[Shot] = []

    def of(self, outcomes: Sequence[Outcome], shown: Sequence[Outcome]) -> list[_Cause]:
        """`shown` are those of them whose evidence was saved."""
        examples = {o.seed: o.evidence for o in shown}
        failed = {o.seed: o for o in outcomes if o.status == "fail"}.values()
        causes = []
        for rank, group in enumerate(by_cause(failed)[:_CAUSES]):
            group.sort(key=lambda outcome: outcome.seed not in examples)
            evidence = examples.get(group[0].seed) or Evidence()
            notes = [(k, clip(text, _NOTE_CHARS)) for k, text in evidence.notes[:10]]
            notes = [note for note in notes if note not in self._told]
            self._told.update(notes)
            shots = self._pick(evidence.shots, whole_story=rank == 0)
            causes.append(_Cause(group[0], [o.seed for o in group], notes, shots))
            if rank == 0:
                # One cause can hide several screens, when vision knows none of them.
                others = [examples[o.seed] for o in group[1:] if o.seed in examples]
                for other in filter(None, others):
                    shots += self._pick(other.shots, whole_story=False, prefix="another seed: ")
        return causes

    def _pick(self, shots: Sequence[Shot], whole_story: bool, prefix: str = "") -> list[Shot]:
        if not whole_story:
            shots = [s for s in shots if s.frame][-1:] or ([] if prefix else shots)
        # A game that ignored a press shows one frame twice, and only the first has the press on it.
        ids = [seen.id for seen in (*self.shots, *shots)]
        new = [s for n, s in enumerate(shots, len(self.shots)) if ids.index(s.id) == n]
        if prefix:
            said = [self._words(seen) for seen in self.shots]
            new = [shot for shot in new if not self._words(shot) or self._words(shot) not in said]
        picked = [Shot(prefix + s.caption, s.image, s.frame) for s in new]
        picked = picked[: _SHOTS - len(self.shots)]
        self.shots += picked
        return picked

    def _words(self, shot: Shot) -> set[str]:
        return set(re.findall(r"[^\W\d]{3,}", self._read_frame(shot.frame) if shot.frame else ""))


def _shown(files: dict[str, bytes]) -> list[tuple[str, str | None]]:
    shown, room = [], _FILES_CHARS
    for path in sorted(files, key=lambda path: path.startswith("frames/"))[:_FILES]:
        text = as_text(files[path])
        if text is not None and len(text) > (limit := min(room, _FILE_CHARS)):
            text = f"{text[:limit]}\n[cut: {len(text) - limit} more characters]"
        room = max(0, room - len(text or ""))
        shown.append((path, text and text.replace("\r\n", "\n")))
    return shown
