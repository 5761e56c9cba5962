"""Chooses and connects the parts that a study names."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from loop import reaper
from loop.bench import Bench, Listener
from loop.coders import Coder, outside
from loop.coders.command import CommandCoder
from loop.coders.model import ModelCoder
from loop.errors import BadInput
from loop.files import read_files
from loop.history import History
from loop.kit.ocr import Ocr
from loop.kit.vision import Vision
from loop.models import Ledger, Model, ModelVision, Role, key_variables, open_model, resolve
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.notebook.state import State, state_folder
from loop.privacy import without
from loop.processes import Shell
from loop.records import Files, digest
from loop.referee import Referee
from loop.referee.adaptive import AdaptiveReferee
from loop.referee.simple import SimpleReferee
from loop.settings import Backend, Settings
from loop.study import Study
from loop.tasks import Task
from loop.tasks.browser.site import may_probe, needs_care
from loop.tasks.browser.task import BrowserTask, open_browser_task
from loop.tasks.command import CommandTask


@dataclass(frozen=True)
class Rig:
    """A task that is ready for attempts."""

    task: Task
    bench: Bench
    vision: str = ""  # its name, in a browser study


def choose(study: Study, role: Role, history: History) -> Backend:
    """Settles `auto`. A run keeps its first choice, whatever keys are set when it resumes."""
    backend: Backend = getattr(study.settings, role)
    used = [getattr(record, role) for record in history.records]
    earlier = [name for name in used if name and name != outside.NAME]
    if backend.provider == "auto" and earlier:
        provider, _, model = earlier[-1].partition(":")
        if provider == "command":
            # A notebook can come from anyone's clone, so a command in it is never run.
            raise study.error("coder", "this run's coder was a command. Give it again with --coder")
        backend = backend.model_copy(update={"provider": provider, "model": model})
    return resolve(backend, role, study.env)


def choose_referee(settings: Settings) -> Referee:
    if settings.referee == "simple":
        return SimpleReferee(settings.attempts, settings.command)
    return AdaptiveReferee(settings)


def task_digest(study: Study, vision: str) -> str:
    """Changes when earlier scores stop being comparable with new ones."""
    settings = study.settings
    task = settings.browser or settings.command
    assert task is not None
    aside = {"secrets", "probe", "clock", "allow", "careful", "trace"}
    values = task.model_dump(exclude=aside, exclude_defaults=True)
    commands = f"{settings.command.run} {settings.command.guard}" if settings.command else ""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    named = words & {*Repository(study).working_paths()}
    scripts = read_files(study.folder, [path for path in named if not study.may_edit(path)])
    facts = json.dumps([values, sorted(settings.edit), vision], sort_keys=True)
    return digest({**scripts, "": facts.encode()})


def default_workers(study: Study) -> int:
    """Commands run alone, since they are often timed; so do visits to somebody's server."""
    browser = study.settings.browser
    return min(4, (os.cpu_count() or 1) + 1) if browser and not needs_care(browser) else 1


@contextmanager
def open_rig(
    study: Study,
    folder: Path,
    paths: Sequence[str],
    vision: Backend,
    ledger: Ledger,
    workers: int | None,
    listener: Listener,
) -> Iterator[Rig]:
    """`paths` are the study's files in `folder`."""
    settings, workers = study.settings, workers or default_workers(study)
    fixed = [path for path in paths if not study.may_edit(path)]
    keys = key_variables(settings.coder, settings.vision)
    with _errors_scrubbed(study), ExitStack() as stack:
        # Entered first and so left last: closing the task is what ends its attempts.
        executor = stack.enter_context(ThreadPoolExecutor(workers))
        shell = Shell(without(keys, study.env), study.privacy.scrub)
        stack.callback(shell.close)
        task: Task
        if settings.command:
            task = CommandTask(settings.command, folder, fixed, shell)
        else:
            if settings.browser and settings.browser.clock == "virtual":
                listener.say("browser.clock: virtual is not available, so the real clock is used")
            ocr = Ocr()
            eyes = stack.enter_context(open_vision(study, vision, ledger, ocr, listener))
            traces = _traces(study, listener)
            opened = open_browser_task(study, folder, fixed, eyes, ocr, shell, traces)
            task = stack.enter_context(opened)
        yield Rig(
            task, Bench(task, executor, workers, listener), str(vision) if settings.browser else ""
        )


@contextmanager
def _errors_scrubbed(study: Study) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.args = tuple(study.privacy.scrub(a) if isinstance(a, str) else a for a in error.args)
        raise


def _traces(study: Study, listener: Listener) -> Path | None:
    if not (study.settings.browser and study.settings.browser.trace):
        return None
    folder = State(state_folder(Repository(study), study.name)).open_traces()
    listener.say(f"traces of failed attempts go to {folder}. They hold secrets in clear")
    return folder


@contextmanager
def open_vision(
    study: Study, backend: Backend, ledger: Ledger, ocr: Ocr, listener: Listener
) -> Iterator[Vision]:
    if backend.is_model:
        with _model(study, backend, "vision", ledger, listener) as model:
            yield ModelVision(model)
    else:
        from loop.kit.reader import LocalReader  # scipy is slow to import

        yield LocalReader(ocr)


def _model(
    study: Study, backend: Backend, role: Role, ledger: Ledger, listener: Listener
) -> "closing[Model]":
    model = open_model(backend, role, ledger, study.env)
    if model.caveat:
        listener.say(model.caveat)
    return closing(model)


@contextmanager
def open_checkout(
    study: Study, champion: bool, workers: int | None, listener: Listener
) -> Iterator[tuple[Rig, Files]]:
    """For the editable files as they stand, or the champion's. It writes to no notebook."""
    with reaper.scratch() as name:
        folder, history = study.folder, History()
        if champion:
            run, folder = read_run(study), Path(name) / "study"
            history, paths = run.history, run.repository.export(run.tip, folder)
        else:
            paths = Repository(study).working_paths()
        files = read_files(folder, filter(study.may_edit, paths))
        ledger = Ledger(Path(name) / "ledger.jsonl", study.settings.limits.usd)
        vision = choose(study, "vision", history)
        with open_rig(study, folder, paths, vision, ledger, workers, listener) as rig:
            if flaw := rig.task.vet(files, files):
                raise BadInput(flaw)
            yield rig, files


@contextmanager
def open_coder(
    study: Study, backend: Backend, task: Task, ledger: Ledger, listener: Listener
) -> Iterator[Coder]:
    if backend.is_model:
        with _model(study, backend, "coder", ledger, listener) as model:
            yield ModelCoder(model)
    elif backend.provider == "command":
        # The process's environment, not the study's .env, and without the site's secrets.
        harmless = without(study.secret_variables(), study.env)
        env = {name: value for name, value in harmless.items() if name in os.environ}
        listener.say("what the coder command spends is unknown, and not counted in limits.usd")
        with closing(Shell(env, study.privacy.scrub)) as shell:
            yield CommandCoder(backend, shell)
    elif not isinstance(task, BrowserTask):
        raise study.error(
            "command:",
            "the explorer serves browser studies only. Set ANTHROPIC_API_KEY, give "
            "--coder command:CMD, or use `nightloop brief` and `nightloop try`",
        )
    elif not may_probe(task.setup.browser):
        raise study.error(
            "url:",
            "the explorer presses things to learn what they do, and this site is not on your "
            "machine. Allow that with `probe: true` under browser, or choose another coder",
        )
    else:
        from loop.coders.explorer.coder import Explorer  # scipy is slow to import

        yield Explorer(task, listener.doing)
