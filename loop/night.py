"""What the commands do: a whole run, one outside turn, or a check of the checkout."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from loop import clocks
from loop.assembly import (
    Parts,
    choose,
    choose_referee,
    open_checkout,
    open_coder,
    open_rig,
    task_digest,
)
from loop.bench import Listener
from loop.budget import Budget
from loop.closing import notify, record_stop
from loop.coders import Situation, outside
from loop.coders.brief import Brief
from loop.driver import Driver
from loop.errors import BadInput, EnvironmentFailure, LimitReached, explain
from loop.history import History
from loop.meter import Meter
from loop.models import Ledger
from loop.notebook.notebook import Notebook, open_notebook
from loop.records import Probed, Record, Summary
from loop.referee.score import seed_stream
from loop.referee.track import Run
from loop.settings import Backend
from loop.status import Relay
from loop.story import Story
from loop.study import Study
from loop.tasks import Task
from loop.trial import Trial


@dataclass(frozen=True)
class Options:
    listener: Listener
    workers: int | None = None
    seed: int | None = None
    # Given a way to ask for the run's history and spend at any moment.
    follow: Callable[[Callable[[], tuple[History, float]]], None] = lambda standing: None
    parts: Parts = field(default_factory=Parts)

    def run_seed(self) -> int:
        return secrets.randbits(48) if self.seed is None else self.seed


@contextmanager
def _driving(
    study: Study, notebook: Notebook, ledger: Ledger, options: Options, unattended: bool = False
) -> Iterator[Driver]:
    history, listener = notebook.history, Relay(options.listener, notebook.state)
    options.follow(lambda: (notebook.history, ledger.spent))
    parts = options.parts
    vision = Backend() if parts.vision else choose(study, "vision", history)
    vision_name = parts.vision.name if parts.vision else str(vision) * bool(study.settings.browser)
    digest = task_digest(study, vision_name)
    if history.records and history.baseline.task != digest:
        listener.say("the task has changed, so the champion gets a new baseline")
        notebook.take_in_task()
    elif history.records:
        if notebook.take_in_prose():
            listener.say("took in the edited program.md and what it reads")
        if stale := notebook.out_of_date():
            listener.say(
                f"this run keeps its own copy of {', '.join(stale[:5])}, which you have changed. "
                "To measure with your version, start another run with --name"
            )
    for path, name in notebook.left_out.items():
        listener.say(f"{path} holds the value of {name}, so the run leaves it out")
    ledger.carry(history.usd)
    meter, folder = Meter(ledger, history, notebook.journal), notebook.folder
    with (
        meter.running(),
        open_rig(
            study, folder, notebook.paths(), vision, ledger, options.workers, listener, parts
        ) as rig,
    ):
        yield Driver(
            study=study,
            notebook=notebook,
            task=rig.task,
            referee=choose_referee(study.settings),
            situation=_situation(study, notebook, rig.task, listener),
            bench=rig.bench,
            budget=Budget(study.settings.limits, notebook, meter, unattended),
            listener=listener,
            seed=options.run_seed(),
            vision=vision_name,
            task_digest=digest,
        )


def _situation(study: Study, notebook: Notebook, task: Task, listener: Listener) -> Situation:
    plain = Situation(study, notebook, task.describe())
    if not study.settings.browser:
        return plain
    from loop.tasks.browser.task import BrowserTask  # Playwright is slow to import

    if not isinstance(task, BrowserTask):
        return plain

    def probed() -> Probed | None:
        from loop.scouting.probing import for_the_brief  # scipy is slow to import

        folder = notebook.state.folder
        return for_the_brief(folder, task, notebook.history, notebook.champion, listener.doing)

    return Situation(study, notebook, task.describe(), task.caption, probed)


def _ledger(study: Study, notebook: Notebook) -> Ledger:
    return Ledger(notebook.state.ledger, study.settings.limits.usd)


def run_night(study: Study, options: Options) -> tuple[Summary, str]:
    """The summary, and why the run stopped, in words."""
    with open_notebook(study) as notebook:
        ledger, reason, words = _ledger(study, notebook), "goal", "the goal is certified"
        given, settled, mistake = options.parts.coder, False, None
        backend = Backend() if given else choose(study, "coder", notebook.history)
        try:
            with (
                _driving(study, notebook, ledger, options, unattended=True) as driver,
                nullcontext(given)
                if given
                else open_coder(study, backend, driver.task, ledger, driver.listener) as coder,
            ):
                vision = f", vision {driver.vision}" if driver.vision else ""
                options.listener.say(f"{notebook.branch}: coder {coder.name}{vision}")
                try:
                    driver.run(coder)
                finally:
                    records = notebook.history.records
                    settled = bool(records) and records[-1].task == driver.task_digest
        except LimitReached as limit:
            reason, words = limit.limit, str(limit)
        except EnvironmentFailure as failure:
            reason, words = "environment", str(failure)
        except OSError as error:
            reason, words = "environment", explain(error)
        except KeyboardInterrupt:
            reason, words = "interrupted", "interrupted; `nightloop run` carries on from here"
        except Exception as error:
            if not settled:  # nothing was begun, so whoever started it is still there
                raise
            bug = "" if isinstance(error, BadInput) else f"a bug ({type(error).__name__}): "
            reason, words, mistake = "error", f"{bug}{error}", error
        story = Story(notebook.history, study.settings)
        summary = Summary(
            branch=notebook.branch,
            stop_reason=reason,
            certified=settled and story.is_certified,
            experiments=story.history.experiment_count,
            kept=len(story.kept),
            attempts=story.history.attempts + notebook.journal.since(story.history).attempts,
            usd=round(ledger.spent, 6),
        )
        answer = record_stop(study, notebook, reason, words, summary.usd)
    if problem := notify(study, summary, answer):
        options.listener.say(problem)
    if mistake:
        raise mistake
    return summary, words


def give_brief(study: Study, options: Options, try_command: str) -> tuple[Brief, Path]:
    with (
        open_notebook(study) as notebook,
        _driving(study, notebook, _ledger(study, notebook), options) as driver,
    ):
        driver.ensure_baseline(outside.NAME)
        _certify_if_there_is_room(driver)
        draft = outside.open_draft(notebook.state)
        if draft.is_behind(notebook.champion):
            options.listener.say(
                f"the champion has moved on; your untried edit is in {draft.folder}"
            )
            draft = outside.new_draft(notebook.state)
        return outside.hand_out(driver.situation, draft, try_command), draft.folder


def try_edit(study: Study, options: Options, summary: str, why: str) -> tuple[Record, bool]:
    """The experiment, and whether the goal is now certified."""
    with open_notebook(study) as notebook:
        draft = outside.open_draft(notebook.state)
        proposal = outside.take_in(draft, notebook.champion, summary, why)
        with _driving(study, notebook, _ledger(study, notebook), options) as driver:
            driver.ensure_baseline(outside.NAME)
            driver.check_limits()
            record = driver.experiment(proposal, outside.NAME)
            if record.verdict != "void":  # an edit that could not be measured can be tried again
                draft.reset(driver.situation)
            return record, _certify_if_there_is_room(driver)


def _certify_if_there_is_room(driver: Driver) -> bool:
    try:
        return driver.certify()
    except LimitReached as limit:
        driver.listener.say(f"no certificate: {limit}")
        return False


def check(study: Study, options: Options, attempts: int, champion: bool) -> tuple[Trial, str]:
    """The attempts, and the task's remark. It writes nothing to git or the state folder."""
    with open_checkout(study, champion, options.workers, options.listener) as (rig, files):
        options.listener.doing(
            "check" + (f" with vision {rig.vision}" if rig.vision else ""), attempts
        )
        trial = Trial(rig.bench, files, virtual=clocks.is_virtual(study.settings, History()))
        seeds = seed_stream(options.run_seed(), "check")
        runs = [Run(seed) for seed in islice(seeds, attempts)]
        try:
            trial.measure(runs)
            if differ := clocks.of_the_version(study.settings, trial, seeds):
                options.listener.say(differ)
                options.listener.doing("check on the real clock", attempts)
                (trial := Trial(rig.bench, files)).measure(runs)
        except EnvironmentFailure as failure:
            if not trial.outcomes:
                raise
            options.listener.say(f"cut short: {failure}")
        return trial, rig.task.remark(files, trial.outcomes)
