"""What a run is doing now: written by the run, and read by `nightloop status`."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from loop.models import Ledger
from loop.notebook.finding import find_run
from loop.notebook.reading import read_run
from loop.notebook.repository import Repository
from loop.notebook.state import StateFolder, state_folder
from loop.records import Certificate, Outcome, Record
from loop.referee.history import History
from loop.run.summary import RunSummary
from loop.study.program import Study
from loop.system.listener import Listener
from loop.system.text import one_line

_PAUSE = 0.1  # seconds


class Activity(BaseModel):
    format: int = 1
    doing: str = "starting"
    began: float = 0  # by time.time
    wanted: int = 0  # attempts, where that is known
    attempts: Counter[str] = Counter()  # by status, or "champion", "control" or "mutant"
    news: str = ""  # the last thing said, such as an outage


def _file(state: StateFolder) -> Path:
    return state.folder / "activity.json"


class StatusWriter(Listener):
    """Passes everything on to another listener."""

    def __init__(self, listener: Listener, state: StateFolder) -> None:
        self._listener, self._file, self._lock = listener, _file(state), threading.Lock()
        self._now, self._idle = Activity(began=time.time()), threading.Lock()
        self._file.unlink(missing_ok=True)
        self._write()

    def say(self, text: str) -> None:
        self._now.news = one_line(text, 300)
        self._write()
        self._listener.say(text)

    def doing(self, what: str, attempts: int = 0) -> None:
        self._now = Activity(doing=one_line(what), began=time.time(), wanted=attempts)
        self._write()
        self._listener.doing(what, attempts)

    def attempted(self, outcome: Outcome, rival: bool) -> None:
        kind = "control" if outcome.dead_from else "champion" if rival else outcome.status
        self._now.attempts = self._now.attempts + Counter(["mutant" if outcome.mutant else kind])
        self._write()
        self._listener.attempted(outcome, rival)

    def recorded(self, entry: Record | Certificate) -> None:
        self._listener.recorded(entry)

    def _write(self) -> None:
        """Soon: a quick experiment would spend much of its time on telling of itself."""
        if self._idle.acquire(blocking=False):
            timer = threading.Timer(_PAUSE, self._write_now)
            timer.daemon = True
            timer.start()

    def _write_now(self) -> None:
        self._idle.release()
        # A full disk is reported by the next write that matters.
        with self._lock, suppress(OSError):
            partial = self._file.with_suffix(".partial")  # no folder is made: the run may be over
            partial.write_text(self._now.model_dump_json())
            partial.replace(self._file)


@dataclass(frozen=True)
class Status:
    summary: RunSummary
    pid: int | None  # None when nothing is running
    activity: Activity | None
    attempts: int  # these three count what is under way too
    seconds: float
    usd: float


def read_status(study: Study, warn: Callable[[str], object]) -> Status:
    repository = Repository(study)
    state = StateFolder(state_folder(repository, study.name))
    pid, summary, activity = state.running_as(), RunSummary(History(), study.settings), None
    if not pid or find_run(repository):
        run = read_run(study, warn)
        summary = RunSummary(run.history, run.settings)
    with suppress(FileNotFoundError, ValidationError):
        activity = Activity.model_validate_json(_file(state).read_bytes()) if pid else None
    history = summary.history
    since, recorded = state.journal.since(history), history.stop or history
    return Status(
        summary,
        pid,
        activity,
        max(recorded.attempts, history.attempts + since.attempts),
        max(recorded.seconds, history.seconds + since.seconds),
        max(recorded.usd, Ledger(state.ledger, None).spent),
    )
