"""One commit on a new branch from the user's HEAD. Their files and index are not touched."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from loop.errors import BadInput
from loop.notebook.commits import make_commit
from loop.notebook.filters import SAME_EVERYWHERE, add_bytes
from loop.notebook.git import AUTHOR, FILE, SCRIPT, GitFailure, mode_of
from loop.notebook.repository import Repository


class NewBranch:
    """Paths are relative to the repository's root."""

    def __init__(self, repository: Repository, name: str) -> None:
        self._git, self._ref = repository.git, f"refs/heads/{name}"
        try:
            self._git("check-ref-format", "--branch", name)
        except GitFailure:
            raise BadInput(f'--branch "{name}" is not a name that git allows') from None
        for other in self._git("for-each-ref", "--format=%(refname)", "refs/heads").split():
            if f"{self._ref}/".startswith(f"{other}/") or other.startswith(f"{self._ref}/"):
                taken = other.removeprefix("refs/heads/")
                raise BadInput(f"--branch {name}: there is a branch {taken}. Give another name")
        if not (parent := repository.commit_of("HEAD")):
            raise BadInput("--branch builds on your branch, which has no commit yet. Make one")
        self._parent, self._entries = parent, self._git.entries(parent)
        self.modes = {path: mode_of(entry) for path, entry in self._entries.items()}

    def read(self, path: str) -> bytes | None:
        """Through git's filters, with the line endings that it stores."""
        if self.modes.get(path) not in (FILE, SCRIPT):
            return None
        return self._git.output(*SAME_EVERYWHERE, "cat-file", "--filters", f"{self._parent}:{path}")

    def commit(
        self, changes: Mapping[str, bytes | None], scripts: Collection[str], message: str
    ) -> str:
        entries: dict[str, str | None] = dict.fromkeys(changes)
        for path, data in changes.items():
            if data is not None:
                blob = add_bytes(self._git, path, data, self._entries.get(path))
                entries[path] = f"{SCRIPT if path in scripts else FILE} {blob}"
        commit = make_commit(self._git, self._parent, entries, message, self._author())
        self._git("update-ref", self._ref, commit, "")
        return commit

    def _author(self) -> tuple[str, str]:
        """The user, where git knows them, since the pull request will be theirs."""
        with suppress(GitFailure):
            return self._git("config", "user.name"), self._git("config", "user.email")
        return AUTHOR
