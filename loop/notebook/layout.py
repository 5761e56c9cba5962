"""Where a copy of the study gets its files: its folder, its submodules, and what it links to."""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path

from loop.system.files import is_under, remove

# By a link's path in the study: where it leads, from the repository's top.
Links = Mapping[str, str]


def sources_of(paths: Iterable[str], prefix: str, links: Links) -> dict[str, str]:
    """For each path of a copy, the one of `paths` that supplies it. Those are from the top.

    A link out of the study would dangle in a copy, so what it leads to takes its place.
    """
    paths = list(paths)
    sources = {path.removeprefix(prefix): path for path in paths if path.startswith(prefix)}
    for name, target in sorted(links.items()):
        if name in sources and not leads_into_study(target, prefix):
            del sources[name]
            sources |= {name + p.removeprefix(target): p for p in paths if is_under(p, target)}
    return sources


def leads_into_study(target: str, prefix: str) -> bool:
    return f"{target}/".startswith(prefix)


def redirect_links(folder: Path, prefix: str, links: Links) -> None:
    """Links that come back into the study must lead to this copy, not to the user's files."""
    for name, target in links.items():
        if leads_into_study(target, prefix) and (folder / name).is_symlink():
            remove(folder, name)
            start = posixpath.dirname(f"/{prefix}{name}")
            (folder / name).symlink_to(posixpath.relpath(f"/{target}", start))
