"""What a confined test and its browser are given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from loop.study.program import Study
from loop.system import reaper
from loop.system.confinement import Confinement
from loop.system.files import copy_files, is_under
from loop.tasks import confine


@contextmanager
def confining(
    study: Study, folder: Path, fixed: Sequence[str], traces: Path | None
) -> Iterator[tuple[Confinement | None, Path]]:
    """Also gives the folder that the test is to import from.

    That is a copy, since `folder` holds the notebook, or is the user's checkout.
    """
    if not (confinement := confine.of_edits(study, study.folder)):
        yield None, folder
        return
    assert study.settings.browser
    if (address := urlsplit(study.settings.browser.url)).scheme == "file":
        confinement = _with_the_site(confinement, study, Path(unquote(address.path)))
    with reaper.scratch() as name:
        copy = Path(name).resolve()
        copy_files(folder, (p for p in fixed if not is_under(p, study.records_folder)), copy)
        yield confinement.reading(copy).writing(*filter(None, [traces])), copy


def _with_the_site(confinement: Confinement, study: Study, page: Path) -> Confinement:
    """The page's folder, which may be the checkout itself, and then all but what is private."""
    is_the_home = Path.home().resolve().is_relative_to(page.parent.resolve())
    site = (page if is_the_home else page.parent).resolve()
    protected = {*confinement.protected, *confine.private_places(study)} - {site}
    return replace(
        confinement, usually_read=(*confinement.usually_read, site), protected=tuple(protected)
    )
