"""A run's own copy of the study. Only the run may change it, and git never works in it."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from loop.notebook.git import Git, GitFailure
from loop.notebook.repository import Repository
from loop.notebook.snapshot import Snapshot
from loop.system import reaper
from loop.system.files import remove, write_files
from loop.system.watch import FolderWatch


class Worktree:
    def __init__(self, repository: Repository, top: Path) -> None:
        self._repository, self.top, self.folder = repository, top, top / repository.prefix
        self._watch: FolderWatch | None = None
        self.close()

    def claim(self, ref: str, start: str) -> None:
        """Git then refuses to check the branch out elsewhere, where the run would move it."""
        adding = "worktree", "add", "--quiet", "--detach", "--no-checkout"
        self._repository.git(*adding, str(self.top), start)
        for folder in (folders := self._folders()):
            reaper.hold(folder)
        Git(folders[0], self.top)("symbolic-ref", "HEAD", ref)
        (folders[0] / "index.lock").touch()  # so that nobody commits from here, with no index

    def fill(self, snapshot: Snapshot) -> None:
        self._stop_watching()
        for entry in self.top.iterdir():
            if entry.name != ".git":
                remove(self.top, entry.name)
        snapshot.write(self.top)
        self._watch = FolderWatch(self.folder)

    def write(self, changes: Mapping[str, bytes | None]) -> None:
        assert self._watch
        write_files(self.folder, changes)
        self._watch.accept(changes)

    @property
    def is_gone(self) -> bool:
        return not (self.top / ".git").exists()

    def changed_by_others(self, scan: bool = False) -> list[str]:
        """Of new files only Python modules count: a browser test could import one."""
        watch = self._watch
        assert watch
        paths = (path for top in watch.changed(scan) for path in watch.files_under(top))
        return sorted(path for path in paths if watch.knows(path) or path.endswith(".py"))

    def ignored(self, names: list[str]) -> set[str]:
        check = "--no-literal-pathspecs", "check-ignore", "--no-index", "-z", "--stdin"
        git, start = Git(self._repository.git.git_dir, self.top), f"./{self._repository.prefix}"
        with suppress(GitFailure):  # its way of saying "none"
            found = git.items(*check, stdin="".join(f"{start}{name}\0" for name in names))
            return {path.removeprefix(start) for path in found}
        return set()

    def close(self) -> None:
        """Frees the branch, so that the user can check it out in the morning."""
        self._stop_watching()
        for folder in self._folders():
            shutil.rmtree(folder, ignore_errors=True)
            reaper.release(folder)

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.close()

    def _folders(self) -> list[Path]:
        """With git's entry for it, which `git worktree remove` refuses when a kill tore it."""
        folders = [self.top]
        for pointer in self._repository.git_dir.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                place = pointer.parent / os.fsdecode(pointer.read_bytes()).removesuffix("\n")
                if place.parent.resolve() == self.top.resolve():
                    folders.insert(0, pointer.parent)
        return folders
