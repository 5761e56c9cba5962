"""What every step of a night shares: the study, its task, its notebook and its budget."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from loop.engine.budget import Budget
from loop.engine.measurement import Measurement
from loop.engine.scheduler import Scheduler
from loop.notebook.notebook import Notebook
from loop.records import Proposal, Record, digest
from loop.referee.history import History
from loop.referee.score import seed_stream
from loop.study.program import Study
from loop.system.listener import Listener
from loop.system.signals import uninterrupted
from loop.system.text import clip, one_line
from loop.tasks import Task


@dataclass
class Night:
    study: Study
    notebook: Notebook
    task: Task
    scheduler: Scheduler
    budget: Budget
    seed: int
    vision: str = ""  # its name, which each record holds
    task_digest: str = ""

    @property
    def history(self) -> History:
        return self.notebook.history

    @property
    def listener(self) -> Listener:
        return self.scheduler.listener

    @property
    def runs_fast(self) -> bool:
        return self.task.fast_mode.is_trusted(self.history, self.task_digest)

    def seeds(self, purpose: str) -> Iterator[int]:
        """For the next record. A resumed run draws the same ones."""
        return seed_stream(self.seed, f"{purpose} {len(self.history.records)}")

    def new_record(self, proposal: Proposal, coder: str) -> Record:
        scrub = self.study.privacy.scrub
        return Record(
            number=len(self.history.records),
            verdict="void",
            summary=one_line(scrub(proposal.summary)) or "An edit with no summary",
            why=clip(scrub(proposal.why).strip(), 2000),
            coder=scrub(coder),
            vision=self.vision,
            task=self.task_digest,
        )

    def commit(self, record: Record, measurement: Measurement, patch: str = "") -> Record:
        record, scrub = measurement.fill(record), self.study.privacy.scrub
        record = replace(
            record,
            reason=scrub(record.reason),
            remark=scrub(self.task.remark(measurement.files, record.outcomes) or ""),
            version=digest(measurement.files),
        )
        with uninterrupted(), self.budget.usage.charging(record) as record:
            self.notebook.add(record, measurement.files, patch)
        self.listener.recorded(record)
        return record
