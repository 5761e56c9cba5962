"""Gets the next edit: the one that a stopped run left unmeasured, or a new one from the coder."""

import time
from collections.abc import Callable
from dataclasses import replace

from loop.coders import Coder, CoderContext
from loop.engine.budget import Reserve
from loop.engine.candidate import Candidate
from loop.engine.night import Night
from loop.engine.prefetch import ProposalPrefetcher
from loop.engine.scheduler import Backoff
from loop.errors import LimitReached, Outage, SiteRefused
from loop.notebook.journal import Pending
from loop.records import Files, Proposal, Record, digest
from loop.system.files import changes_between
from loop.system.signals import alarm

_SUSPECT, _MOST_STOPS = 2, 10  # then the edit is taken for their cause


class Proposals:
    def __init__(self, night: Night, context: CoderContext, held: Callable[[], Reserve]) -> None:
        """`held` is what must be left for the certificate."""
        self._night, self._context, self._held = night, context, held
        self._prefetcher = ProposalPrefetcher(night, context, held)
        self._coder: Coder | None = None

    def next(self, coder: Coder) -> tuple[Proposal, str]:
        """With the name of the coder that made it."""
        self._coder = coder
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
