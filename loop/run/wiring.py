"""Chooses and connects the parts that a study names, and imports only those."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from loop.browser.site import may_probe, needs_care
from loop.coders import Coder, outside
from loop.coders.agents import key_notice
from loop.coders.command import CommandCoder
from loop.coders.model import ModelCoder
from loop.engine.measurement import Measurement
from loop.engine.scheduler import Scheduler
from loop.errors import BadInput
from loop.models import Ledger, Model, ModelVision, Role, open_model, resolve
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.notebook.state import StateFolder, state_folder
from loop.notebook.working_files import WorkingFiles
from loop.records import Files, digest
from loop.referee import Referee
from loop.referee.adaptive import AdaptiveReferee
from loop.referee.history import History
from loop.referee.simple import SimpleReferee
from loop.run import python_parts
from loop.study.program import Study
from loop.study.secrets import without
from loop.study.settings import Backend, Settings
from loop.system import reaper
from loop.system.cpu import WorkerLimit, cores
from loop.system.files import read_files
from loop.system.listener import Listener
from loop.system.processes import Shell
from loop.system.sleep import kept_awake
from loop.system.text import counted
from loop.tasks import Task, confine
from loop.tasks.cluster.allocation import SpendGrants
from loop.tasks.cluster.bundle import StudyBundle
from loop.tasks.factory import open_task

if TYPE_CHECKING:
    from loop.kit.vision.fixture import VisionBackend
    from loop.kit.vision.ocr import Ocr

_MOST_WORKERS = 512


@dataclass(frozen=True)
class ReadyTask:
    """A task that is ready for attempts."""

    task: Task
    scheduler: Scheduler
    vision: str = ""  # its name, in a browser study

    def measurement(self, files: Files, fast: bool = False) -> Measurement:
        return Measurement(self.task, self.scheduler, files, fast=fast)


@dataclass(frozen=True)
class Parts:
    """What takes the place of the study's own choices."""

    coder: Coder | None = None
    task: Task | None = None
    vision: "VisionBackend | None" = None
    cluster: str | None = None  # a Dask scheduler's address


_BUILT_IN = Parts()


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
        if provider == python_parts.PROVIDER:
            raise study.error(role, f"this run's {role} came from Python. Give one with --{role}")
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
    aside = {"secrets", "probe", "clock", "allow", "careful", "trace", "setup_timeout"}
    aside |= {"vision_cache", "control", "gpu", "http_credentials", "certificate"}
    values = task.model_dump(exclude=aside, exclude_defaults=True)
    values |= {"mutants": True} if settings.catch_goal else {}  # seeds then meet harmless changes
    if settings.confine:
        values["confine"] = settings.confine.model_dump(exclude_defaults=True)
    command = settings.command
    commands = f"{command.run} {command.guard} {command.setup}" if command else ""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    named = words & WorkingFiles(Repository(study)).sources.keys()
    scripts = read_files(study.folder, [path for path in named if not study.may_edit(path)])
    facts = json.dumps([values, sorted(settings.edit), vision], sort_keys=True)
    return digest({**scripts, "": facts.encode()})


def default_workers(study: Study) -> int:
    """Commands run alone, since they are often timed; so do visits to somebody's server."""
    browser = study.settings.browser
    return min(4, cores() + 1) if browser and not needs_care(browser) else 1


@contextmanager
def open_ready_task(
    study: Study,
    folder: Path,
    paths: Sequence[str],
    vision: Backend,
    ledger: Ledger,
    workers: int | None,
    listener: Listener,
    parts: Parts = _BUILT_IN,
) -> Iterator[ReadyTask]:
    """`paths` are the study's files in `folder`."""
    browser = study.settings.browser
    if parts.cluster is not None and (parts.task or parts.vision):
        raise BadInput("a Task or a Vision from Python cannot be sent to a cluster")
    if parts.task and study.settings.confine:
        listener.say("`confine` does not cover a Task from Python, which runs in this process")
    is_ours = parts.cluster is None and browser and not needs_care(browser)
    worker_limit = WorkerLimit() if is_ours and not workers else None
    if parts.cluster is None or (browser and needs_care(browser)):
        workers = workers or default_workers(study)
    with _errors_scrubbed(study), kept_awake(), ExitStack() as stack:
        # Entered first and so left last: closing the task is what ends its attempts.
        executor = stack.enter_context(ThreadPoolExecutor(_MOST_WORKERS))
        eyes, most = None, workers or _MOST_WORKERS
        if browser:
            from loop.tasks.browser.legibility import ocr_for

            ocr = ocr_for(browser)
            opened = open_vision(study, vision, ledger, ocr, listener)
            eyes = parts.vision or stack.enter_context(opened), ocr
        traces = _traces(study, listener)
        task = parts.task or stack.enter_context(open_task(study, folder, paths, eyes, traces))
        scheduler = Scheduler(task, executor, most, listener, worker_limit)
        if parts.cluster is not None:
            from loop.tasks.cluster.client import open_cluster

            grants = SpendGrants(ledger, str(vision)) if browser and vision.is_model else None
            bundle = StudyBundle.of(study, folder, paths, vision)
            cluster = stack.enter_context(open_cluster(parts.cluster, bundle, grants))
            scheduler = Scheduler(
                cluster, executor, lambda: min(most, cluster.slots.count), listener
            )
            attempts = counted(scheduler.workers, "attempt")
            listener.say(f"the cluster at {parts.cluster} runs {attempts} at once")
        yield ReadyTask(task, scheduler, str(vision) if browser else "")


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
    folder = StateFolder(state_folder(Repository(study), study.name)).open_traces()
    listener.say(f"traces of failed attempts go to {folder}. They hold secrets in clear")
    return folder


@contextmanager
def open_vision(
    study: Study, backend: Backend, ledger: Ledger, ocr: "Ocr", listener: Listener
) -> Iterator["VisionBackend"]:
    if backend.is_model:
        with _model(study, backend, "vision", ledger, listener) as model:
            yield ModelVision(model)
    else:
        from loop.kit.vision.reader import LocalReader  # OpenCV is slow to import

        yield LocalReader(ocr)


def _model(
    study: Study, backend: Backend, role: Role, ledger: Ledger, listener: Listener
) -> "closing[Model]":
    model = open_model(backend, role, ledger, study.env, listener.say)
    if model.caveat:
        listener.say(model.caveat)
    return closing(model)


@contextmanager
def open_checkout(
    study: Study, champion: bool, workers: int | None, listener: Listener
) -> Iterator[tuple[ReadyTask, Files]]:
    """For the editable files as they stand, or the champion's. It writes to no notebook."""
    with reaper.scratch() as name:
        if champion:
            run = read_run(study, listener.say)
            history, paths = run.history, list(run.snapshot.sources)
            if history.altered:
                listener.say(f"{history.altered} changed after the champion was measured")
            folder = run.snapshot.write(Path(name) / "study")
        else:
            working = WorkingFiles(Repository(study))
            history, paths = History(), working.paths
            folder = working.as_folder(Path(name) / "study")
            for warning in working.warnings():
                listener.say(warning)
        files = read_files(folder, filter(study.may_edit, paths))
        ledger = Ledger(Path(name) / "ledger.jsonl", study.settings.limits.usd)
        vision = choose(study, "vision", history)
        with open_ready_task(study, folder, paths, vision, ledger, workers, listener) as ready:
            if flaw := ready.task.validate(files, files):
                raise BadInput(flaw)
            yield ready, files


@contextmanager
def open_coder(
    study: Study, backend: Backend, task: Task | None, ledger: Ledger, listener: Listener
) -> Iterator[Coder]:
    if backend.is_model:
        with _model(study, backend, "coder", ledger, listener) as model:
            yield ModelCoder(model)
    elif backend.provider == "command":
        # The process's environment, not the study's .env, and without the site's secrets.
        harmless = without(study.secret_variables(), study.env)
        passed_on = {*os.environ, backend.api_key_env}
        env = {name: value for name, value in harmless.items() if name in passed_on}
        if notice := key_notice(backend.model, env, study.env):
            listener.say(notice)
        listener.say("what the coder command spends is unknown, and not counted in limits.usd")
        shell = Shell(env, study.privacy.scrub)
        with (
            closing(CommandCoder(backend, shell, confine.of_a_coder(study))) as coder,
            closing(shell),
        ):
            yield coder
    else:
        yield _explorer(study, task, listener)


def _explorer(study: Study, task: Task | None, listener: Listener) -> Coder:
    from loop.tasks.browser.task import BrowserTask

    if not isinstance(task, BrowserTask):
        raise study.error(
            "command:",
            "the explorer serves browser studies only. Set ANTHROPIC_API_KEY, give "
            "--coder command:CMD, or use `nightloop brief` and `nightloop try`",
        )
    if not may_probe(task.setup.browser):
        raise study.error(
            "url:",
            "the explorer presses things to learn what they do, and this site is not on your "
            "machine. Allow that with `probe: true` under browser, or choose another coder",
        )
    from loop.coders.explorer.coder import Explorer

    return Explorer(task, listener.doing)
