"""Makes a commit with no index and no checkout, so that its cost follows what it changes."""

import os
import re
from collections.abc import Mapping

from loop.notebook.git import AUTHOR, FILE, Git, TreeEntry

# By path from the repository's top: an entry, the bytes of a plain file, or None to delete it.
TreeChanges = Mapping[str, TreeEntry | bytes | None]

_UNUSED_REF = "refs/nightloop-unused"  # fast-import needs a name, and is told not to write it


def make_commit(
    git: Git,
    parent: str | None,
    changes: TreeChanges,
    message: str,
    author: tuple[str, str] = AUTHOR,
) -> str:
    """It is on no branch yet."""
    name, email = (re.sub("[<>\n]", "", part) for part in author)
    lines = [f"commit {_UNUSED_REF}", "mark :1", f"committer {name} <{email}> now"]
    stream = [*map(os.fsencode, lines), _data(os.fsencode(message))]
    stream += [f"from {parent}".encode()] if parent else []
    stream += [b"D " + _quoted(path) for path, change in changes.items() if change is None]
    for path, change in changes.items():
        if isinstance(change, bytes):
            stream += [f"M {FILE} inline ".encode() + _quoted(path), _data(change)]
        elif change:
            stream.append(f"M {change} ".encode() + _quoted(path))
    stream += [b"", b"get-mark :1", f"reset {_UNUSED_REF}".encode(), b"", b"done", b""]
    importing = "fast-import", "--quiet", "--done", "--date-format=now"
    return git("-c", "fastimport.unpackLimit=100", *importing, stdin=b"\n".join(stream))


def _data(content: bytes) -> bytes:
    return b"data %d\n%s" % (len(content), content)


def _quoted(path: str) -> bytes:
    escaped = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % ord(found[0]), os.fsencode(path))
    return b'"%s"' % escaped
