"""`nightloop frames`: collects frames from attempts, and scores vision on the labelled ones."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from loop.errors import BadInput
from loop.kit.vision.fixture import VisionBackend
from loop.kit.vision.prompt import Prompt
from loop.models import Ledger
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.notebook.state import StateFolder
from loop.notebook.working_files import WorkingFiles
from loop.preflight.frame_store import FrameStore, StoredFrame
from loop.preflight.probe import open_game, state_of
from loop.records import Request
from loop.referee.history import History
from loop.referee.score import seed_stream
from loop.run.wiring import choose, open_vision
from loop.study.program import PROMPT, Study
from loop.system.files import read_files
from loop.system.listener import Listener
from loop.tasks.browser.legibility import ocr_for
from loop.tasks.browser.probe.jobs import frames_seen
from loop.tasks.browser.version import prompt_flaw, read_prompt

_TAIL_SECONDS = 4
_A_MOMENT = 1.0  # seconds: a frame longer ago than this says nothing of motion
_FROM_THE_NIGHT = 3  # experiments


@dataclass(frozen=True)
class Confusion:
    counts: dict[str, Counter[str]]  # by label, the answers
    mistakes: list[tuple[str, str, str]]  # link, label, answer
    alone: list[str]  # states with one frame and no words, which leaving it out cannot test


def collect(
    study: Study, champion: bool, attempts: int, seed: int, listener: Listener
) -> list[StoredFrame]:
    """From new attempts, the latest probe, and the failures of the run's latest experiments."""
    photos = []
    with open_game(study, champion, listener) as (task, files):
        for number, attempt_seed in enumerate(islice(seed_stream(seed, "frames"), attempts), 1):
            listener.doing(f"filming attempt {number} of {attempts}")
            _, looks = task.film(Request(files, attempt_seed), _TAIL_SECONDS)
            for last, look in zip([None, *looks], looks, strict=False):
                earlier = last.frame if last and look.seconds - last.seconds < _A_MOMENT else None
                photos.append(
                    StoredFrame(look.frame, earlier, f"attempt {number}, {look.seconds:.1f} s")
                )
    photos += [StoredFrame(frame, None, "the probe") for frame in frames_seen(state_of(study))]
    with suppress(BadInput):  # there is no run yet
        for record in read_run(study).history.records[-_FROM_THE_NIGHT:]:
            failures = StateFolder(state_of(study)).pictures.load_evidence(f"{record.number:04}")
            shots = (shot for o in failures if o.evidence for shot in o.evidence.shots)
            photos += [
                StoredFrame(s.frame, None, f"experiment {record.number}") for s in shots if s.frame
            ]
    return photos


def prompt_of(study: Study) -> Prompt:
    paths = WorkingFiles(Repository(study)).paths
    files = read_files(study.folder, (p for p in paths if p == PROMPT or p.startswith("frames/")))
    if flaw := prompt_flaw(files):
        raise BadInput(flaw)
    return read_prompt(files)


@contextmanager
def open_study_vision(study: Study) -> Iterator[VisionBackend]:
    with tempfile.TemporaryDirectory(prefix="nightloop-") as folder:
        ledger = Ledger(Path(folder, "ledger.jsonl"), study.settings.limits.usd)
        backend = choose(study, "vision", History())
        with open_vision(
            study, backend, ledger, ocr_for(study.settings.browser), Listener()
        ) as vision:
            yield vision


def confusion(vision: VisionBackend, prompt: Prompt, store: FrameStore) -> Confusion:
    """Each frame is judged by the prompt without it: any reader knows a frame that it was given."""
    found = Confusion({}, [], [])
    for state in prompt.states:
        links = list(dict.fromkeys(state.frames))
        if len(links) == 1 and not state.phrases and vision.name == "local":
            found.alone.append(state.name)
            continue
        for link in links:
            frame = prompt.frames[link]
            answer = vision.state(frame, _without(prompt, frame), store.earlier(frame))
            found.counts.setdefault(state.name, Counter())[answer] += 1
            if answer != state.name:
                found.mistakes.append((link, state.name, answer))
    return found


def _without(prompt: Prompt, frame: bytes) -> Prompt:
    kept = {link: data for link, data in prompt.frames.items() if data != frame}
    states = (replace(s, frames=tuple(f for f in s.frames if f in kept)) for s in prompt.states)
    return replace(prompt, states=tuple(states), frames=kept)
