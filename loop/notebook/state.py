"""What a run keeps outside git history: screenshots, the ledger, the lock."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from loop.errors import BadInput
from loop.files import write_whole
from loop.notebook.repository import Repository
from loop.records import Outcome
from loop.referee.causes import by_cause


class _Examples(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    format: int = 1
    outcomes: list[Outcome]


def state_folder(repository: Repository, name: str) -> Path:
    if home := os.environ.get("NIGHTLOOP_STATE"):
        key = hashlib.sha256(os.fsencode(repository.git_dir)).hexdigest()[:12]
        return Path(home).resolve() / key / name
    return repository.git_dir / "nightloop" / name


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / "ledger.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock, owner = (
            FileLock(self.folder.with_name(f"{self.folder.name}.lock")),
            self.folder / "pid",
        )
        try:
            lock.acquire(timeout=0)
        except Timeout:
            pid = owner.read_text() if owner.exists() else "unknown"
            raise BadInput(
                f"this run is already going, as process {pid}. Wait for it, or use another --name"
            ) from None
        try:
            owner.write_text(str(os.getpid()))
            yield
        finally:
            lock.release()

    def forget_deleted_run(self) -> None:
        """A new run must not inherit the spend or the findings of one whose branch was deleted."""
        if (self.folder / "evidence").exists():
            shutil.rmtree(self.folder)
            self.folder.mkdir()
            (self.folder / "pid").write_text(str(os.getpid()))

    def save_evidence(self, key: str, outcomes: Sequence[Outcome]) -> None:
        examples = [o for group in by_cause(outcomes)[:6] for o in group[:3] if o.evidence]
        write_whole(self._evidence(key), _Examples(outcomes=examples).model_dump_json().encode())

    def load_evidence(self, key: str) -> list[Outcome]:
        """Some failures of each cause. A clone has none, and the brief does without."""
        with suppress(FileNotFoundError, ValidationError):
            return _Examples.model_validate_json(self._evidence(key).read_bytes()).outcomes
        return []

    def _evidence(self, key: str) -> Path:
        return self.folder / "evidence" / f"{key}.json"
