"""The study in the user's checkout, as it stands. Nothing here writes to the repository."""

import os
import posixpath
import shutil
from collections.abc import Iterable
from functools import cache
from itertools import filterfalse
from pathlib import Path

from loop.notebook.git import SUBMODULE, Git
from loop.notebook.layout import leads_into_study, redirect_links, sources_of
from loop.notebook.repository import Repository
from loop.system.files import is_under, parents_of
from loop.system.text import listed

_DEEPEST = 8  # links reached through links, after which they are taken to go round in a circle


class WorkingFiles:
    """Paths are from the repository's top, but for the keys of `sources` and `links`."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self._top, self._prefix = repository, repository.git.top, repository.prefix
        self.scopes: list[str] = []  # the study's folder, and what its links lead to
        self.present: set[str] = set()  # files, links and submodules, but not what those hold
        self.absent: set[str] = set()  # tracked, and left out by a sparse checkout
        self.unwatched: set[str] = set()  # git was told not to look for changes in these
        self.submodules: set[str] = set()  # that are checked out
        self.links: dict[str, str] = {}
        self._files: set[str] = set()
        self._symlinks: set[str] = set()
        self._left_out: dict[str, str] = {}  # why, and what to do
        self._is_link = cache(lambda path: os.path.islink(f"{self._top}/{path}"))  # noqa: PTH114
        self._add_scope(scope := self._prefix.removesuffix("/"))
        self._follow_links(scope, "", 0)
        sources = sources_of(self._files, self._prefix, self.links)
        is_private = repository.study.is_private
        self.sources = {name: sources[name] for name in sorted(sources) if not is_private(name)}

    @property
    def paths(self) -> list[str]:
        """In the study. Never .env or an ignored file."""
        return list(self.sources)

    def warnings(self) -> list[str]:
        """Of what a copy of the study will lack, or an edit cannot reach."""
        command = self.repository.study.settings.command
        linked = [self._prefix + name.rstrip("/") for name in (command.link if command else ())]
        names: dict[str, list[str]] = {}
        for path, why in sorted(self._left_out.items()):
            if not any(is_under(path, top) for top in linked):
                names.setdefault(why, []).append(posixpath.relpath(f"/{path}", f"/{self._prefix}"))
        lacking = [f"attempts do not get {listed(paths)}: {why}" for why, paths in names.items()]
        return [*lacking, words] if (words := self._edit_warning()) else lacking

    def _edit_warning(self) -> str | None:
        """Of files that `edit` names and no commit here can change. Raises if it names no other."""
        study = self.repository.study
        named = list(filter(study.is_named_by_edit, self.sources))
        if not (borrowed := list(filterfalse(study.may_edit, named))):
            return None
        words = f"{listed(borrowed)} cannot be edited through a link or in a submodule"
        if borrowed == named:
            advice = "Name the real files, or put the study where they are"
            raise study.error("edit", f"{words}. {advice}")
        return words

    def as_folder(self, scratch: Path) -> Path:
        """One that holds `paths`: the study's own, unless some links would dangle in a copy."""
        if not self.links:
            return self.repository.folder
        for name, source in self.sources.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._top / source, scratch / name, follow_symlinks=False)
        redirect_links(scratch, self._prefix, self.links)
        return scratch

    def uncommitted(self, head: str | None) -> set[str]:
        """What may differ from the commit. It reads the index, and never refreshes it."""
        if not head:
            return set(self.present)
        git, scopes = self.repository.git.with_users_index(), [s or "." for s in self.scopes]
        changed = "diff-index", "-z", "--name-only", "--ignore-submodules", head, "--", *scopes
        new = "ls-files", "-z", "--others", "--exclude-standard", "--", *scopes
        suspects = {*git.items(*changed), *git.items(*new), *self.unwatched, *self.submodules}
        return suspects & self.present

    def _add_scope(self, scope: str) -> None:
        if not any(is_under(scope, known) for known in self.scopes):
            self.scopes.append(scope)
            self.present |= self._list(self.repository.git, "", scope)

    def _list(self, git: Git, start: str, scope: str) -> set[str]:
        """`start` is the way from the top to this repository, which may be a submodule."""
        git, found = git.with_users_index(), set()
        listing = "ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"
        for row in git.items(*listing, "--", scope or "."):
            tag, mode = row[0], "" if row[0] == "?" else row[2:8]
            path = start + (row.partition("\t")[2] if mode else row[2:])
            place, is_unwatched = f"{self._top}/{path}", tag == "S" or tag.islower()
            if path.endswith("/"):
                self._left_out[path[:-1]] = "a git repository that is no submodule. Make it one"
            elif any(map(self._is_link, parents_of(path))):
                continue  # a link has taken the place of its folder
            elif mode == SUBMODULE:
                found |= {path} if is_unwatched or os.path.lexists(place) else set()
                self._enter_submodule(path)
            elif (is_link := os.path.islink(place)) or os.path.isfile(place):  # noqa: PTH113, PTH114
                found.add(path)
                self._files.add(path)
                self._symlinks.update([path] * is_link)
                self.unwatched.update([path] * is_unwatched)
            elif is_unwatched:
                self.absent.add(path)
        return found

    def _enter_submodule(self, path: str) -> None:
        if git := submodule_at(self._top, path):
            self.submodules.add(path)
            self._list(git, f"{path}/", "")
        else:
            self._left_out[path] = "a submodule that is not checked out. Run `git submodule update`"

    def _follow_links(self, scope: str, name_of_scope: str, depth: int) -> None:
        for link in sorted(path for path in self._symlinks if is_under(path, scope)):
            name = (name_of_scope + link.removeprefix(scope) if scope else link).lstrip("/")
            text = str((self._top / link).readlink())
            written = posixpath.normpath(posixpath.join(posixpath.dirname(link), text))
            if is_under(written, scope) and not written.startswith(("/", "..")):
                continue  # it works in a copy as it is
            place = Path(os.path.realpath(self._top / link))
            target = (
                place.relative_to(self._top).as_posix() if place.is_relative_to(self._top) else ""
            )
            if target and leads_into_study(target, self._prefix):
                self.links[name] = target
            elif target and depth < _DEEPEST and self._take_in(target, link):
                self.links[name] = target
                self._follow_links(target, name, depth + 1)
            elif not text.startswith("/"):
                self._left_out[self._prefix + name] = (
                    "a link that leads to no tracked files beside the study. Name it under `link`"
                )

    def _take_in(self, target: str, link: str) -> bool:
        """Whether there is anything to copy. A folder around the link would hold itself."""
        if target == "." or is_under(link, target) or is_under(self._prefix, target):
            return False
        if self.repository.study.is_private(posixpath.relpath(f"/{target}", f"/{self._prefix}")):
            return False
        submodules = (path for path in parents_of(target) if (self._top / path / ".git").exists())
        self._add_scope(next(submodules, target))
        return _any_under(self._files, target)


def submodule_at(top: Path, path: str) -> Git | None:
    git = Git.holding(top / path) if (top / path / ".git").exists() else None
    return git if git and git.top == top / path else None


def _any_under(paths: Iterable[str], top: str) -> bool:
    return any(is_under(path, top) for path in paths)
