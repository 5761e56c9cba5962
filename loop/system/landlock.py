"""Confines this process with Linux's Landlock, and then becomes a command.

It is run by its path, with no site packages: `landlock.py LIBRARY_FOLDER RULES COMMAND...`.
"""

import ctypes
import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    sys.path.append(sys.argv[1])

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_ALL = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
_OF_A_FILE = (
    AccessFS.READ_FILE
    | AccessFS.EXECUTE
    | AccessFS.WRITE_FILE
    | AccessFS.TRUNCATE
    | AccessFS.IOCTL_DEV
    | AccessFS.RESOLVE_UNIX
)
_CAPABILITIES_VERSION = 0x20080522
_KEPT_CAPABILITIES = 0b11111011  # root's say over the owners of files, and its change of user


def close_the_network() -> None:
    """For this thread and all that it starts. Processes that are running keep theirs."""
    # Every ruleset forbids moving a file to another folder, unless it says otherwise.
    with Ruleset(handled_fs=AccessFS.REFER) as ruleset:
        ruleset.allow_path("/", AccessFS.REFER)
        ruleset.restrict()


def _confine(rules: dict[str, Any]) -> None:
    """`rules` are the fields of a `Confinement`."""
    ruleset = Ruleset(
        handled_net=AccessNet.NONE if rules["network"] else None,
        scoped=Scope.NONE if rules["is_trusted"] else Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET,
    )
    protected = [Path(path) for path in rules["protected"]]
    # So that a script can open /dev/stderr.
    streams = [path for n in range(3) if (path := Path(f"/proc/self/fd/{n}")).is_file()]
    grants = [
        (_READ, _around(rules["usually_read"], protected)),
        (_ALL, _around(rules["usually_written"], protected)),
        (AccessFS.READ_DIR, rules["listed"]),
        (_READ, rules["read"]),
        (_ALL, [*rules["write"], *streams]),
    ]
    if rules["is_trusted"]:
        grants.append((_READ | AccessFS.RESOLVE_UNIX, ["/"]))
    for access, paths in grants:
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                ruleset.allow_path(path, access if Path(path).is_dir() else access & _OF_A_FILE)
    ruleset.restrict()
    if os.geteuid() == 0:
        _drop_capabilities()


def _around(places: Sequence[str | Path], protected: Sequence[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a protected one is allowed piece by piece."""
    for place in (Path(os.path.realpath(place)) for place in places):
        if place in protected:
            continue
        if not any(path.is_relative_to(place) for path in protected):
            yield place
            continue
        with suppress(OSError):
            yield from _around([p for p in place.iterdir() if not p.is_symlink()], protected)


def _drop_capabilities() -> None:
    """With them, root could read the keys in another process's environment, or use raw sockets."""
    libc, header = ctypes.CDLL(None, use_errno=True), (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION)
    held = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable; then their high halves
    libc.capget(header, held)
    if libc.capset(header, (ctypes.c_uint32 * 6)(*(n & _KEPT_CAPABILITIES for n in held[:3]))):
        raise OSError(ctypes.get_errno(), "root's capabilities could not be dropped")


if __name__ == "__main__":
    _confine(json.loads(sys.argv[2]))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(sys.argv[3], sys.argv[3:])
