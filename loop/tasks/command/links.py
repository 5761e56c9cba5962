"""The ignored folders of the user's that a study's commands borrow, or may be missing."""

from collections.abc import Collection
from pathlib import Path

from loop.study.program import Study
from loop.study.settings import Command

_USUALLY_NEEDED = ("node_modules", ".venv", "venv", "vendor")


def links_of(
    study: Study, command: Command, home: Path, edited: Collection[str]
) -> dict[str, Path]:
    """By name. `home` is the folder that holds them, and the user's own `edited` files."""
    links = {name.rstrip("/"): home / name for name in command.link}
    editable = [home / path for path in edited]
    for name, target in links.items():
        if study.is_private(name):
            raise study.error("link", f"{name} is private, so it cannot be linked")
        if not target.exists():
            raise study.error("link", f"there is no {target} to link. Install it first")
        # As a package of an npm workspace does.
        ways = [target, *(p for p in (*target.glob("*"), *target.glob("@*/*")) if p.is_symlink())]
        for way, place in ((way, way.resolve()) for way in ways):
            if any(path.is_relative_to(place) for path in editable):
                raise study.error(
                    "link",
                    f"{way.relative_to(home)} leads to your own copy of an editable file, "
                    "which would be measured in place of the edit. Install with `setup` instead",
                )
    return links


def unlinked_folder(command: Command, home: Path, given: Collection[str]) -> str:
    """One that no attempt gets, and that one may well need. `given` are the paths that they get."""
    taken = {path.partition("/")[0] for path in given}
    unlinked = (name for name in _USUALLY_NEEDED if name not in taken and not command.setup)
    return next((name for name in unlinked if (home / name).is_dir()), "")
