"""Moves files into git and out again through its filters, such as Git LFS and line endings.

Git works in the user's checkout, where a filter expects to be run, but on a scratch index.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from loop.notebook.git import FILE, SCRIPT, Git, TreeEntry, id_of, mode_of
from loop.system import reaper

ATTRIBUTES = ".gitattributes"
# A version must come out the same on every machine, whatever line endings its user likes.
SAME_EVERYWHERE = "-c", "core.autocrlf=false", "-c", "core.eol=lf"
_CONVERSIONS = "filter", "text", "eol", "crlf", "ident", "working-tree-encoding"


def check_out(git: Git, entries: Mapping[str, TreeEntry], paths: Collection[str], to: Path) -> None:
    """`entries` holds these paths, and the attribute files that apply to them."""
    with _index_of(git, entries) as indexed:
        writing = "checkout-index", "--force", f"--prefix={to}/", "-z", "--stdin"
        indexed(*SAME_EVERYWHERE, *writing, stdin=_names(paths))


def add_files(
    git: Git, before: Mapping[str, TreeEntry], paths: Collection[str]
) -> dict[str, TreeEntry]:
    """Stores the user's files as `git add` would, if its index held `before`."""
    with _index_of(git, before) as indexed:
        indexed("update-index", "--add", "--replace", "-z", "--stdin", stdin=_names(paths))
        rows = (row.partition("\t") for row in indexed.items("ls-files", "-z", "--stage"))
        entries = {path: head.rpartition(" ")[0] for head, _, path in rows}
    return {path: entries[path] for path in paths if path in entries}


def add_bytes(git: Git, path: str, data: bytes, before: TreeEntry | None) -> str:
    """The id of the blob that `git add` would store, if its index held `before`."""
    how = f"--path={path}"
    if before and mode_of(before) in (FILE, SCRIPT) and b"\r\n" in data:
        # Git leaves the line endings alone in a file that was committed with CRLF.
        found = attributes_of(git, [path]).get(path, {})
        if found.keys() <= {"text", "eol"} and b"\r\n" in git.output("show", id_of(before)):
            how = "--no-filters"
    return git("hash-object", "-w", "--stdin", how, stdin=data)


def attributes_of(
    git: Git, paths: Collection[str], names: Collection[str] = _CONVERSIONS
) -> dict[str, dict[str, str]]:
    """Those that make git convert a file, for the paths that have any."""
    words = iter(git("check-attr", "-z", "--stdin", *names, stdin=_names(paths)).split("\0"))
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(words, words, words, strict=False):
        if value not in ("unspecified", "unset"):
            found.setdefault(path, {})[name] = value
    return found


def converts_line_endings(git: Git) -> bool:
    """Of every text file, whatever its attributes."""
    setting = git("config", "--default", "false", "core.autocrlf")
    return setting.lower() not in ("false", "no", "off", "0")


def with_endings(data: bytes, ending: bytes) -> bytes:
    return data if b"\0" in data else data.replace(b"\r\n", b"\n").replace(b"\n", ending)


@contextmanager
def _index_of(git: Git, entries: Mapping[str, TreeEntry]) -> Iterator[Git]:
    with reaper.scratch() as folder:
        indexed = replace(git, index=Path(folder, "index"))
        rows = "".join(f"{entry}\t{path}\0" for path, entry in sorted(entries.items()))
        indexed("update-index", "-z", "--index-info", stdin=rows)
        yield indexed


def _names(paths: Collection[str]) -> str:
    return "".join(f"{path}\0" for path in sorted(paths))
