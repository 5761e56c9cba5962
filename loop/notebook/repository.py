"""The git repository around a study."""

from collections.abc import Iterable

from loop.errors import BadInput
from loop.notebook.git import Git
from loop.study.program import Study


class Repository:
    """Paths given to it and returned by it are relative to the study."""

    def __init__(self, study: Study) -> None:
        if not (git := Git.holding(study.folder)):
            raise BadInput(f"{study.folder} is not in a git repository. Run `git init` there first")
        self.study, self.folder, self.git, self.commit_of = study, study.folder, git, git.commit_of
        self.git_dir = (git.top / git("rev-parse", "--git-common-dir")).resolve()
        # From the repository's top to the study, with a slash at its end unless it is empty.
        self.prefix = git.prefix_of(study.folder)

    def paths_at(self, commit: str, under: str) -> list[str]:
        entries = self.git.entries(commit, self.prefix + under)
        return [path.removeprefix(self.prefix) for path in entries]

    def bytes_at(self, commit: str, under: str) -> int:
        rows = self.git.items("ls-tree", "-r", "-z", "--long", commit, "--", self.prefix + under)
        return sum(int(size) for row in rows if (size := row.split()[3]).isdigit())

    def read_at(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Without git's filters, so for the notebook's own files. A `Snapshot` has the study's."""
        paths = list(paths)
        names = "".join(f"{commit}:{self.prefix}{path}\n" for path in paths)
        output, files, start = self.git.output("cat-file", "--batch", stdin=names), {}, 0
        for path in paths:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1].isdigit():
                size = int(header[-1])
                files[path], start = output[start : start + size], start + size + 1
        return files

    def last_commits(self, commit: str, under: str) -> dict[str, str]:
        """The commit that last wrote each file under a folder."""
        log = "log", "--format=%x00%H", "--name-only", "--no-renames", "--root", commit
        commits: dict[str, str] = {}
        for entry in self.git.items(*log, f"--relative={self.prefix}", "--", self.prefix + under):
            written_by, *paths = entry.splitlines()
            for path in paths:
                commits.setdefault(path, written_by)
        return commits

    def written_by_keeps(self, commit: str) -> set[str]:
        log = "log", "-z", "--format=", "--name-only", "--no-renames", "--full-diff"
        # The first commit of a shallow clone has no parent, and so seems to write every file.
        keeps = "--grep=^Nightloop-Verdict: keep$", "--min-parents=1"
        paths = self.git.items(*log, *keeps, commit, "--", self.prefix + self.study.records_folder)
        return {path.removeprefix(self.prefix) for path in paths}
