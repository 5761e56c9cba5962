"""A run's own checkout. The user's files, index and branches are never touched."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput
from loop.notebook.repository import GitFailure, Repository, as_input, git, git_list
from loop.system import reaper
from loop.system.files import copy_files, list_files, write_files

_PACK_EVERY = 200  # commits


class Worktree:
    def __init__(self, repository: Repository, root: Path, branch: str, tip: str | None) -> None:
        """With no `tip`, it starts from the user's HEAD, and the first commit makes the branch."""
        self._repository, self._root, self._ref = repository, root, f"refs/heads/{branch}"
        self.folder = root / repository.prefix
        self._unpacked = 0
        self._before: str | None = None
        self.remove()
        self._refuse_if_in_the_way(branch)
        # Only the holder of the run's lock moves this branch, so git's lock is a dead run's.
        (repository.git_dir / f"{self._ref}.lock").unlink(missing_ok=True)
        user = repository.folder
        self._parent = tip or repository.commit_of("HEAD")
        self._branch_at = repository.commit_of(self._ref) or ""
        if tip and not self._branch_at:
            git(user, "update-ref", self._ref, tip, "")
            self._branch_at = tip
        start = self._parent or self._empty_commit()
        git(user, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(root), start)
        for folder in self._folders():
            reaper.hold(folder)
        git(root, "symbolic-ref", "HEAD", self._ref)
        # Converted line endings would make a resumed run measure other bytes than it committed.
        git(root, "-c", "core.autocrlf=false", "read-tree", "--reset", "-u", start)
        self.folder.mkdir(parents=True, exist_ok=True)

    def paths(self, skip: Path | None = None) -> list[str]:
        """A .env that the user has committed stays in the tree, untouched and unused."""
        return [p for p in list_files(self.folder, skip) if not self._repository.is_private(p)]

    def ignored(self, paths: list[str]) -> set[str]:
        check = "--no-literal-pathspecs", "check-ignore", "-z", "--stdin"
        with as_input("".join(f"./{path}\0" for path in paths)) as names:
            try:
                found = git(self.folder, *check, stdin=names)
            except GitFailure:  # its way of saying "none"
                return set()
        return {path.removeprefix("./") for path in found.split("\0")}

    def written_by_keeps(self, records_folder: str) -> set[str]:
        log = "log", "-z", "--format=", "--name-only", "--relative", "--no-renames", "--full-diff"
        keeps = "--grep=^Nightloop-Verdict: keep$"
        return set(git_list(self.folder, *log, keeps, self._ref, "--", records_folder))

    def mirror(self, paths: list[str], keep: Iterable[str] = ()) -> None:
        """Makes the study's folder hold the user's `paths` as they stand, and `keep` as it is."""
        self._stage(self.folder, sorted({*self.paths()} - {*keep}), delete=True)
        copy_files(self._repository.folder, paths, self.folder)
        self._stage(self.folder, paths)

    def commit(self, changes: Mapping[str, bytes | None], message: str) -> None:
        """The branch moves in one step, so a crash leaves the whole commit or none of it."""
        self._before = self._parent
        self.amend(changes, message)

    def amend(self, changes: Mapping[str, bytes | None], message: str) -> None:
        """Adds to the commit that `commit` has just made."""
        write_files(self.folder, changes)
        self._stage(self.folder, list(changes))
        tree = git(self._root, "write-tree")
        parent = ("-p", self._before) if self._before else ()
        with as_input(message) as text:
            commit = git(self._root, "commit-tree", "--no-gpg-sign", *parent, tree, stdin=text)
        git(self._root, "update-ref", self._ref, commit, self._branch_at)
        self._parent = self._branch_at = commit
        self._unpacked += 1
        if self._unpacked > _PACK_EVERY:
            self._pack()

    def unstage(self) -> None:
        """Keeps what was staged for a commit that never came out of the next one."""
        git(self._root, "read-tree", self._ref)

    def remove(self) -> None:
        """Frees the branch, so that the user can check it out in the morning."""
        for folder in self._folders():
            shutil.rmtree(folder, ignore_errors=True)
            reaper.release(folder)

    def _folders(self) -> list[Path]:
        """With git's entry for it, which `git worktree remove` refuses when a kill tore it."""
        folders = [self._root]
        for pointer in self._repository.git_dir.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                place = pointer.parent / os.fsdecode(pointer.read_bytes()).removesuffix("\n")
                if place.parent.resolve() == self._root.resolve():
                    folders.insert(0, pointer.parent)
        return folders

    def _pack(self) -> None:
        """Each commit holds the list of all records, which unpacked would grow as the square."""
        own = f"{self._ref}\n^{self._ref}~{_PACK_EVERY}\n"
        pack = self._repository.git_dir / "objects/pack/pack"
        self._unpacked = 0
        with suppress(GitFailure), as_input(own) as commits:  # the commits stand without it
            git(self._root, "pack-objects", "-q", "--revs", "--unpacked", str(pack), stdin=commits)
            git(self._root, "prune-packed", "-q")

    def _stage(self, folder: Path, paths: list[str], delete: bool = False) -> None:
        if delete:
            write_files(folder, dict.fromkeys(paths))
        flags = ("--force-remove",) if delete else ("--add", "--remove", "--replace")
        with as_input("".join(f"{path}\0" for path in paths)) as names:
            git(folder, "update-index", *flags, "-z", "--stdin", stdin=names)

    def _empty_commit(self) -> str:
        with as_input("") as nothing:
            tree = git(self._repository.folder, "mktree", stdin=nothing)
        return git(self._repository.folder, "commit-tree", "--no-gpg-sign", "-m", "empty", tree)

    def _refuse_if_in_the_way(self, branch: str) -> None:
        if self._repository.commit_of(self._ref.rpartition("/")[0]):
            raise BadInput(
                f"git cannot make {branch} beside a branch named nightloop. "
                "Rename that one: git branch -m nightloop OTHER"
            )
        for entry in git(self._repository.folder, "worktree", "list", "--porcelain").split("\n\n"):
            lines = entry.splitlines()
            if f"branch {self._ref}" in lines:
                place = lines[0].removeprefix("worktree ")
                if not Path(place).exists():  # the repository was moved after a crash
                    continue
                raise BadInput(
                    f"{branch} is checked out in {place}, and a run would move it under you. "
                    "Switch to another branch there, or start another run with --name"
                )
