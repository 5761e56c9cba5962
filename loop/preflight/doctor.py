"""`nightloop doctor`: what would waste the night, found before it."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace

from loop.browser.chromium import BrowserMissing
from loop.browser.pool import WorkerLost
from loop.browser.site import may_probe
from loop.errors import BadInput, EnvironmentFailure, NightloopError
from loop.notebook.finding import branch_name
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.notebook.working_files import WorkingFiles
from loop.preflight import diagnoses
from loop.preflight.confine_check import check_confinement
from loop.preflight.diagnoses import Diagnosis, of_error
from loop.preflight.doctor_visit import SECONDS, DoctorVisit
from loop.preflight.model_checks import check_models
from loop.preflight.probe import keyless
from loop.records import Files, Outcome, Request
from loop.referee.history import History
from loop.run.wiring import open_checkout
from loop.study.program import PROGRAM, Study
from loop.system.listener import Listener
from loop.tasks.browser.probe.route import opening_moves
from loop.tasks.browser.task import BrowserTask
from loop.tasks.command.task import CommandTask


def examine(
    study: Study, champion: bool, seed: int, listener: Listener, trial: bool
) -> Iterator[Diagnosis]:
    yield (git := _git(study))
    history = History()
    if git.status == "ok":
        with suppress(BadInput):
            history = read_run(study).history
    yield (confined := check_confinement(study))
    if confined.status == "fail":
        return
    yield from check_models(study, history, listener, trial)
    if git.status != "ok":
        return
    with ExitStack() as stack:
        try:
            opened = open_checkout(keyless(study), champion, 1, listener)
            ready, files = stack.enter_context(opened)
        except NightloopError as error:
            yield of_error("study" if isinstance(error, BadInput) else "site", error)
            return
        yield Diagnosis("study", "ok", f"{len(files)} editable file(s)")
        if isinstance(ready.task, BrowserTask):
            for finding in _browser_study(ready.task, files, seed, listener):
                yield replace(finding, detail=ready.task.scrub(finding.detail))
        else:
            assert isinstance(ready.task, CommandTask)
            outcome = ready.task.attempt(Request(files, seed))
            yield _command(outcome, ready.task.hint([outcome]))
            yield _control(ready.task, files, outcome)


def _git(study: Study) -> Diagnosis:
    try:
        paths = WorkingFiles(Repository(study)).paths
    except NightloopError as error:
        return of_error("git", error)
    if PROGRAM not in paths:
        return Diagnosis("git", "fail", f"git ignores {PROGRAM}", "Stop ignoring it.", 2)
    return Diagnosis("git", "ok", f"the run's branch is {branch_name(study)}")


def _command(outcome: Outcome, hint: str | None) -> Diagnosis:
    if outcome.status == "pass":
        value = "" if outcome.value is None else f", and gave {outcome.value:g}"
        return Diagnosis("command", "ok", f"it took {outcome.seconds:g} s{value}")
    fix = hint or "Unless that is the failure to be mended, correct command.run."
    return Diagnosis("command", "warn", outcome.error, fix)


def _control(task: CommandTask, files: Files, outcome: Outcome) -> Diagnosis:
    try:
        found = task.sensitivity(files, [outcome])
    except NightloopError as error:
        return of_error("control", error)
    if found is None:
        return Diagnosis("control", "skip", "it is off, or there is no file to break yet")
    if found.kind != "measured":
        fix = "Check that the command's result depends on the editable files."
        return Diagnosis("control", "warn", found.words, fix)
    return Diagnosis("control", "ok", found.words)


def _browser_study(
    task: BrowserTask, files: Files, seed: int, listener: Listener
) -> Iterator[Diagnosis]:
    browser = task.setup.browser
    if flaw := task.illegible(files, on_frames=True):
        yield Diagnosis("ocr", "warn", flaw.what, f"{flaw.fix}.")
    listener.doing("visiting the game")
    try:
        job = DoctorVisit(task.setup, seed, opening_moves(files))
        facts = task.explore(job, 2 * SECONDS, lambda news: listener.doing(task.scrub(news)))
    except WorkerLost as lost:
        fix = "Open the site in a browser: a page that is stuck in a loop does this."
        yield Diagnosis("browser", "fail", f"the visit {lost}", fix, EnvironmentFailure.exit_status)
        return
    except NightloopError as error:
        yield of_error("browser" if isinstance(error, BrowserMissing | BadInput) else "site", error)
        return
    yield Diagnosis("browser", "ok", f"Chromium {facts.version}")
    yield Diagnosis("site", "ok", f"{browser.url} opens")
    titled = None
    if facts.game and not facts.game.judge_is_met:
        listener.doing("seeing whether the opening screens alone meet the judge")
        titled = task.scouting.opening_that_meets_the_judge(
            files, lambda news: listener.doing(task.scrub(news))
        )
    yield from diagnoses.of_visit(facts, browser, titled)
    if "{seed}" not in browser.url:
        fix = (
            "If the game can take a seed, put {seed} in browser.url: verdicts take fewer attempts."
        )
        yield Diagnosis(
            "seeds", "warn", "browser.url has no {seed}, so no failure can be replayed", fix
        )
        return
    if facts.game is None or not may_probe(browser):
        why = "it needs the canvas" if facts.game is None else "it plays, so it needs `probe: true`"
        yield Diagnosis("seeds", "skip", why)
        return
    listener.doing("running the test twice on one seed, and once on another")
    try:
        yield diagnoses.of_seeds(*(task.film(Request(files, n), 3) for n in (seed, seed, seed + 1)))
    except NightloopError as error:
        yield of_error("seeds", error)
