"""What the commands do: a whole run, one outside turn, or a check of the checkout."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from loop.coders import CoderContext, outside
from loop.coders.brief import Brief
from loop.engine.budget import Budget
from loop.engine.loop import Loop
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.engine.usage import Usage
from loop.errors import BadInput, EnvironmentFailure, LimitReached, NightloopError, explain
from loop.models import Ledger, Role
from loop.notebook.finding import find_run
from loop.notebook.notebook import Notebook, open_notebook
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.records import Entry, MutantResult, Probed, Record, Summary
from loop.referee.comparison import PlannedAttempt
from loop.referee.history import History
from loop.referee.score import seed_stream
from loop.run.status import StatusWriter
from loop.run.stop import notify, record_stop
from loop.run.summary import RunSummary
from loop.run.trials import try_models
from loop.run.wiring import (
    Parts,
    choose,
    choose_referee,
    open_checkout,
    open_coder,
    open_ready_task,
    task_digest,
)
from loop.study.program import Study
from loop.study.settings import Backend
from loop.system.listener import Listener
from loop.system.signals import alarm
from loop.system.text import listed, one_line
from loop.tasks import Task

BASELINE = "baseline"
_SEEDS_TO_MUTATE = 12
_WORKTREE_GONE = "the run's worktree was removed. `nightloop run` carries on with a new one"


@dataclass(frozen=True)
class RunOptions:
    listener: Listener
    workers: int | None = None
    seed: int | None = None
    # Given a way to ask for the run's history and spend at any moment.
    follow: Callable[[Callable[[], tuple[History, float]]], None] = lambda standing: None
    parts: Parts = field(default_factory=Parts)
    trial: bool = True  # whether a night starts with a trial question to each model
    baseline_only: bool = False  # which is no stop, and goes on no record
    worded: Callable[[NightloopError], str] = str  # of the limit or the failure that ends a night

    def run_seed(self) -> int:
        return secrets.randbits(48) if self.seed is None else self.seed


@contextmanager
def open_loop(
    study: Study, notebook: Notebook, ledger: Ledger, options: RunOptions, unattended: bool = False
) -> Iterator[Loop]:
    history, listener = notebook.history, StatusWriter(options.listener, notebook.state)
    options.follow(lambda: (notebook.history, ledger.spent))
    parts = options.parts
    vision = Backend() if parts.vision else choose(study, "vision", history)
    vision_name = parts.vision.name if parts.vision else str(vision) * bool(study.settings.browser)
    digest = task_digest(study, vision_name)
    if history.records:
        _catch_up(notebook, digest, listener)
    ledger.carry(history.usd)
    usage, folder = Usage(ledger, history, notebook.journal), notebook.folder
    with (
        usage.running(),
        open_ready_task(
            study, folder, notebook.copy.paths(), vision, ledger, options.workers, listener, parts
        ) as ready,
    ):
        budget, seed = (
            Budget(study.settings.limits, notebook, usage, unattended),
            options.run_seed(),
        )
        night = Night(
            study, notebook, ready.task, ready.scheduler, budget, seed, vision_name, digest
        )
        context = _context(study, notebook, ready.task, listener)
        yield Loop(night, choose_referee(study.settings), context)


def _catch_up(notebook: Notebook, task: str, listener: Listener) -> None:
    """With what the user has changed since the run last went."""
    stale = []
    if notebook.history.baseline.task != task:
        listener.say("the task has changed, so the champion gets a new baseline")
        notebook.take_in_task()
    elif not notebook.copy.has_taken_in_all:
        if notebook.take_in_prose():
            listener.say("took in the edited program.md and what it reads")
        stale = notebook.out_of_date()
    if files := notebook.history.altered:
        listener.say(f"{files} changed after the champion was measured, so it gets a new baseline")
    if stale := [*stale, *notebook.edited_by_the_user()]:
        listener.say(
            f"this run keeps its own copy of {listed(stale)}, which you have changed. "
            "To measure with your version, start another run with --name"
        )


def _context(study: Study, notebook: Notebook, task: Task, listener: Listener) -> CoderContext:
    plain = CoderContext(study, notebook, task.describe())
    if not study.settings.browser:
        return plain
    from loop.tasks.browser.task import BrowserTask  # Playwright is slow to import

    if not isinstance(task, BrowserTask):
        return plain

    def probed() -> Probed | None:
        from loop.tasks.browser.probe.jobs import for_the_brief  # scipy is slow to import

        folder = notebook.state.folder
        return for_the_brief(folder, task, notebook.history, notebook.champion, listener.doing)

    return CoderContext(study, notebook, task.describe(), task.caption, probed)


def _start(loop: Loop, coder: str, options: RunOptions) -> None:
    """The baseline, and the task's own check that an edit would be measured at all."""
    loop.ensure_baseline(coder)
    night, history = loop.night, loop.night.history
    is_over = RunSummary(history, night.study.settings).is_certified
    # Turns taken by hand are checked until the first one, and a cluster measures elsewhere.
    is_due = night.budget.unattended or history.records[-1].verdict == "baseline"
    if is_over or not is_due or loop.limit_reached() or options.parts.cluster is not None:
        return
    if doubt := night.task.check_start(night.notebook.champion, history.champion.outcomes):
        night.listener.say(doubt)


def _ledger(study: Study, notebook: Notebook) -> Ledger:
    return Ledger(notebook.state.ledger, study.settings.limits.usd)


def ask_trial_questions(loop: Loop, coder: Backend, ledger: Ledger, options: RunOptions) -> None:
    """Unless the night is over before it begins."""
    night, study = loop.night, loop.night.study
    history = night.history
    is_resumed = history.records and history.baseline.task == night.task_digest
    if is_resumed and (RunSummary(history, study.settings).is_certified or loop.limit_reached()):
        return
    backends: dict[Role, Backend] = {"coder": coder}
    if study.settings.browser and not options.parts.vision:
        backends["vision"] = choose(study, "vision", history)
    with (
        night.budget.usage.coders_turn(),  # which keeps it out of the cost of an attempt
        alarm(night.budget.seconds_left, lambda: night.budget.reached("hours")),
    ):
        try_models(study, backends, ledger, night.listener.say)


def run_night(study: Study, options: RunOptions) -> tuple[Summary, str, list[str]]:
    """The summary, why the run stopped in words, and the log's opening."""
    with open_notebook(study, options.listener.say) as notebook:
        ledger, reason, words = _ledger(study, notebook), "goal", "the goal is certified"
        given, settled, mistake = options.parts.coder, False, None
        backend = Backend() if given else choose(study, "coder", notebook.history)
        try:
            with (
                open_loop(study, notebook, ledger, options, unattended=True) as loop,
                nullcontext(given)
                if given
                else open_coder(
                    study, backend, loop.night.task, ledger, loop.night.listener
                ) as coder,
            ):
                vision = f", vision {loop.night.vision}" if loop.night.vision else ""
                options.listener.say(f"{notebook.branch}: coder {coder.name}{vision}")
                if options.trial:
                    ask_trial_questions(loop, backend, ledger, options)
                try:
                    _start(loop, coder.name, options)
                    if options.baseline_only:
                        reason, words = BASELINE, "its baseline is measured"
                    elif reached := loop.run(coder):
                        reason, words = reached.limit, options.worded(reached)
                finally:
                    records = notebook.history.records
                    settled = bool(records) and records[-1].task == loop.night.task_digest
        except LimitReached as limit:
            reason, words = limit.limit, options.worded(limit)
        except EnvironmentFailure as failure:
            reason, words = "environment", options.worded(failure)
        except OSError as error:
            reason, words = "environment", explain(error)
        except KeyboardInterrupt:
            reason, words = "interrupted", "interrupted; `nightloop run` carries on from here"
        except Exception as error:
            if not settled:  # nothing was begun, so whoever started it is still there
                raise
            bug = "" if isinstance(error, BadInput) else f"a bug ({type(error).__name__}): "
            reason, words, mistake = "error", f"{bug}{error}", error
        if reason in ("environment", "error") and notebook.copy.is_gone:
            reason, words, mistake = "environment", _WORKTREE_GONE, None
        run_summary = RunSummary(notebook.history, study.settings)
        summary = Summary(
            branch=notebook.branch,
            stop_reason=reason,
            certified=settled and run_summary.is_certified,
            experiments=run_summary.history.experiment_count,
            kept=len(run_summary.kept),
            attempts=run_summary.history.attempts
            + notebook.journal.since(run_summary.history).attempts,
            usd=round(ledger.spent, 6),
        )
        answer = (
            [] if reason == BASELINE else record_stop(study, notebook, reason, words, summary.usd)
        )
    if problem := notify(study, summary, answer):
        options.listener.say(problem)
    if mistake:
        raise mistake
    return summary, words, answer


def give_brief(
    study: Study, options: RunOptions, try_command: str, show: Callable[[Brief, Path], None]
) -> None:
    """A certificate that is due comes after the brief, since it can take many minutes."""
    with (
        open_notebook(study, options.listener.say) as notebook,
        open_loop(study, notebook, _ledger(study, notebook), options) as loop,
    ):
        _start(loop, outside.NAME, options)
        draft = outside.open_draft(notebook.state)
        if draft.is_behind(notebook.champion):
            options.listener.say(
                f"the champion has moved on; your untried edit is in {draft.folder}"
            )
            draft = outside.new_draft(notebook.state)
        show(outside.hand_out(loop.context, draft, try_command), draft.folder)
        if _certify_if_there_is_room(loop):
            options.listener.say("the goal is certified, so no edit is needed")


def try_edit(study: Study, options: RunOptions, summary: str, why: str) -> tuple[Record, bool]:
    """The experiment, and whether the goal is now certified."""
    with open_notebook(study, options.listener.say) as notebook:
        draft = outside.open_draft(notebook.state)
        proposal = outside.take_in(draft, notebook.champion, summary, why)
        with open_loop(study, notebook, _ledger(study, notebook), options) as loop:
            _start(loop, outside.NAME, options)
            if limit := loop.limit_reached():
                raise limit
            record = loop.experiment(proposal, outside.NAME)
            if record.verdict != "void":  # an edit that could not be measured can be tried again
                draft.reset(loop.context)
            return record, _certify_if_there_is_room(loop)


def _certify_if_there_is_room(loop: Loop) -> bool:
    try:
        return loop.certify_if_due()
    except LimitReached as limit:
        loop.night.listener.say(f"no certificate: {limit}")
        return False


def check(
    study: Study,
    options: RunOptions,
    attempts: int,
    champion: bool,
    interrupted: Callable[[Measurement], None] = lambda measurement: None,
) -> tuple[Measurement, str | None]:
    """The attempts, and the task's remark. It writes nothing to git or the state folder."""
    with open_checkout(study, champion, options.workers, options.listener) as (ready, files):
        options.listener.doing(
            "check" + (f" with vision {ready.vision}" if ready.vision else ""), attempts
        )
        fast = ready.task.fast_mode.is_trusted(History(), "")
        measurement = ready.measurement(files, fast)
        seeds = seed_stream(options.run_seed(), "check")
        runs = [PlannedAttempt(seed) for seed in islice(seeds, attempts)]
        try:
            measurement.measure(runs)
            if differ := measurement.cross_check(seeds, spare=0):
                options.listener.say(differ)
                options.listener.doing("check on the real clock", attempts)
                (measurement := ready.measurement(files)).measure(runs)
        except KeyboardInterrupt:
            interrupted(measurement)
            raise
        except EnvironmentFailure as failure:
            if not measurement.outcomes:
                raise
            options.listener.say(f"cut short: {failure}")
        return measurement, ready.task.remark(files, measurement.outcomes)


def mutate(
    study: Study, options: RunOptions, champion: bool
) -> tuple[Sequence[MutantResult], str | None]:
    """Or why there are no results. It writes nothing to git or the state folder."""
    if not study.settings.browser:
        raise study.error("command:", "`mutate` plants bugs in a game, so it needs `browser`")
    history = read_run(study).history if find_run(Repository(study)) else History()
    with open_checkout(study, champion, options.workers, options.listener) as (ready, files):
        digest = task_digest(study, ready.vision)
        measurement = ready.measurement(files, ready.task.fast_mode.is_trusted(history, digest))
        known = history.known_mutants(digest)
        fresh = islice(seed_stream(options.run_seed(), "mutate"), _SEEDS_TO_MUTATE)
        options.listener.doing("planting bugs, to see which the test catches")
        if run := measurement.mutant_run([*dict.fromkeys(r.seed for r in known if r.seed), *fresh]):
            return run.test([*known, *run.new(known)], trust=False), None
    outcomes = measurement.fill(Entry()).mutated
    why = next((o.breaches[0] if o.breaches else o.error for o in outcomes), "")
    return (), one_line(f"No bug was planted, as the test fails on the game as it is: {why}", 600)
