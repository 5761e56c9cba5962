"""One night for several studies: they take turns, the weakest first, from one budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from loop.errors import BadInput, EnvironmentFailure, LimitReached, NightloopError, SiteRefused
from loop.models import Ledger
from loop.notebook.finding import branch_name, find_run
from loop.notebook.reading import StoredRun
from loop.notebook.repository import Repository
from loop.notebook.state import StateFolder, state_folder
from loop.records import Summary
from loop.referee.catches import Catches
from loop.referee.history import History
from loop.referee.score import Score
from loop.run.start import BASELINE, RunOptions, run_night
from loop.run.stop import notify
from loop.run.summary import RunSummary
from loop.run.wiring import choose, task_digest
from loop.study.program import Study, refuse_shared_names

_SHARED = "experiments", "attempts", "hours", "usd"
_MOST_SHARES = 4  # thirty equal shares would each be too short for a certificate
_WORST_FIRST = "interrupted", "environment", "error"


@dataclass
class Member:
    """A study, and how its run stands."""

    study: Study
    reason: str = BASELINE  # why its last turn ended
    words: str = "it has had no turn"
    wants_more: bool = True  # it has met neither its goal nor a limit of its own

    def __post_init__(self) -> None:
        self.read()
        if self.is_certified:
            self.reason, self.words, self.wants_more = "goal", "the goal is certified", False

    def read(self) -> None:
        study, repository = self.study, Repository(self.study)
        state, found = StateFolder(state_folder(repository, study.name)), find_run(repository)
        self.run = StoredRun(repository, study, found.tip) if found else None
        self.history = history = self.run.history if self.run else History()
        self.used = dict.fromkeys(_SHARED, 0.0)
        if found or state.journal.is_before_the_baseline:  # else the state is a deleted run's
            since = state.journal.since(history)
            self.used = {
                "experiments": history.experiment_count,
                "attempts": history.attempts + since.attempts,
                "hours": (history.seconds + since.seconds) / 3600,
                "usd": max(history.usd, Ledger(state.ledger, None).spent),
            }
        vision = str(choose(study, "vision", history)) if study.settings.browser else ""
        is_same_task = bool(found) and history.baseline.task == task_digest(study, vision)
        self.is_measured = is_same_task and not history.altered

    @property
    def is_certified(self) -> bool:
        return self.is_measured and RunSummary(self.history, self.study.settings).is_certified

    @property
    def strength(self) -> tuple[float, float]:
        """Its pass rate, and then how near it is to the rest of its goal."""
        if not self.is_measured:
            return 0, 0
        history, settings = self.history, self.study.settings
        score = Score(history.honest(history.champion, history.champion_outcomes))
        if settings.catch_goal:
            return score.rate, (
                Catches(history.mutants(history.champion)).rate or 0
            ) / settings.catch_goal
        wanted = settings.goal.value if settings.goal else None
        if settings.command and wanted is not None and score.value is not None:
            size = max(abs(wanted), abs(score.value)) or 1
            return score.rate, 1 + settings.command.gain(score.value, wanted) / size
        return score.rate, 1

    @property
    def summary(self) -> Summary:
        return Summary(
            branch=branch_name(self.study),
            stop_reason=self.reason,
            certified=self.is_certified,
            experiments=self.history.experiment_count,
            kept=len(RunSummary(self.history, self.study.settings).kept),
            attempts=int(self.used["attempts"]),
            usd=round(self.used["usd"], 6),
        )


def run_several(studies: Sequence[Study], options: RunOptions) -> list[Member]:
    refuse_shared_names(studies)
    night = _Night([Member(study) for study in studies], options)
    try:
        night.run()
    except KeyboardInterrupt:
        night.end("interrupted", "interrupted; `nightloop run` carries on from here")
    except SiteRefused as refusal:  # the others may share its account
        night.end("environment", f"the night ended early: {refusal}")
    for command in dict.fromkeys(study.settings.notify for study in studies):
        told = [member for member in night.members if member.study.settings.notify == command]
        lines = [f"{member.study.name}: {member.words}." for member in told]
        if problem := notify(told[0].study, total(told), lines):
            options.listener.say(problem)
    return night.members


def total(members: Sequence[Member]) -> Summary:
    each = [member.summary for member in members]
    reasons = [summary.stop_reason for summary in each if summary.stop_reason != "goal"]
    return Summary(
        branch=", ".join(summary.branch for summary in each),
        stop_reason=next((r for r in (*_WORST_FIRST, *reasons) if r in reasons), "goal"),
        certified=all(summary.certified for summary in each),
        experiments=sum(summary.experiments for summary in each),
        kept=sum(summary.kept for summary in each),
        attempts=sum(summary.attempts for summary in each),
        usd=round(sum(summary.usd for summary in each), 6),
    )


class _Night:
    def __init__(self, members: list[Member], options: RunOptions) -> None:
        self.members, self._options = members, options
        self._budget = {name: max(_limit(m.study, name) for m in members) for name in _SHARED}

    def run(self) -> None:
        for member in self.members:
            if not member.is_measured:
                self._turn(member, shares=1, baseline_only=True)
        waiting, is_last = [member for member in self.members if member.wants_more], False
        while waiting:
            waiting.sort(key=lambda member: member.strength)
            for turn, member in enumerate(waiting):
                self._turn(member, 1 if is_last else min(_MOST_SHARES, len(waiting) - turn))
            # After a round that ends no run, the weakest may have all that is left.
            again = [m for m in waiting if m.wants_more and self._left(m.reason) > 0]
            waiting, is_last = [] if is_last else again, len(again) == len(waiting)

    def end(self, reason: str, words: str) -> None:
        for member in (member for member in self.members if member.wants_more):
            member.reason, member.words = reason, words

    def _left(self, name: str) -> float:
        return max(0, self._budget[name] - sum(member.used[name] for member in self.members))

    def _turn(self, member: Member, shares: int, baseline_only: bool = False) -> None:
        """With one of so many shares of what is left."""
        study, refusals = member.study, list[SiteRefused]()
        if spent := next((name for name in ("hours", "attempts") if not self._left(name)), None):
            member.reason, member.words = spent, self._shortage(spent, shares=1)
            return
        allowed = {}
        for name in (name for name in _SHARED if self._budget[name] < math.inf):
            most = member.used[name] + self._left(name) / shares
            most = math.ceil(most) if name in ("experiments", "attempts") else most
            if most < _limit(study, name):
                allowed[name] = most

        def worded(stop: NightloopError) -> str:
            refusals.extend([stop] if isinstance(stop, SiteRefused) else ())
            if isinstance(stop, LimitReached) and stop.limit in allowed:
                return self._shortage(stop.limit, shares)
            return str(stop)

        limits = study.settings.limits.model_copy(update=allowed)
        settings = study.settings.model_copy(update={"limits": limits, "notify": None})
        options = replace(self._options, baseline_only=baseline_only, worded=worded)
        options.listener.say(f"== {study.name}{': its baseline' * baseline_only} ==")
        try:
            summary, member.words, _ = run_night(replace(study, settings=settings), options)
            member.reason = summary.stop_reason
        except (BadInput, EnvironmentFailure) as error:  # the other studies go on
            member.reason = "error" if isinstance(error, BadInput) else "environment"
            member.words = str(error)
        member.wants_more = member.reason in (BASELINE, *allowed)
        member.read()
        options.listener.say(f"{study.name}: {member.words}")
        if member.reason == "interrupted":
            raise KeyboardInterrupt
        if refusals:
            raise refusals[0]

    def _shortage(self, name: str, shares: int) -> str:
        what = "its share of " * (shares > 1)
        return f"{what}limits.{name} ({self._budget[name]:g}), which the studies share, is used up"


def _limit(study: Study, name: str) -> float:
    limit = getattr(study.settings.limits, name)
    return math.inf if limit is None else float(limit)
