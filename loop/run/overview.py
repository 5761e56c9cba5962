"""Several studies at a glance, for `run`, `log` and `report`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonpath
from pathlib import Path

from loop.notebook.finding import find_run
from loop.notebook.reading import StoredRun, read_run
from loop.notebook.repository import Repository
from loop.referee.catches import Catches
from loop.referee.score import Score
from loop.referee.wording import plain
from loop.run.opening import Opening
from loop.run.summary import RunSummary
from loop.study.program import Study
from loop.system.text import counted, one_line

COLUMNS = "study", "goal", "score", "planted bugs caught", "game bugs"
_REACHED, _NOT_REACHED, _NOT_RUN, _NONE_SET = "reached", "not reached", "not run yet", "none set"


@dataclass(frozen=True)
class OverviewRow:
    label: str  # the folder, from the one that holds them all
    run: StoredRun | None  # one night for many studies may not get to each
    is_certified: bool

    @cached_property
    def opening(self) -> Opening | None:
        return Opening.of(self.run) if self.run else None

    @property
    def goal(self) -> str:
        if not self.run:
            return _NOT_RUN
        if self.is_certified:
            return _REACHED
        return _NOT_REACHED if self.run.settings.goal else _NONE_SET

    @property
    def bugs(self) -> int:
        return len(self.opening.bugs) if self.opening else 0

    @property
    def cells(self) -> list[str]:
        if not self.run:
            return [self.label, self.goal, "", "", ""]
        history = self.run.history
        score, catches = (
            Score(history.champion_outcomes),
            Catches(history.mutants(history.champion)),
        )
        return [
            self.label,
            self.goal,
            one_line(plain(str(score))),
            catches.share,
            str(self.bugs),
        ]


def read_overview(studies: Sequence[Study], warn: Callable[[str], object]) -> list[OverviewRow]:
    nights = []
    for study in studies:
        run = read_run(study, warn) if find_run(Repository(study)) else None
        nights.append(
            (study, run, bool(run and RunSummary(run.history, run.settings).is_certified))
        )
    return overview_of(nights)


def overview_of(nights: Sequence[tuple[Study, StoredRun | None, bool]]) -> list[OverviewRow]:
    """Each study comes with whether it is certified. Those that need someone are put first."""
    top = Path(commonpath([study.folder.parent for study, _, _ in nights]))
    rows = [
        OverviewRow(one_line(study.folder.relative_to(top).as_posix()), run, is_certified)
        for study, run, is_certified in nights
    ]
    order = _NOT_REACHED, _NOT_RUN, _NONE_SET, _REACHED
    return sorted(rows, key=lambda row: (not row.bugs, order.index(row.goal)))


def headline(rows: Sequence[OverviewRow]) -> str:
    reached, bugs = sum(row.goal == _REACHED for row in rows), sum(row.bugs for row in rows)
    found = f" They found {counted(bugs, 'game bug')}." if bugs else ""
    return f"Goal reached in {reached} of {len(rows)} studies.{found}"
