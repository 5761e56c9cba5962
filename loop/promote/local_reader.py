"""Replaces a champion's vision model with the `local` reader, taught by example frames."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from loop.errors import EnvironmentFailure
from loop.kit import pixels
from loop.kit.vision.ocr import Line, Ocr
from loop.kit.vision.prompt import NO_STATE, UNKNOWN, Prompt, with_frames
from loop.kit.vision.reader import LocalReader
from loop.notebook.pictures import answers_in, sample_by_answer
from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.records import Files, Still
from loop.referee import comparison
from loop.run.wiring import open_checkout
from loop.study.program import PROMPT
from loop.system.listener import Listener
from loop.system.text import counted
from loop.tasks.browser.version import read_prompt

_TO_COLLECT, _SEEDS_A_PATH = 20, 2  # attempts


def asks_vision(files: Files) -> bool:
    source = b"".join(data for path, data in files.items() if path.endswith(".py"))
    return bool(read_prompt(files).states and re.search(rb"\bvision\b", source))


def with_local_reader(
    run: StoredRun, files: Files, seeds: Iterator[int], workers: int, listener: Listener
) -> tuple[Files, str]:
    """The files for the `local` reader, and how well it has learnt."""
    model = run.history.champion.vision
    answers = _answers(run, files, seeds, workers, listener)
    if not answers:
        return files, f"Vision: local, with no examples from {model}, which no pass asked."
    listener.doing(f"teaching the local reader from {counted(len(answers), 'answer')} of {model}")
    assert run.study.settings.browser is not None
    languages = run.study.settings.browser.ocr_language
    chosen = choose_examples(read_prompt(files), files, answers, languages)
    agreed = len(answers) - len(chosen.misread)
    return {**files, **chosen.files}, (
        f"Vision: local, with {counted(len(chosen.examples), 'frame')} labelled by {model}. "
        f"It agrees with {agreed} of the {len(answers)} answers that they were chosen from."
    )


def control_objection(run: StoredRun, files: Files, workers: int, listener: Listener) -> str:
    """The control's objection to the test with the local reader, or "". It replays each path."""
    paths: dict[int, list[int]] = {}
    for certificate in run.history.champion_certificates:
        for outcome in (o for o in certificate.outcomes if o.status == "pass"):
            paths.setdefault(outcome.path, []).append(outcome.seed)
    runs = [
        comparison.PlannedAttempt(seed)
        for seeds in paths.values()
        for seed in seeds[:_SEEDS_A_PATH]
    ]
    listener.doing("the dead-input control, with the local reader", len(runs))
    with open_checkout(run.study.overridden(vision="local"), True, workers, listener) as (ready, _):
        measurement = ready.measurement(files)
        measurement.measure(runs)
    return measurement.control.words if measurement.control.flaw else ""


def _answers(
    run: StoredRun, files: Files, seeds: Iterator[int], workers: int, listener: Listener
) -> list[Still]:
    champion = run.history.champion
    state = StateFolder(state_folder(run.repository, run.study.name))
    if stored := state.pictures.load_answers(champion.number):
        return stored
    listener.doing(f"no frames of a certificate are here, so asking {champion.vision}", _TO_COLLECT)
    study = run.study.overridden(vision=champion.vision)
    try:
        with open_checkout(study, True, workers, listener) as (ready, _):
            measurement = ready.measurement(files)
            measurement.measure(
                [comparison.PlannedAttempt(seed) for seed in islice(seeds, _TO_COLLECT)]
            )
    except EnvironmentFailure as failure:
        raise EnvironmentFailure(
            f"the local reader needs examples from {champion.vision}: {failure}\n"
            "Or promote on the machine that ran the night, which has them."
        ) from None
    return sample_by_answer(answers_in(measurement.outcomes))


_FIRST, _MOST = 4, 10  # examples a state
_TRIES = 12
_WRONG_NAME = 3  # times worse than `unknown`, after which a test just looks again


@dataclass(frozen=True)
class ChosenExamples:
    files: Files  # the prompt, and the frames that are new in it
    examples: Sequence[Still]
    misread: Sequence[Still]
    cost: int


class _CachedOcr(Ocr):
    def __init__(self, languages: Sequence[str]) -> None:
        super().__init__(languages)
        self._once = cache(super().read)

    def read(self, frame: bytes, shortest: int = 1) -> tuple[Line, ...]:
        return self._once(frame, shortest)


def choose_examples(
    prompt: Prompt, files: Files, answers: Sequence[Still], languages: Sequence[str]
) -> ChosenExamples:
    """Words that suit a model can mislead OCR, so the frames are also tried without them."""
    reader = LocalReader(_CachedOcr(languages))

    def tried(text: str, examples: Sequence[Still]) -> ChosenExamples:
        new = _with_examples(text, examples)
        taught = with_frames(new[PROMPT].decode(), {**files, **new}.get)
        said = [(still, reader.state(still.frame, taught)) for still in answers]
        wrong = [(still, answer) for still, answer in said if answer != still.answer]
        cost = sum(1 if answer == UNKNOWN else _WRONG_NAME for _, answer in wrong)
        return ChosenExamples(new, examples, [still for still, _ in wrong], cost)

    headings = "Classify this screenshot of a game.\n"
    for state in prompt.states:
        headings += f"\n## {state.name}\n" + "".join(f"![]({link})\n" for link in state.frames)
    lessons = []
    for text in (prompt.text, headings):
        lessons.append(_improved(partial(tried, text), answers))
        if not lessons[-1].cost:
            break
    return min(lessons, key=lambda chosen: chosen.cost)


def _improved(
    tried: Callable[[Sequence[Still]], ChosenExamples], answers: Sequence[Still]
) -> ChosenExamples:
    """A misread frame joins the examples only if it helps others, since the model errs too."""
    states = dict.fromkeys(still.answer for still in answers if still.answer != UNKNOWN)
    first = [s for state in states for s in _typical([a for a in answers if a.answer == state])]
    best, refused = tried(first), set[Still]()
    if unnamed := [still for still in best.misread if still.answer == UNKNOWN]:
        best = min(best, tried([*first, *_typical(unnamed)]), key=lambda chosen: chosen.cost)
    for _ in range(_TRIES):
        taught = [still.answer for still in best.examples]
        open_ = [
            s
            for s in best.misread
            if s not in {*refused, *best.examples} and taught.count(s.answer) < _MOST
        ]
        if not open_:
            break
        extra = _typical([still for still in open_ if still.answer == open_[0].answer])[0]
        chosen = tried([*best.examples, extra])
        if len(chosen.misread) < len(best.misread) - 1 and chosen.cost < best.cost:
            best = chosen
        else:
            refused.add(extra)
    return best


def _typical(stills: Sequence[Still]) -> list[Still]:
    """The frames that stand best for the rest: each takes most off their distance to a pick."""
    apart = [[pixels.difference(a.frame, b.frame) for b in stills] for a in stills]
    nearest, picks = [1.0] * len(stills), list[int]()
    while len(picks) < _FIRST and any(nearest):
        picks.append(min(range(len(stills)), key=lambda n: sum(map(min, nearest, apart[n]))))
        nearest = list(map(min, nearest, apart[picks[-1]]))
    return [stills[index] for index in picks]


def _with_examples(text: str, examples: Sequence[Still]) -> dict[str, bytes]:
    """A heading that stands twice adds to its state, so the coder's words stay as they are."""
    files, links = {}, dict[str, list[str]]()
    for still in examples:
        state = NO_STATE if still.answer == UNKNOWN else still.answer
        stem = "-".join(re.findall(r"[a-z0-9]+", still.answer))[:40] or "state"
        path = f"frames/{stem}-{hashlib.sha256(still.frame).hexdigest()[:8]}.jpg"
        files[path] = still.frame
        links.setdefault(state, []).append(f"![]({path})\n")
    sections = "".join(f"\n## {state}\n{''.join(lines)}" for state, lines in links.items())
    note = "\n\n<!-- The frames below are model-labelled. -->\n"
    return {**files, PROMPT: (text.rstrip() + note + sections).encode()}
