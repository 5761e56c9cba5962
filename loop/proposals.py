"""Gets the next edit: the one that a stopped run left unmeasured, or a new one from the coder."""

import time
from dataclasses import dataclass, replace

from loop.allowance import Allowance
from loop.bench import Listener
from loop.budget import Budget
from loop.coders import Coder, Situation
from loop.errors import LimitReached, Outage
from loop.files import changes_between
from loop.notebook.journal import Pending
from loop.outages import Vigil
from loop.records import Files, Proposal, Record, digest
from loop.signals import alarm

_SUSPECT, _MOST_STOPS = 2, 10  # then the edit is taken for their cause


@dataclass(frozen=True)
class Proposals:
    situation: Situation
    budget: Budget
    listener: Listener

    def next(self, coder: Coder, allowance: Allowance) -> tuple[Proposal, str]:
        """With the name of the coder that made it."""
        notebook = self.situation.notebook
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
        notebook = self.situation.notebook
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
        vigil = Vigil(self.listener.say)
        while True:
            try:
                with (
                    self.budget.meter.coders_turn(),
                    alarm(allowance.until - time.monotonic(), lambda: self.budget.reached("hours")),
                ):
                    proposal = coder.propose(self.situation)
            except Outage as outage:
                last = outage
                vigil.wait(outage, allowance)
            except LimitReached as limit:
                if vigil.is_on and limit.limit == "hours":
                    vigil.wait(last, allowance)  # which says that the outage took the time
                raise
            else:
                vigil.end()
                return proposal
