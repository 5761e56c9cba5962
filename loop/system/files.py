"""Moves a version's files between memory and folders."""

import difflib
import hashlib
import json
import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure
from loop.records import Files

_LEAST_FREE = 2_000_000  # bytes


def read_files(folder: Path, paths: Iterable[str]) -> dict[str, bytes]:
    return {path: (folder / path).read_bytes() for path in paths if (folder / path).is_file()}


def list_files(folder: Path, skip: Path | None = None) -> list[str]:
    """Files and links under a folder, but for those in the folder `skip`. No link is followed."""
    found = []
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name != ".git" and Path(parent, name) != skip]
        found += [Path(parent, name) for name in names + links if name != ".git"]
    return sorted(path.relative_to(folder).as_posix() for path in found)


def parents_of(path: str) -> list[str]:
    """The folders on the way to a relative path, outermost first."""
    return list(accumulate(path.split("/")[:-1], posixpath.join))


def is_under(path: str, top: str) -> bool:
    """Of relative paths. A path is under itself, and every path is under the empty one."""
    return not top or path == top or path.startswith(f"{top}/")


def remove(folder: Path, path: str) -> None:
    """A file, a link or a whole folder, if it is there."""
    target = folder / path
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    elif os.path.lexists(target):
        target.unlink()


def leads_out(folder: Path, path: Path) -> bool:
    return not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def sha256_of(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def bytes_in(folder: Path, skip: Path | None = None) -> int:
    total = 0
    for path in list_files(folder, skip):
        with suppress(FileNotFoundError):  # another thread has just renamed it
            total += (folder / path).lstat().st_size
    return total


def refuse_a_full_disk() -> None:
    """For after a failed attempt, which a full disk would explain better than its version does."""
    folder = tempfile.gettempdir()
    if shutil.disk_usage(folder).free < _LEAST_FREE:
        raise EnvironmentFailure(f"the disk that holds {folder} is full. Free some space")


def copy_files(source: Path, paths: Iterable[str], target: Path) -> None:
    made = set()
    for path in paths:
        if (parent := posixpath.dirname(path)) not in made:
            (target / parent).mkdir(parents=True, exist_ok=True)
            made.add(parent)
        shutil.copy(f"{source}/{path}", f"{target}/{path}", follow_symlinks=False)


def write_files(folder: Path, changes: Mapping[str, bytes | None]) -> None:
    for path, data in changes.items():
        target = folder / path
        if leads_out(folder, target.parent):
            raise BadInput(f"{path} cannot be written: a link on its way leads out of the study")
        if data is None or target.is_symlink():
            target.unlink(missing_ok=True)
        if data is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            is_new_script = data.startswith(b"#!") and not target.exists()
            target.write_bytes(data)
            if is_new_script:
                target.chmod(0o755)


def write_whole(path: Path, data: bytes) -> None:
    """A crash leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def applied(files: Files, changes: Mapping[str, bytes | None]) -> Files:
    return {path: data for path, data in {**files, **changes}.items() if data is not None}


def changes_between(old: Files, new: Files) -> dict[str, bytes | None]:
    return {path: new.get(path) for path in sorted({p for p, _ in old.items() ^ new.items()})}


def as_text(data: bytes) -> str | None:
    """None for a binary file. A byte that is not UTF-8, as in Latin-1, becomes a surrogate."""
    with suppress(UnicodeDecodeError):
        text = data.decode(json.detect_encoding(data), "surrogateescape")
        return None if "\0" in text else text
    return None


def as_bytes(text: str, like: bytes = b"") -> bytes:
    """Undoes `as_text`, in the encoding of the file that it is `like`."""
    return text.encode(json.detect_encoding(like), "surrogateescape")


def patch(old: Files, new: Files, prefix: str = "") -> str:
    """A unified diff that `git apply` takes in the study's folder. Binary files are only named.

    `prefix` leads from the repository's top to that folder.
    """
    notes, lines, empty = [], [], []
    for path in changes_between(old, new):
        before, after = old.get(path, b""), new.get(path, b"")
        if b"\0" in before + after:
            notes.append(f"Binary file changed: {path}\n")
            texts = [(as_text(data) or "").splitlines() for data in (before, after)]
            # UTF-16 is binary to git, which passes over these indented lines.
            notes += [
                f"  {line}\n" for line in difflib.unified_diff(texts[0], texts[1], lineterm="")
            ][2:]
            continue
        if before == after:  # only git's own form can name an empty file. It counts from the top
            how = "new" if path in new else "deleted"
            empty.append(f"diff --git a/{prefix}{path} b/{prefix}{path}\n{how} file mode 100644\n")
        names = (
            f"a/{path}" if path in old else os.devnull,
            f"b/{path}" if path in new else os.devnull,
        )
        for line in difflib.unified_diff(_lines(before), _lines(after), *names):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(notes + lines + empty)


def _lines(data: bytes) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in data.splitlines(keepends=True)]
