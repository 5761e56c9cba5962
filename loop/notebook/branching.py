"""One commit on a new branch from the user's HEAD. Their files and index are not touched."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput
from loop.notebook.repository import GitFailure, Repository, as_input, git, git_bytes, modes_at
from loop.system import reaper


class NewBranch:
    """Paths are relative to the repository's root."""

    def __init__(self, repository: Repository, root: Path, name: str) -> None:
        self._root, self._ref = root, f"refs/heads/{name}"
        try:
            git(root, "check-ref-format", "--branch", name)
        except GitFailure:
            raise BadInput(f'--branch "{name}" is not a name that git allows') from None
        for other in git(root, "for-each-ref", "--format=%(refname)", "refs/heads").split():
            if f"{self._ref}/".startswith(f"{other}/") or other.startswith(f"{self._ref}/"):
                taken = other.removeprefix("refs/heads/")
                raise BadInput(f"--branch {name}: there is a branch {taken}. Give another name")
        if not (parent := repository.commit_of("HEAD")):
            raise BadInput("--branch builds on your branch, which has no commit yet. Make one")
        self._parent, self.modes = parent, modes_at(root, parent)

    def read(self, path: str) -> bytes | None:
        if self.modes.get(path) not in ("100644", "100755"):
            return None
        return git_bytes(self._root, "cat-file", "blob", f"{self._parent}:{path}")

    def commit(
        self, changes: Mapping[str, bytes | None], scripts: Collection[str], message: str
    ) -> str:
        root, lines = self._root, []
        for path, data in changes.items():
            with as_input(data or b"") as content:
                blob = git(root, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content)
            mode = "0" if data is None else "100755" if path in scripts else "100644"
            lines.append(f"{mode} {blob}\t{path}\0")
        with reaper.scratch() as scratch, as_input("".join(lines)) as entries:
            index = f"{scratch}/index"
            git(root, "read-tree", self._parent, GIT_INDEX_FILE=index)
            git(root, "update-index", "-z", "--index-info", stdin=entries, GIT_INDEX_FILE=index)
            tree = git(root, "write-tree", GIT_INDEX_FILE=index)
        with as_input(message) as text:
            making = "commit-tree", "--no-gpg-sign", "-p", self._parent, tree
            commit = git(root, *making, stdin=text, **self._identity())
        git(root, "update-ref", self._ref, commit, "")
        return commit

    def _identity(self) -> dict[str, str]:
        """The user's, where git knows it, since the pull request will be theirs."""
        with suppress(GitFailure):
            return {
                f"GIT_{role}_{part.upper()}": git(self._root, "config", f"user.{part}")
                for role in ("AUTHOR", "COMMITTER")
                for part in ("name", "email")
            }
        return {}
