"""What a confined process may reach, and how much of that this system can enforce."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import landlockpy

# The version of Landlock that first stops each. Before the first, any file could be emptied.
_FILES, _TCP = 3, 4
_LATER = {"signals to other processes": 6, "Unix sockets": 9, "UDP": 10}
STAND_IN_HOME = "confined-home"
Paths = tuple[Path, ...]


@dataclass(frozen=True)
class Confinement:
    read: Paths = ()
    write: Paths = ()
    listed: Paths = ()  # only the names in them can be read
    # These two are allowed but for what is `protected` inside them.
    usually_read: Paths = ()
    usually_written: Paths = ()
    protected: Paths = ()
    network: bool = False
    is_trusted: bool = False  # only its writing is confined

    def reading(self, *paths: Path) -> "Confinement":
        return replace(self, read=(*self.read, *paths))

    def writing(self, *folders: Path) -> "Confinement":
        return replace(self, write=(*self.write, *folders))

    def stand_in_home(self, scratch: Path, env: Mapping[str, str]) -> dict[str, str]:
        """The variables that name it. Tools stop at settings and caches that they cannot open.

        What is allowed of the user's home is linked into it, so `~` still leads there.
        """
        real, home = Path.home(), scratch / STAND_IN_HOME
        home.mkdir()
        allowed = {*self.read, *self.write, *self.usually_read}
        inside = {path for path in allowed if real in path.parents and os.path.lexists(path)}
        for path in (path for path in inside if inside.isdisjoint(path.parents)):
            (link := home / path.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        folders = {name: value for name, value in env.items() if re.fullmatch("XDG_.*_HOME", name)}
        moved = {name: value.replace(str(real), str(home), 1) for name, value in folders.items()}
        is_lent = real in (*self.read, *self.write)
        return {"TMPDIR": str(scratch)} | ({} if is_lent else {**moved, "HOME": str(home)})

    def around(self, command: Sequence[str]) -> list[str]:
        """Python is isolated, or a module in the command's folder could run before the rules do."""
        launcher, library = Path(__file__).with_name("landlock.py"), Path(landlockpy.__file__)
        rules = json.dumps(asdict(self), default=str)
        return [sys.executable, "-IS", str(launcher), str(library.parents[1]), rules, *command]


def why_unavailable(network: bool) -> str | None:
    """Why this system cannot confine a process that may, or may not, use the network."""
    if sys.platform != "linux":
        return "it needs Linux"
    if (version := _version()) < _FILES:
        return "it needs Linux 6.2 or later, with Landlock turned on"
    if version < _TCP and not network:
        return "closing the network needs Linux 6.7 or later"
    return None


def not_stopped() -> list[str]:
    """What a newer kernel would stop."""
    return [name for name, version in _LATER.items() if _version() < version]


def _version() -> int:
    try:
        return landlockpy.abi_version()
    except OSError:  # a container may forbid even the question
        return 0
