"""Takes the vision model out of a champion, and checks that its test can still fail."""

import re
from collections.abc import Iterator
from itertools import islice

from loop.errors import EnvironmentFailure
from loop.notebook.pictures import answers_in, sample_by_answer
from loop.notebook.reading import StoredRun
from loop.notebook.state import StateFolder, state_folder
from loop.promote.distilling import distil
from loop.records import Files, Still
from loop.referee import comparison
from loop.run.wiring import open_checkout
from loop.system.listener import Listener
from loop.system.text import counted
from loop.tasks.browser.version import read_prompt

_TO_COLLECT, _SEEDS_A_PATH = 20, 2  # attempts


def asks_vision(files: Files) -> bool:
    source = b"".join(data for path, data in files.items() if path.endswith(".py"))
    return bool(read_prompt(files).states and re.search(rb"\bvision\b", source))


def taught(
    run: StoredRun, files: Files, seeds: Iterator[int], workers: int, listener: Listener
) -> tuple[Files, str]:
    """The files for the `local` reader, and how well it has learnt."""
    model = run.history.champion.vision
    answers = _answers(run, files, seeds, workers, listener)
    if not answers:
        return files, f"Vision: local, with no examples from {model}, which no pass asked."
    listener.doing(f"teaching the local reader from {counted(len(answers), 'answer')} of {model}")
    lesson = distil(read_prompt(files), files, answers)
    agreed = len(answers) - len(lesson.misread)
    return {**files, **lesson.files}, (
        f"Vision: local, with {counted(len(lesson.examples), 'frame')} labelled by {model}. "
        f"It agrees with {agreed} of the {len(answers)} answers that they were chosen from."
    )


def hollowness(run: StoredRun, files: Files, workers: int, listener: Listener) -> str:
    """The control's objection to the test with these eyes, or "". It replays each path."""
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
    champion, state = (
        run.history.champion,
        StateFolder(state_folder(run.repository, run.study.name)),
    )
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
