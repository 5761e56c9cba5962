"""Turns the explorer's findings into experiments."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.browser.pool import WorkerLost
from loop.coders import CoderContext
from loop.coders.explorer.checks import find_checks
from loop.coders.explorer.extending import round_of, with_check
from loop.coders.explorer.plan import (
    MOST_DOUBTS,
    MOST_PATIENCE,
    Discovery,
    Plan,
    RoundCheck,
    together,
)
from loop.coders.explorer.playthrough import SECONDS, ExplorerJob
from loop.coders.explorer.scripts import Script, described
from loop.coders.explorer.writing import write_plan
from loop.errors import Outage
from loop.records import Files, Outcome, Proposal, digest
from loop.referee.catches import Catches
from loop.referee.events import varied_seeds
from loop.referee.history import History
from loop.referee.score import by_cause
from loop.study.program import PROMPT
from loop.system.files import applied, write_whole
from loop.tasks.browser.ladder import CANVAS, JUDGE
from loop.tasks.browser.probe.route import opening_moves, test_name
from loop.tasks.browser.probe.screens import Move
from loop.tasks.browser.task import BrowserTask
from loop.tasks.browser.version import test_paths

_SEEDS_A_TURN = 4


class _Memory(BaseModel):
    """Kept between runs to save probing again. Without it, the explorer starts from the test."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    format: int = 1
    baseline: int
    plan: Plan = Plan()
    waiting: list[Discovery] = []
    replayed: list[int] = []
    checks: list[RoundCheck] | None = None  # yet to be proposed, once they have been looked for
    extensions: list[RoundCheck] | None = None  # the same, for a test that it did not write
    trying: RoundCheck | None = None


class Explorer:
    name = "explorer"

    def __init__(self, task: BrowserTask, tell: Callable[[str], None]) -> None:
        self._task, self._listener = task, tell

    def _tell(self, news: str) -> None:
        self._listener(f"explorer: {self._task.scrub(news)}")

    def propose(self, context: CoderContext) -> Proposal | None:
        if not context.study.may_edit(PROMPT):
            raise context.study.error("edit", f"the explorer writes {PROMPT}; add it to `edit`")
        notebook = context.notebook
        path, memory = notebook.state.folder / "explorer.json", None
        with suppress(FileNotFoundError, ValidationError):
            memory = _Memory.model_validate_json(path.read_bytes())
        if memory is None or memory.baseline != notebook.history.baseline.number:
            memory = _Memory(baseline=notebook.history.baseline.number)
        was_a_check = self._settle_check(memory, context)
        proposal = self._next(memory, context)
        if not proposal and not was_a_check and _was_hollow(memory.plan, notebook.history):
            memory.waiting = _doubt(memory.plan)
            proposal = self._next(memory, context)
        failures = _failures(notebook.history, of_the_latest=not was_a_check)
        misses = Catches(notebook.history.mutants(notebook.history.champion)).missed
        if not proposal and not memory.plan.endings:
            proposal = self._extend(memory, context) if misses else None
            proposal = proposal or (self._scout(context) if failures or misses else None)
        # Checks go into a test of its own, so another that passes and has no loop is learnt first.
        passes = notebook.history.champion_runs[:1] if misses and not memory.plan.endings else []
        unplayed = [f for f in (*failures, *passes) if f.seed not in memory.replayed]
        # That search stops where the judge is met, and would fill an opening with idle inputs.
        if not proposal and not self._task.setup.browser.opening_inputs:
            memory.waiting = self._surveys(memory, context, unplayed[:_SEEDS_A_TURN])
            proposal = self._next(memory, context)
        if not proposal and misses and memory.plan.endings:
            proposal = self._next_check(memory, context)
        if not proposal and failures and memory.plan.endings:
            memory.waiting = _be_patient(memory.plan)
            proposal = self._next(memory, context)
        write_whole(path, memory.model_dump_json().encode())
        return proposal

    def _next(self, memory: _Memory, context: CoderContext) -> Proposal | None:
        """The first waiting finding that has not been measured. It waits until it has been."""
        champion = context.notebook.champion
        while memory.waiting:
            finding = memory.waiting[0]
            memory.plan = finding.plan
            changes = self._written(finding.plan, champion)
            if _is_new(changes, context):
                return Proposal(finding.summary, finding.why, changes)
            memory.waiting.pop(0)
        return None

    def _written(self, plan: Plan, champion: Files) -> dict[str, bytes]:
        rounds = self._task.setup.browser.rounds
        return write_plan(plan, test_paths(champion)[0], test_name(champion), rounds)

    def _next_check(self, memory: _Memory, context: CoderContext) -> Proposal | None:
        champion = context.notebook.champion
        if memory.checks is None:
            files = applied(champion, self._written(memory.plan, champion))
            memory.checks = self._find_checks(files, memory.plan, context)
        made = {line for kept in memory.plan.checks for line in kept.after}
        memory.checks = [check for check in memory.checks if not made.issuperset(check.after)]
        if not memory.checks:
            return None
        memory.trying = check = memory.checks.pop(0)
        plan = replace(memory.plan, checks=(*memory.plan.checks, check))
        return Proposal(check.summary, check.why, self._written(plan, champion))

    def _find_checks(self, files: Files, plan: Plan, context: CoderContext) -> list[RoundCheck]:
        self._tell("watching healthy rounds, for what always holds in them")
        runs = context.notebook.history.champion_runs
        return find_checks(self._task, files, varied_seeds(runs), runs[-1].fast, plan)

    def _extend(self, memory: _Memory, context: CoderContext) -> Proposal | None:
        """A test that it did not write, and that loops over its rounds, gets one more check."""
        champion = context.notebook.champion
        path = test_paths(champion)[0]
        if not round_of(champion[path]):
            return None
        if memory.extensions is None:
            memory.extensions = self._find_checks(champion, Plan(), context)
        while memory.extensions:
            check = memory.extensions.pop(0)
            if _is_new(changes := {path: with_check(champion[path], check)}, context):
                return Proposal(check.summary, check.why, changes)
        return None

    def _scout(self, context: CoderContext) -> Proposal | None:
        """A title screen meets a judge of `changes`, so there the search is for a round instead."""
        browser, champion = self._task.setup.browser, context.notebook.champion
        if not (browser.opening_inputs or browser.judges_by_changes):
            return None
        if trouble := self._task.outage_reason():
            raise Outage(trouble)
        way, found = self._task.scouting.scout(opening_moves(champion), self._tell)
        if not (found.round or found.opening):
            return None
        route = tuple(line for move in way.route for line in move.code)
        what = "Play past the opening screens" if found.round else "Start the game"
        for by_sight, summary in (
            (True, what),
            (False, f"{what}, with a fixed wait for each screen"),
        ):
            script = Script(found, route, by_sight)
            changes = script.files(test_paths(champion)[0], test_name(champion), browser.rounds)
            if _is_new(changes, context):
                return Proposal(summary, self._task.scrub(described(found)), changes)
        return None

    def _settle_check(self, memory: _Memory, context: CoderContext) -> bool:
        """A check that was kept joins the plan. Unlike a finding, one that was not is dropped."""
        check, memory.trying, champion = memory.trying, None, context.notebook.champion
        if check:
            plan = replace(memory.plan, checks=(*memory.plan.checks, check))
            if applied(champion, self._written(plan, champion)) == champion:
                memory.plan = plan
        return check is not None

    def _surveys(
        self, memory: _Memory, context: CoderContext, failures: Sequence[Outcome]
    ) -> list[Discovery]:
        """One more seed costs far less than the experiment that would find what it shows."""
        findings: list[Discovery] = []
        for failure in failures:
            findings += self._survey(memory, context, failure)
            memory.replayed.append(failure.seed)
            memory.plan = findings[-1].plan if findings else memory.plan
            if not memory.plan.endings:
                break  # another seed would only repeat the search
        return together(findings)

    def _survey(self, memory: _Memory, context: CoderContext, failure: Outcome) -> list[Discovery]:
        champion = context.notebook.champion
        opening: tuple[Move, ...] | None = None
        if not failure.stage.startswith((CANVAS, JUDGE)) or memory.plan == Plan():
            opening = memory.plan.route or opening_moves(champion)
            opening = tuple(replace(move, summary="") for move in opening)
        if trouble := self._task.outage_reason():
            raise Outage(trouble)
        self._tell(f"replaying seed {failure.seed}")
        job = ExplorerJob(self._task.setup, failure.seed, memory.plan, opening, failure.fast)
        findings = []
        try:
            findings = self._task.explore(job, SECONDS + 120, self._tell)
        except WorkerLost as lost:
            if not lost.started:
                raise Outage(f"a browser worker {lost}") from None
            self._tell(f"its browser {lost}")
        if not findings and (trouble := self._task.outage_reason()):
            raise Outage(trouble)
        return findings


def _is_new(changes: Files, context: CoderContext) -> bool:
    history = context.notebook.history
    since = history.records[history.baseline.number :]
    measured = {record.version for record in since if record.verdict != "void"}
    return digest(applied(context.notebook.champion, changes)) not in measured


def _failures(history: History, of_the_latest: bool) -> list[Outcome]:
    """Of the latest version, which holds every finding, then of the champion; causes take turns."""
    latest = history.records[-1]
    ordered: list[Outcome] = []
    for outcomes in (latest.outcomes if of_the_latest else (), history.champion_runs):
        groups = by_cause(outcome for outcome in outcomes if outcome.status == "fail")
        ordered += [group[n] for n in range(_SEEDS_A_TURN) for group in groups if n < len(group)]
    return list({outcome.seed: outcome for outcome in ordered}.values())


def _was_hollow(plan: Plan, history: History) -> bool:
    return bool(plan.endings) and history.control(history.records[-1]).flaw == "cannot fail"


def _doubt(plan: Plan) -> list[Discovery]:
    why = "The last check also held when the game ignored its input."
    return [
        Discovery("Ask for a larger change of the picture", why, replace(plan, doubts=doubts))
        for doubts in range(plan.doubts + 1, MOST_DOUBTS + 1)
    ][:1]


def _be_patient(plan: Plan) -> list[Discovery]:
    if plan.patience >= MOST_PATIENCE:
        return []
    why = "The failing seeds showed nothing new when replayed, which points to timing."
    patient = replace(plan, patience=plan.patience + 1)
    return [Discovery("Pause before each input, and wait longer for each screen", why, patient)]
