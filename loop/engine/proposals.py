"""Gets the next edit: one that a stopped run left unmeasured, one asked for early, or a new one."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from loop.coders import Coder, CoderContext
from loop.coders.model import ModelCoder
from loop.engine.budget import OutOfRoom, Reserve
from loop.engine.candidate import NO_CHANGE, Candidate, make_candidate
from loop.engine.measurement import Measurement
from loop.engine.night import Night
from loop.engine.scheduler import Backoff
from loop.engine.stalls import stop_if_stalled
from loop.errors import LimitReached, Outage, SiteRefused
from loop.notebook.journal import Pending
from loop.records import Files, Outcome, Proposal, Record, digest
from loop.system.files import changes_between
from loop.system.signals import alarm

_LOSSES = 3  # in a row. A keep wastes the answer, and is then unlikely
_SLOW = 5  # seconds that a turn must take to be worth overlapping
_PATIENCE = 3  # times the last turn, that the answer is waited for
_SPARE_USD = 3  # so that vision never waits for the money that the question holds


class ProposalPrefetcher:
    def __init__(self, night: Night, context: CoderContext, held: Callable[[], Reserve]) -> None:
        self._night, self._context, self._held = night, context, held
        self._seconds = 0.0
        self._asked: tuple[int, Future[Proposal]] | None = None  # with the champion that it edits

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Around a turn that was not taken ahead."""
        began = time.monotonic()
        yield
        self._seconds = time.monotonic() - began

    def ask(self, coder: Coder | None, patch: str) -> None:
        """`patch` is about to be measured."""
        if not (isinstance(coder, ModelCoder) and self._pays()):
            return
        if not (self._night.runs_fast or coder.is_elsewhere):
            return  # a coder that works on this machine would slow whatever is being timed
        question, future = coder.question(self._context, patch), Future[Proposal]()

        def ask() -> None:
            try:
                proposal, usd = question()
            except Exception as error:
                future.set_exception(error)
            else:
                self._night.budget.usage.coder_spent(usd)
                future.set_result(proposal)

        self._asked = self._night.history.champion.number, future
        threading.Thread(target=ask, daemon=True).start()

    def take(self) -> Proposal | None:
        """None when the champion has changed, or the question failed and must be asked again."""
        asked, self._asked = self._asked, None
        if not asked or asked[0] != self._night.history.champion.number:
            return None
        seconds = min(
            _PATIENCE * self._seconds, self._night.budget.seconds_left - self._held().seconds
        )
        done = wait([asked[1]], max(0, seconds)).done
        return next((future.result() for future in done if not future.exception()), None)

    def _pays(self) -> bool:
        budget, history = self._night.budget, self._night.history
        limits = budget.limits
        return (
            self._seconds >= _SLOW
            and _LOSSES <= history.plateau < (limits.plateau or math.inf) - 1
            and history.experiment_count + 1 < (limits.experiments or math.inf)
            and budget.usd_left - self._held().usd >= _SPARE_USD
        )


_SUSPECT, _MOST_STOPS = 2, 10  # then the edit is taken for their cause


class Proposals:
    def __init__(self, night: Night, context: CoderContext, held: Callable[[], Reserve]) -> None:
        """`held` is what must be left for the certificate."""
        context = replace(context, peek=self._peek) if night.task.has_peeks else context
        self._night, self._context, self._held = night, context, held
        self._prefetcher = ProposalPrefetcher(night, context, held)
        self._coder: Coder | None = None
        self._first = len(night.history.records)

    def next(self, coder: Coder) -> tuple[Proposal, str]:
        """With the name of the coder that made it."""
        self._coder, command = coder, self._night.study.settings.command
        stop_if_stalled(self._night.history, self._first, command.metric if command else None)
        if proposal := self._prefetcher.take():
            return proposal, coder.name
        with self._prefetcher.timing():
            return self._left_over() or (self._ask(coder), coder.name)

    def measuring(self, record: Record, candidate: Candidate) -> None:
        """A kill would not lose this edit, and the coder may be asked for the next meanwhile."""
        self._save(record, candidate.files)
        self._prefetcher.ask(self._coder, candidate.patch)

    def cut_short(self, record: Record, candidate: Candidate, error: Exception) -> None:
        is_final = isinstance(error, SiteRefused) or getattr(error, "limit", "") == "attempts"
        if record.verdict == "void" and not is_final:
            self._save(record, candidate.files)  # it is still owed a verdict

    def _peek(self, proposal: Proposal) -> Outcome | str:
        night = self._night
        edit = make_candidate(proposal, night.study, night.notebook, night.task)
        if edit.problem and edit.problem != NO_CHANGE:
            return edit.problem
        night.listener.doing(f"experiment {len(night.history.records)}: a peek at the edit")
        room = night.budget.allowance(self._held())
        seed = next(islice(night.seeds("peek"), night.budget.usage.attempts, None))
        try:
            measurement = Measurement(
                night.task, night.scheduler, edit.files, room, fast=night.runs_fast
            )
            return measurement.peek(seed)
        except OutOfRoom as limit:
            return str(limit)

    def _left_over(self) -> tuple[Proposal, str] | None:
        notebook = self._context.notebook
        history, number = notebook.history, len(notebook.history.records)
        place = history.experiment_count, digest(notebook.champion)
        if self._night.budget.unattended and (left := notebook.journal.pending(*place)):
            if left.stops + 1 >= _MOST_STOPS:
                problem = f"The run stopped each of the {_MOST_STOPS} times that it was measured."
                return replace(left.proposal, changes={}, problem=problem), left.coder
            notebook.journal.keep(left.model_copy(update={"stops": left.stops + 1}))
            self._night.listener.say(
                f"experiment {number}: taking up the edit that was left unmeasured"
            )
            if left.stops + 1 >= _SUSPECT:
                file = notebook.journal.pending_file
                self._night.listener.say(f"if that edit is what stops the run, delete {file}")
            return left.proposal, left.coder
        return None

    def _save(self, record: Record, files: Files) -> None:
        """From the record and a validated candidate, since those hold no secret."""
        notebook = self._context.notebook
        if self._night.budget.unattended:  # an outside edit stays in its folder
            changes = changes_between(notebook.champion, files)
            after, champion = notebook.history.experiment_count, digest(notebook.champion)
            # After a void, the notebook is one experiment further on.
            same = (notebook.journal.pending(place, champion) for place in (after, after - 1))
            pending = Pending(
                after=after,
                champion=champion,
                stops=next((p.stops for p in same if p and p.proposal.changes == changes), 0),
                coder=record.coder,
                proposal=Proposal(record.summary, record.why, changes),
            )
            notebook.journal.keep(pending)

    def _ask(self, coder: Coder) -> Proposal:
        allowance = self._night.budget.allowance(self._held())
        self._night.listener.doing(
            f"experiment {len(self._night.history.records)}: asking {coder.name}"
        )
        backoff = Backoff(self._night.listener.say)
        while True:
            try:
                with (
                    self._night.budget.usage.coders_turn(),
                    alarm(
                        allowance.until - time.monotonic(),
                        lambda: self._night.budget.reached("hours"),
                    ),
                ):
                    proposal = coder.propose(self._context)
            except Outage as outage:
                last = outage
                backoff.wait(outage, allowance)
            except LimitReached as limit:
                if backoff.is_on and limit.limit == "hours":
                    backoff.wait(last, allowance)  # which says that the outage took the time
                raise
            else:
                backoff.end()
                if proposal is None:
                    raise LimitReached("plateau", f"{coder.name} has nothing left to try")
                return proposal
