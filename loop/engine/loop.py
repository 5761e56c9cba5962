"""Propose, measure, decide, record."""

from loop.coders import Coder, CoderContext
from loop.engine.baseline import measure_baseline, stale_at_start
from loop.engine.budget import OutOfRoom
from loop.engine.candidate import make_candidate
from loop.engine.certifier import Certifier
from loop.engine.experiment import Experiment
from loop.engine.night import Night
from loop.engine.proposals import Proposals
from loop.errors import EnvironmentFailure, LimitReached
from loop.records import Proposal, Record
from loop.referee import Referee


class Loop:
    def __init__(self, night: Night, referee: Referee, context: CoderContext) -> None:
        self.night, self.referee, self.context = night, referee, context
        self.certifier = Certifier(night)
        self.proposals = Proposals(night, context, self.certifier.reserve)

    def run(self, coder: Coder) -> LimitReached | None:
        """The limit that ended the night, or None when the goal is certified."""
        self.ensure_baseline(coder.name)
        while not self.certify_if_due():
            if limit := self.limit_reached():
                return limit
            try:
                self.experiment(*self.proposals.next(coder))
            except LimitReached as reached_midway:
                return None if self.certifier.last_try() else reached_midway
        return None

    def ensure_baseline(self, coder: str) -> None:
        if stale := stale_at_start(self.night):
            measure_baseline(self.night, stale, coder)

    def certify_if_due(self) -> bool:
        """True when the goal is certified. With no room to search on, the last try is due."""
        if self.certifier.certify_if_due():
            return True
        reached = self.limit_reached()
        return reached is not None and reached.limit != "disk" and self.certifier.last_try()

    def limit_reached(self) -> LimitReached | None:
        reserve = self.certifier.reserve()
        return self.night.budget.limit_reached(self.referee.least_attempts, reserve)

    def experiment(self, proposal: Proposal, coder: str) -> Record:
        night = self.night
        candidate = make_candidate(proposal, night.study, night.notebook, night.task)

        def begin() -> Experiment:
            allowance = night.budget.allowance(self.certifier.reserve())
            record = night.new_record(proposal, coder)
            return Experiment(night, self.referee, record, candidate, allowance)

        experiment = begin()
        if candidate.problem:
            return experiment.commit()
        self.proposals.measuring(experiment.record, candidate)
        try:
            stale = experiment.compare()
            while stale:
                measure_baseline(night, stale, coder)
                experiment = begin()
                stale = experiment.compare(review_champion=False)
        except (EnvironmentFailure, LimitReached) as error:
            record = experiment.commit(cut_short_by=error)
            self.proposals.cut_short(record, candidate, error)
            if isinstance(error, OutOfRoom):
                return record
            raise
        return experiment.commit()
