"""What is under way and in no commit yet, so that a kill loses none of it."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from loop.records import Outcome, Proposal, Wait
from loop.referee.history import History
from loop.system.files import write_whole

FORMAT = 1


class _Line(BaseModel):
    format: int
    after: int  # so many entries were in the notebook
    attempts: int = 0  # begun since the last of them
    seconds: float = 0
    outcome: Outcome | None = None  # of a certificate
    wait: Wait | None = None


@dataclass(frozen=True)
class Since:
    """What has been used since the notebook's last entry."""

    attempts: int = 0
    seconds: float = 0
    outcomes: tuple[Outcome, ...] = ()  # of a certificate
    waits: tuple[Wait, ...] = ()


class Pending(BaseModel):
    """A proposal that has been paid for, and has no verdict yet."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    format: int = FORMAT
    after: int  # experiments
    champion: str  # a digest of the files that it edits
    coder: str
    proposal: Proposal
    stops: int = 0  # runs that ended while they measured it


class Journal:
    """Each note names the place in the notebook that it follows, so a commit outdates it."""

    def __init__(self, folder: Path) -> None:
        self._lines, self.pending_file = folder / "journal.jsonl", folder / "proposal.json"
        self._lock, self._after = threading.Lock(), -1

    @property
    def is_before_the_baseline(self) -> bool:
        return any(line.after == 0 for line in self._read())

    def open(self, history: History) -> Since:
        lines = self._following(history)
        with self._lock:
            self._after = len(history.entries)
            # Written again, since a kill can leave the last line without its end.
            write_whole(self._lines, b"".join(map(_dump, lines)))
        return self.since(history)

    def since(self, history: History) -> Since:
        lines = self._following(history)
        return Since(
            max((line.attempts for line in lines), default=0),
            max((line.seconds for line in lines), default=0),
            tuple(line.outcome for line in lines if line.outcome),
            summed(line.wait for line in lines if line.wait),
        )

    def note(
        self, attempts: int, seconds: float, outcome: Outcome | None, wait: Wait | None
    ) -> None:
        with self._lock, self._lines.open("ab") as file:
            line = _Line(
                format=FORMAT,
                after=self._after,
                attempts=attempts,
                seconds=seconds,
                outcome=outcome,
                wait=wait,
            )
            file.write(_dump(line))

    def turn(self) -> None:
        """An entry has been committed."""
        with self._lock:
            self._after += 1
            self._lines.unlink(missing_ok=True)

    def forget(self) -> None:
        """Nothing that is under way may be taken up again."""
        with self._lock:
            self._lines.unlink(missing_ok=True)
            self.pending_file.unlink(missing_ok=True)

    def keep(self, pending: Pending) -> None:
        write_whole(self.pending_file, pending.model_dump_json().encode())

    def pending(self, after: int, champion: str) -> Pending | None:
        with suppress(FileNotFoundError, ValidationError):
            kept = Pending.model_validate_json(self.pending_file.read_bytes())
            if (kept.after, kept.champion) == (after, champion):
                return kept
        return None

    def _following(self, history: History) -> list[_Line]:
        after = len(history.entries)
        return [line for line in self._read() if line.after == after]

    def _read(self) -> list[_Line]:
        lines = []
        with suppress(FileNotFoundError):
            for text in self._lines.read_bytes().splitlines():
                with suppress(ValidationError):
                    lines.append(_Line.model_validate_json(text))
        return lines


def summed(waits: Iterable[Wait]) -> tuple[Wait, ...]:
    """One a cause."""
    seconds: dict[str, float] = {}
    for wait in waits:
        seconds[wait.why] = seconds.get(wait.why, 0) + wait.seconds
    return tuple(Wait(why, round(total, 1)) for why, total in seconds.items())


def _dump(line: _Line) -> bytes:
    return line.model_dump_json(exclude_defaults=True).encode() + b"\n"
