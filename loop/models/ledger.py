"""Money spent, on disk before it is spent, so that a budget survives a crash."""

import json
import os
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from loop.errors import BadInput, EnvironmentFailure, LimitReached
from loop.models.adapter import Tokens

FORMAT = 1
_ROUNDING = 1e-5


class Ledger:
    """Append-only JSON lines. A call costs what its last line says: reserved, then settled."""

    def __init__(self, path: Path, limit_usd: float | None) -> None:
        self.path = path
        self.limit_usd = limit_usd
        self._changed = threading.Condition()
        self._in_flight: set[str] = set()
        self._reserved: dict[str, float] = {}
        self._settled = 0.0
        self._models: dict[str, str] = {}  # of the calls that are reserved
        self._by_model: defaultdict[str, float] = defaultdict(float)
        self._offset = 0

    @property
    def spent(self) -> float:
        """Calls that are under way, or that a crash cut short, count as reserved."""
        with self._changed, self._disk():
            self._read_new_lines()
            return self._settled + sum(self._reserved.values())

    @property
    def spent_on_ended_calls(self) -> float:
        """Without what this process holds for its calls under way."""
        with self._changed:
            return self.spent - sum(self._reserved.get(call, 0) for call in self._in_flight)

    def by_model(self) -> dict[str, float]:
        """What has been settled. Spend that was carried over from a notebook has no model."""
        with self._changed, self._disk():
            self._read_new_lines()
            return {model: usd for model, usd in self._by_model.items() if model}

    def reserve(self, model: str, usd: float) -> str:
        """Sets aside the most that a call can cost, and returns the call's id."""
        call = uuid.uuid4().hex
        with self._changed:
            while True:
                with self._exclusive():
                    spent = self.spent
                    if self.limit_usd is None or spent + usd <= self.limit_usd:
                        self._append("reserve", call, usd, model=model)
                        self._in_flight.add(call)
                        return call
                if not self._in_flight:
                    raise LimitReached(
                        "usd",
                        f"${spent:.4f} of ${self.limit_usd:g} is spent, and the next call to "
                        f"{model} could cost ${usd:.4f}. Raise limits.usd or pass --usd to go on.",
                    )
                # Calls settle far below their reservations, which may leave room for this one.
                self._changed.wait()

    def carry(self, usd: float) -> None:
        """Counts spend that the notebook knows of and this file does not, as in a fresh clone."""
        if (missing := usd - self.spent) > _ROUNDING:
            self.settle(uuid.uuid4().hex, missing)

    def settle(self, call: str, usd: float, tokens: Tokens | None = None) -> None:
        with self._changed:
            self._in_flight.discard(call)
            self._changed.notify_all()
            with self._exclusive():
                self._append("settle", call, usd, tokens=tokens and asdict(tokens))

    def _read_new_lines(self) -> None:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):  # else it is being written, or a crash tore it
                    self._take(line)
                    self._offset += len(line)

    def _take(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            if entry["format"] > FORMAT:
                raise BadInput(f"{self.path} was written by a newer Nightloop. Upgrade to go on.")
            if entry["event"] == "reserve":
                self._reserved[entry["call"]] = float(entry["usd"])
                self._models[entry["call"]] = str(entry.get("model", ""))
            else:
                self._by_model[self._models.pop(entry["call"], "")] += float(entry["usd"])
                self._settled += float(entry["usd"])
                self._reserved.pop(entry["call"], None)
        except (ValueError, KeyError, TypeError):
            # Torn by a crash: either the call was never made, or its reservation stands.
            return

    def _append(self, event: str, call: str, usd: float, **details: object) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format": FORMAT, "time": time, "event": event, "call": call, "usd": usd}
        line = json.dumps(entry | details).encode() + b"\n"
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" + line if is_torn else line)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Another command may be spending from the same file."""
        with self._disk():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock"):
                yield

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EnvironmentFailure(
                f"Cannot keep the spend ledger at {self.path}: {error.strerror}. "
                "Check the folder's permissions and free space."
            ) from error
