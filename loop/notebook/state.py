"""What a run keeps outside git history: screenshots, the ledger, the lock."""

import hashlib
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from loop.errors import BadInput
from loop.notebook.journal import Journal
from loop.notebook.pictures import Pictures
from loop.notebook.repository import Repository
from loop.system import reaper
from loop.system.files import bytes_in, write_whole


def state_folder(repository: Repository, name: str) -> Path:
    if home := os.environ.get("NIGHTLOOP_STATE"):
        key = hashlib.sha256(os.fsencode(repository.git_dir)).hexdigest()[:12]
        return Path(home).resolve() / key / name
    return repository.git_dir / "nightloop" / name


class StateFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = folder / "ledger.jsonl"
        self.worktree, self.traces = folder / "worktree", folder / "traces"
        self.journal, self.pictures = Journal(folder), Pictures(folder / "evidence")
        self._owner = folder / "owner"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its process dies, so it is never stale."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder.with_name(f"{self.folder.name}.lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            time.sleep(0.2)  # it may have taken the lock just now
            pid = (self.folder / "pid").read_text() if self._owner.exists() else "unknown"
            raise BadInput(
                f"this run is already going, as process {pid}. Wait for it, or use another --name"
            ) from None
        try:
            if self._owner.exists():
                reaper.clear_up_after(self._owner.read_bytes())
            self._sign()
            yield
        finally:
            self._owner.unlink(missing_ok=True)
            lock.release()

    def running_as(self) -> int | None:
        """A process id. It leaves the lock alone, which a starting run would find taken."""
        with suppress(FileNotFoundError):
            return reaper.living(self._owner.read_bytes())
        return None

    def forget_deleted_run(self) -> None:
        """A new run must not inherit the spend or the findings of one whose branch was deleted."""
        if (self.folder / "evidence").exists() and not self.journal.is_before_the_baseline:
            shutil.rmtree(self.folder)
            self._sign()

    def shrink_to(self, most: float, needed: Collection[str]) -> bool:
        """Deletes traces, then evidence that is not `needed`, oldest first, until it fits."""
        over = bytes_in(self.folder, skip=self.worktree) - most
        if over > 0:
            evidence = [f for f in self.folder.glob("evidence/*") if f.stem not in needed]
            evidence.sort(key=lambda file: file.stat().st_mtime)
            for file in (*sorted(self.traces.glob("*.zip")), *evidence):
                if over > 0:
                    over -= file.stat().st_size
                    file.unlink()
        return over <= 0

    def _sign(self) -> None:
        write_whole(self.folder / "pid", str(os.getpid()).encode())
        write_whole(self._owner, reaper.identity())
        self._keep_out_of_git()

    def _keep_out_of_git(self) -> None:
        """NIGHTLOOP_STATE may lie in a checkout."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder.parent / ".gitignore").write_text("*\n")

    def open_traces(self) -> Path:
        self._keep_out_of_git()
        self.traces.mkdir(mode=0o700, exist_ok=True)
        for parts in self.traces.glob("parts-*"):  # of a worker that was killed
            shutil.rmtree(parts, ignore_errors=True)
        return self.traces
