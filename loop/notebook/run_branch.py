"""The branch that a run commits to. It is the only ref that a run ever moves."""

from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure
from loop.notebook.commits import TreeChanges, make_commit
from loop.notebook.git import GitFailure
from loop.notebook.repository import Repository

_PACK_EVERY = 200  # commits


class RunBranch:
    def __init__(self, repository: Repository, name: str, tip: str | None, worktree: Path) -> None:
        """With no `tip`, it starts from the user's HEAD, and the first commit makes the branch."""
        self._git, self._objects = repository.git, repository.git_dir / "objects"
        self._name, self.ref, self._worktree = name, f"refs/heads/{name}", worktree
        if self._git.commit_of(self.ref.rpartition("/")[0]):
            raise BadInput(
                f"git cannot make {name} beside a branch named nightloop. "
                "Rename that one: git branch -m nightloop OTHER"
            )
        if place := self._checked_out_elsewhere():
            raise BadInput(
                f"{name} is checked out in {place}, and a run would move it under you. "
                "Switch to another branch there, or start another run with --name"
            )
        # Only the holder of the run's lock moves this branch, so git's lock is a dead run's.
        with suppress(FileNotFoundError, NotADirectoryError):  # a reftable has no such folder
            (repository.git_dir / f"{self.ref}.lock").unlink()
        self.tip = tip or self._git.commit_of("HEAD")
        self._ref_at = self._git.commit_of(self.ref) or ""
        self._before_tip: str | None = None
        self._last_changes: TreeChanges = {}
        self._unpacked = 0
        if tip and not self._ref_at:
            self.move_to(tip)

    def any_commit(self) -> str:
        return self.tip or make_commit(self._git, None, {}, "empty")

    def commit(self, changes: TreeChanges, message: str) -> None:
        """The branch moves in one step, so a crash leaves the whole commit or none of it."""
        parent = self.tip
        self.move_to(make_commit(self._git, parent, changes, message))
        self._before_tip, self._last_changes = parent, changes
        self._unpacked += 1
        if self._unpacked > _PACK_EVERY:
            self._pack()

    def amend(self, changes: TreeChanges, message: str) -> None:
        """Adds to the commit that `commit` has just made."""
        changes = {**self._last_changes, **changes}
        self.move_to(make_commit(self._git, self._before_tip, changes, message))

    def delete(self) -> None:
        self._git("update-ref", "--no-deref", "-d", self.ref)

    def move_to(self, commit: str) -> None:
        if place := self._checked_out_elsewhere():
            raise EnvironmentFailure(f"{self._name} has been checked out in {place}")
        try:
            self._git("update-ref", "--no-deref", self.ref, commit, self._ref_at)
        except GitFailure:
            if (self._git.commit_of(self.ref) or "") == self._ref_at:
                raise
            raise EnvironmentFailure(f"{self._name} was moved or deleted during the run") from None
        self.tip = self._ref_at = commit

    def _checked_out_elsewhere(self) -> Path | None:
        for entry in self._git("worktree", "list", "--porcelain").split("\n\n"):
            if f"branch {self.ref}" in (lines := entry.splitlines()):
                place = Path(lines[0].removeprefix("worktree "))
                # One that is gone is of a repository that was moved after a crash.
                if place.exists() and place.resolve() != self._worktree.resolve():
                    return place
        return None

    def _pack(self) -> None:
        """Each commit holds the list of all records, which unpacked would grow as the square."""
        own, self._unpacked = f"{self.ref}\n^{self.ref}~{_PACK_EVERY}\n", 0
        with suppress(GitFailure):  # the commits stand without it
            pack = str(self._objects / "pack/pack")
            self._git("pack-objects", "-q", "--revs", "--unpacked", pack, stdin=own)
            self._git("prune-packed", "-q")
