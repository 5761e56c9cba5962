"""Gets the next edit: the one that a stopped run left unmeasured, or a new one from the coder."""

import time
from dataclasses import dataclass, replace

from loop.coders import Coder, CoderContext
from loop.engine.budget import Allowance, Budget
from loop.engine.scheduler import Backoff
from loop.errors import LimitReached, Outage
from loop.notebook.journal import Pending
from loop.records import Files, Proposal, Record, digest
from loop.system.files import changes_between
from loop.system.listener import Listener
from loop.system.signals import alarm

_SUSPECT, _MOST_STOPS = 2, 10  # then the edit is taken for their cause


@dataclass(frozen=True)
class Proposals:
    context: CoderContext
    budget: Budget
    listener: Listener

    def next(self, coder: Coder, allowance: Allowance) -> tuple[Proposal, str]:
        """With the name of the coder that made it."""
        notebook = self.context.notebook
        history, number = notebook.history, len(notebook.history.records)
        place = history.experiment_count, digest(notebook.champion)
        if self.budget.unattended and (left := notebook.journal.pending(*place)):
            if left.stops + 1 >= _MOST_STOPS:
                problem = f"The run stopped each of the {_MOST_STOPS} times that it was measured."
                return replace(left.proposal, changes={}, problem=problem), left.coder
            notebook.journal.keep(left.model_copy(update={"stops": left.stops + 1}))
            self.listener.say(f"experiment {number}: taking up the edit that was left unmeasured")
            if left.stops + 1 >= _SUSPECT:
                file = notebook.journal.pending_file
                self.listener.say(f"if that edit is what stops the run, delete {file}")
            return left.proposal, left.coder
        self.listener.doing(f"experiment {number}: asking {coder.name}")
        if proposal := self._ask(coder, allowance):
            return proposal, coder.name
        raise LimitReached("plateau", f"{coder.name} has nothing left to try")

    def keep(self, record: Record, files: Files) -> None:
        """From the record and a vetted candidate, since those hold no secret."""
        notebook = self.context.notebook
        if self.budget.unattended:  # an outside edit stays in its folder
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

    def _ask(self, coder: Coder, allowance: Allowance) -> Proposal | None:
        backoff = Backoff(self.listener.say)
        while True:
            try:
                with (
                    self.budget.usage.coders_turn(),
                    alarm(allowance.until - time.monotonic(), lambda: self.budget.reached("hours")),
                ):
                    proposal = coder.propose(self.context)
            except Outage as outage:
                last = outage
                backoff.wait(outage, allowance)
            except LimitReached as limit:
                if backoff.is_on and limit.limit == "hours":
                    backoff.wait(last, allowance)  # which says that the outage took the time
                raise
            else:
                backoff.end()
                return proposal
