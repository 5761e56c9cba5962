"""A language model as the coder."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.coders import CoderContext
from loop.coders.brief import render, write_brief
from loop.coders.peek import Peek
from loop.models import Ask, Message, Model, Picture, Reply
from loop.models.adapter import Tokens
from loop.models.trial import COLOUR, INTRODUCTION, TrialResult, scaled_cost, trial_picture
from loop.records import Files, Proposal, Shot
from loop.system.files import as_bytes, as_text, changes_between
from loop.system.text import clip


class _Edit(BaseModel):
    path: str
    old: str
    new: str


class _Answer(BaseModel):
    model_config = ConfigDict(str_max_length=1_000_000)
    why: str = ""
    summary: str
    edits: list[_Edit]
    peek: bool = False


def _object(**properties: object) -> dict[str, object]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


_TEXT = {"type": "string"}
_EDITS = {"type": "array", "items": _object(path=_TEXT, old=_TEXT, new=_TEXT)}
_SCHEMA = _object(why=_TEXT, summary=_TEXT, edits=_EDITS)
_SCHEMA_WITH_PEEK = _object(why=_TEXT, summary=_TEXT, edits=_EDITS, peek={"type": "boolean"})
_MOST_PEEKS, _PEEK_PICTURES = 4, 8  # in a turn, and of each
REFUSED = "The model refused"  # the summary of such a turn
_USUAL_TURN = Tokens(12_000, 3000)  # a brief with its pictures, and an edit with its thinking
MayEdit = Callable[[str], bool]
_Read = Callable[[Reply], tuple[Proposal, bool]]


class _Unusable(Exception):
    summary = "No usable edit"


class ModelCoder:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name, self.is_elsewhere = model.name, model.is_elsewhere

    def propose(self, context: CoderContext) -> Proposal:
        return self.question(context)()[0]

    def question(
        self, context: CoderContext, measuring: str = ""
    ) -> Callable[[], tuple[Proposal, float]]:
        """Gives the edit and its cost in dollars. It reads no notebook, so any thread may ask it.

        `measuring` is the patch that has no verdict yet.
        """
        peeks = _MOST_PEEKS if context.peek else 0
        brief = write_brief(context, render("answer-json", peeks=peeks))
        pictures = _labelled((shot.id, shot) for shot in brief.shots)
        if measuring:
            pictures.append(render("meanwhile", patch=clip(measuring, 4000)))
        turn = Message("user", (brief.changing, *pictures))
        ask = Ask(brief.stable, (turn,), _SCHEMA_WITH_PEEK if peeks else _SCHEMA)
        read = partial(
            _proposal, champion=context.notebook.champion, may_edit=context.study.may_edit
        )
        return partial(self._converse, ask, read, context, 0 if measuring else peeks)

    def trial(self, with_picture: bool) -> TrialResult:
        colour = "the colour of the disc in the picture" if with_picture else COLOUR
        task = f'colour.txt holds the word "unknown". Replace that with {colour}.'
        turn = Message("user", (task, Picture(trial_picture())) if with_picture else (task,))
        ask = Ask(f"{INTRODUCTION}\n\n{render('answer-json', peeks=0)}", (turn,), _SCHEMA)
        reply = self._model.ask(ask, briefly=True)
        try:
            edit, _ = _proposal(reply, {"colour.txt": b"unknown\n"}, "colour.txt".__eq__)
            is_right = COLOUR.encode() in (edit.changes.get("colour.txt") or b"").lower()
            mistake = None if is_right else "its edit was wrong"
        except _Unusable as problem:
            mistake = str(problem)
        return TrialResult(reply.seconds, mistake, scaled_cost(self._model, reply, _USUAL_TURN))

    def _converse(
        self, ask: Ask, read: _Read, context: CoderContext, peeks: int
    ) -> tuple[Proposal, float]:
        """The model may first see its edit run, so many times."""
        usd = 0.0
        while True:
            proposal, wants_a_peek, replies = self._answer(ask, read)
            usd += sum(reply.usd for reply in replies)
            if not (wants_a_peek and peeks and context.peek):
                return proposal, usd
            peeks, seen = peeks - 1, context.peek(proposal)
            shown = (
                Peek(f"It was not run: {seen}")
                if isinstance(seen, str)
                else Peek.of(seen, context.read_frame, _PEEK_PICTURES)
            )
            text = context.study.privacy.scrub_source(shown.text)
            pictures = _labelled(
                (f"Picture {n} of this peek", s) for n, s in enumerate(shown.shots, 1)
            )
            told = Message("user", (text, *pictures, render("after-peek", peeks=peeks)))
            ask = replace(ask, turns=(*ask.turns, _said(replies[-1]), told))

    def _answer(self, ask: Ask, read: _Read) -> tuple[Proposal, bool, list[Reply]]:
        reply = self._model.ask(ask)
        try:
            return *read(reply), [reply]
        except _Unusable as problem:
            repair = f"Nothing was applied: {problem}. Send the whole answer again, mended."
        turns = _said(reply), Message("user", (repair,))
        # A conversation that holds a declined turn goes on being refused.
        mended = ask if reply.stop == "refused" else replace(ask, turns=ask.turns + turns)
        again = self._model.ask(mended)
        try:
            return *read(again), [reply, again]
        except _Unusable as problem:
            summary = REFUSED if again.stop == "refused" else problem.summary
            failed = Proposal(summary, problem=f"After a second try, {problem}.")
            return failed, False, [reply, again]


def _labelled(shots: Iterable[tuple[str, Shot]]) -> list[str | Picture]:
    return [part for label, shot in shots for part in (f"{label}:", Picture(shot.image))]


def _said(reply: Reply) -> Message:
    return Message("assistant", (reply.text[:30_000],))


def _proposal(reply: Reply, champion: Files, may_edit: MayEdit) -> tuple[Proposal, bool]:
    """And whether it is only to be peeked at."""
    if reply.stop == "cut_off":
        raise _Unusable("the reply was cut off; make a smaller edit")
    if reply.trouble:
        raise _Unusable(f"the model {reply.trouble}")
    # A server that ignores the schema may wrap the object in prose or a fence.
    found = re.search(r"\{.*\}", reply.text, re.DOTALL)
    try:
        answer = _Answer.model_validate_json(found[0] if found else reply.text)
    except ValidationError as error:
        first = error.errors()[0]
        detail = " ".join([*map(str, first["loc"]), first["msg"]])
        raise _Unusable(f"the reply was not the JSON object asked for ({detail})") from None
    try:
        changes = changes_between(champion, _apply(answer.edits, champion, may_edit))
        if not (changes or answer.peek):
            raise _Unusable("the edits change nothing")
    except _Unusable as problem:
        problem.summary = answer.summary
        raise
    return Proposal(answer.summary, answer.why, changes), answer.peek


def _apply(edits: list[_Edit], champion: Files, may_edit: MayEdit) -> Files:
    files = dict(champion)
    for edit in edits:
        path = edit.path.removeprefix("./")
        if not may_edit(path):
            raise _Unusable(f"{path} is not among the files that you may edit")
        text = as_text(files.get(path, b"")) or ""
        ending = "\r\n" if "\r\n" in text else "\n"
        text, old, new = (part.replace("\r\n", "\n") for part in (text, edit.old, edit.new))
        if old not in text:  # the brief shows each byte that is not UTF-8 as a question mark
            old, new = _as_written(old, new, text)
        if old and (count := text.count(old)) != 1:
            raise _Unusable(
                f"`old` must stand once in {path}, and {old[:80]!r} stands {count} times"
            )
        edited = (text.replace(old, new) if old else new).replace("\n", ending)
        files[path] = as_bytes(edited, like=files.get(path, b""))
    return files


def _as_written(old: str, new: str, text: str) -> tuple[str, str]:
    """The bytes that `old` stands for, and the same in the words that `new` keeps."""
    shown = text.encode(errors="replace").decode()
    if shown.count(old) != 1:
        return old, new
    written = text[shown.index(old) :][: len(old)]
    words = dict(zip(old.split(), written.split(), strict=True))
    return written, re.sub(r"\S+", lambda word: words.get(word[0], word[0]), new)
