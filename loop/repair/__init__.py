"""`nightloop repair`: says why a certified test fails, and mends it only if the game is sound.

All is tried in a draft of the notebook, which is taken up only with a new certificate.
"""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from loop.engine.loop import Loop
from loop.errors import BadInput, EnvironmentFailure, LimitReached
from loop.models import Ledger
from loop.notebook.finding import branch_name, find_run
from loop.notebook.notebook import Notebook, open_notebook
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.promote import update_exports
from loop.records import Certificate
from loop.referee.catches import Catches
from loop.referee.certificate import GoalTarget
from loop.referee.history import History
from loop.referee.score import Score
from loop.repair.bug_report import expected_and_got, write_bug_report
from loop.repair.certified import Certified
from loop.repair.films import healthy_films
from loop.repair.search import BugShown, RepairSearch
from loop.run.start import RunOptions, ask_trial_questions, open_loop
from loop.run.wiring import choose, open_coder
from loop.study.program import Study
from loop.system.text import counted, one_line
from loop.tasks.browser.task import BrowserTask

_JUDGING = "judge", "rounds", "errors", "ignore_errors", "meters", "invariants"


@dataclass(frozen=True)
class Repair:
    diagnosis: Literal["healthy", "outage", "changed", "broken"]
    evidence: list[str]
    repaired: bool = False
    branch: str | None = None
    report: str | None = None  # the bug report's file


def repair(study: Study, options: RunOptions, reports: Path | None = None) -> Repair:
    """`reports` is the folder for a bug report. By default it is in the run's state folder."""
    if not study.settings.browser:
        raise study.error(
            "command:",
            "`repair` mends the test of a game, so it needs `browser`. "
            "`nightloop check --champion` says whether a metric's champion still holds",
        )
    if not find_run(Repository(study)):
        raise BadInput(
            f"there is no branch {branch_name(study)} here, which holds the certified test. For "
            "CI, push that branch. For a run with another name, give --name"
        )
    run = read_run(study)
    target, certificate = _certified_goal(study, run.history)
    was, now = run.settings.browser, study.settings.browser
    edited = [name for name in _JUDGING if getattr(was, name, None) != getattr(now, name)]
    notes = [f"You changed `{n}` since the certificate. Yours was used." for n in edited]
    with open_notebook(study, options.listener.say) as notebook:
        ledger = Ledger(notebook.state.ledger, None)
        ledger.carry(notebook.history.usd)
        afresh = _with_limits_afresh(study, notebook.history, ledger.spent)
        ledger.limit_usd = afresh.settings.limits.usd
        try:
            with notebook.draft() as draft, open_loop(afresh, draft, ledger, options) as loop:
                task = loop.night.task
                assert isinstance(task, BrowserTask)
                films = healthy_films(study, notebook, certificate)
                certified = Certified(notebook.champion, certificate, films, task.read)
                search = RepairSearch(loop, certified, target, task.setup.site)
                ending = _search(search, loop, ledger, options)
                tried, refusals = _tried(draft.history, notebook.history)
                if search.is_repaired:
                    notebook.adopt(draft)
        except EnvironmentFailure as outage:
            return Repair("outage", [one_line(study.privacy.scrub(str(outage)), 1000)])
    if not search.failures:
        passes = f"The champion passed {Score(search.outcomes)} attempts, so nothing was changed."
        return Repair("healthy", [passes, *notes])
    if search.is_repaired:
        return _changed(study, notebook, certificate, options, notes)
    failure = search.furthest_failure
    folder = reports or notebook.state.folder / "bug-report"
    report = write_bug_report(folder, study, certified, failure, [*tried, *refusals, *ending])
    expected, got = expected_and_got(failure)
    found = (
        [failure.proof]
        if failure.proof
        else [f"Expected: {expected}", f"Got: {got}", *refusals, *ending]
    )
    also = (
        [f"To get that far, the test allowed for a change: {failure.edit}"] if failure.edit else []
    )
    evidence = [*found, *also, f"Seed: {failure.outcome.seed}", *notes]
    scrubbed = [one_line(study.privacy.scrub(line), 1000) for line in evidence]
    return Repair("broken", scrubbed, report=str(report))


def _certified_goal(study: Study, history: History) -> tuple[GoalTarget, Certificate]:
    granted = [certificate for certificate in history.champion_certificates if certificate.granted]
    if not (granted and (target := GoalTarget.of(study.settings))):
        raise BadInput(
            "the champion has no certificate for a `goal`, so there is nothing to hold a repair "
            "to. `nightloop run` gets one, while the game is healthy"
        )
    return target, replace(granted[-1], mutants=history.mutants(history.champion))


def _with_limits_afresh(study: Study, history: History, usd: float) -> Study:
    """The engine counts a whole run, so each limit is raised by what the run has used."""
    used = {
        "experiments": history.experiment_count,
        "attempts": history.attempts,
        "hours": history.seconds / 3600,
        "usd": usd,
    }
    limits = study.settings.limits.model_dump()
    return study.overridden(**{n: limits[n] + used[n] for n in used if limits[n] is not None})


def _search(search: RepairSearch, loop: Loop, ledger: Ledger, options: RunOptions) -> list[str]:
    """Why it ended with no repair, unless the champion is healthy or a bug was shown."""
    try:
        if search.is_healthy():
            return []
        search.record_baseline()
        search.mend(search.failures[0])
        ending = [] if search.is_repaired else [_ask_the_coder(search, loop, ledger, options)]
    except BugShown:
        return []
    except LimitReached as limit:
        is_a_limit = str(limit).startswith("limits.")  # its number there is the raised one
        words = f"limits.{limit.limit} is reached" if is_a_limit else str(limit)
        if not search.failures:
            raise LimitReached(limit.limit, f"{words}, before the champion was judged") from None
        ending = [f"The search for a repair stopped: {words}."]
    blind = (
        "No picture of the healthy game is kept here, so no change of the canvas can be followed."
    )
    return ending + ([] if search.certified.films else [blind])


def _ask_the_coder(search: RepairSearch, loop: Loop, ledger: Ledger, options: RunOptions) -> str:
    night, unmended = loop.night, "No moved control, reworded phrase or new notice explains it."
    with ExitStack() as stack:
        try:
            backend = choose(night.study, "coder", night.history)
            if backend.provider == "explorer":  # which writes a test anew
                return unmended
            opened = open_coder(night.study, backend, night.task, ledger, night.listener)
            coder = stack.enter_context(opened)
        except (BadInput, EnvironmentFailure) as error:
            if night.study.settings.coder.provider != "auto":
                raise
            return f"{unmended} The night's coder was not asked: {error}"
        if options.trial:
            ask_trial_questions(loop, backend, ledger, options)
        return f"{unmended} The coder found no repair either. {search.ask(coder)}".strip()


def _tried(draft: History, before: History) -> tuple[list[str], list[str]]:
    """The edits, and the certificates of those that were kept."""
    edits = draft.records[len(before.records) + 1 :]
    certificates = draft.certificates[len(before.certificates) :]
    return [f"{edit.summary}. {edit.reason}" for edit in edits], [
        f"An edit passed at first, and did not hold up: {c.reason}" for c in certificates
    ]


def _changed(
    study: Study, notebook: Notebook, old: Certificate, options: RunOptions, notes: list[str]
) -> Repair:
    history, caught = notebook.history, len(Catches(old.mutants).caught)
    champion = history.champion
    evidence = [
        # A summary is cut short, and the mender's `why` has all of it.
        champion.summary if champion.coder else champion.why,
        f"It keeps every check, and catches the same {counted(caught, 'planted bug')}."
        if caught
        else "It keeps every check. No bugs were planted, since the study has no `catch_rate`.",
        f"Certificate: {history.certificates[-1].reason}",
        *notes,
    ]
    branch = f"nightloop-repair/{study.name}-{champion.number}"
    try:
        # With the local reader, the certificate has just measured what the export does.
        certify = champion.vision != "local"
        listener, workers, seed = options.listener, options.workers, options.seed
        done = update_exports(study, branch, listener, workers, seed, certify)
    except (BadInput, EnvironmentFailure) as error:
        why = str(error)
    else:
        if done and done.commit:
            return Repair("changed", evidence, True, branch)
        why = " ".join(done.notes) if done else "there is none. `nightloop promote` makes one"
    return Repair("changed", [*evidence, f"No export was updated: {why}"], True, notebook.branch)
