"""Whether a commit holds the files that a result was measured with."""

from collections.abc import Callable
from contextlib import suppress

from loop.notebook.filters import with_endings
from loop.notebook.git import GitFailure
from loop.notebook.snapshot import Snapshot
from loop.records import Record, digest
from loop.referee.history import History
from loop.study.program import PROGRAM
from loop.system.files import read_files


def is_as_measured(snapshot: Snapshot, history: History, when_kept: Callable[[], Snapshot]) -> bool:
    """Of the champion, and of its certificates. `when_kept` gives the commit of its record."""
    champion, study = history.champion, snapshot.repository.study
    seals = {entry.seal for entry in (champion, *history.champion_certificates) if entry.seal}
    if seals:
        return seals == {snapshot.seal(champion.task)}
    # An entry from before seals has only git's history, and the digest of the editable files.
    changed = snapshot.names_that_differ(when_kept())
    if any(name != PROGRAM and not study.is_read(name) for name in changed):
        return False
    with suppress(GitFailure):  # a filter that fails here shows nothing either way
        return version_in(snapshot, champion)
    return True


def version_in(snapshot: Snapshot, record: Record) -> bool:
    """Whether it has the record's editable files.

    Before seals, a run did not note line endings. The likely ones are tried, and noted if they fit.
    """
    files = snapshot.editable()
    if digest(files) == record.version:
        return True
    repository = snapshot.repository
    theirs = read_files(repository.folder, files)
    for names in () if record.seal else ({*files}, {n for n in theirs if b"\r\n" in theirs[n]}):
        converted = {name: with_endings(files[name], b"\r\n") for name in names}
        if digest({**files, **converted}) == record.version:
            snapshot.conditions.crlf |= {repository.prefix + name for name in names}
            return True
    return False
