"""What `confine` in program.md allows to edited code, and to a coder command."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from loop.errors import BadInput, EnvironmentFailure
from loop.notebook.repository import Repository
from loop.notebook.state import state_folder
from loop.study.program import PROGRAM, Study
from loop.system import installed, reaper
from loop.system.confinement import Confinement, why_unavailable

_NIGHTLOOP = Path(__file__).resolve().parents[1]


def require_confinement(study: Study) -> None:
    """Raises EnvironmentFailure if the study asks for more than this system can do."""
    if (confine := study.settings.confine) and (why := why_unavailable(confine.network)):
        fix = (
            "Remove `confine` from"
            if why_unavailable(True)
            else "Write `confine: {network: true}` in"
        )
        raise EnvironmentFailure(f"this system cannot confine edited code: {why}. {fix} {PROGRAM}")


def of_edits(study: Study, base: Path, programs: Iterable[Path] = ()) -> Confinement | None:
    """With no folder of its own yet. The setting's paths are relative to `base`."""
    if not (confine := study.settings.confine):
        return None
    require_confinement(study)
    users = [*_users_folders(study), base.resolve()]
    found = installed.programs_and_libraries(study.env, programs)
    # A virtual environment in the checkout is a library, and the checkout's own `bin` is not.
    libraries = [
        path
        for path in sorted(found)
        if installed.is_installation(path) or not any(map(path.resolve().is_relative_to, users))
    ]
    return Confinement(
        read=tuple(_existing(study, base, confine.read)),
        write=tuple(_existing(study, base, confine.write)),
        listed=(_NIGHTLOOP.parent,),  # or Python would not find Nightloop, where that is a checkout
        usually_read=(*libraries, _NIGHTLOOP),
        usually_written=tuple(installed.devices()),
        protected=(*users, Path.home().resolve(), reaper.scratch_root().resolve()),
        network=confine.network,
    )


def of_a_coder(study: Study) -> Confinement | None:
    """An agent needs its login, its own settings and the network."""
    if not study.settings.confine:
        return None
    require_confinement(study)
    protected = tuple(_users_folders(study))
    return Confinement(
        usually_written=(Path("/"),), protected=protected, network=True, is_trusted=True
    )


def private_places(study: Study) -> list[Path]:
    """Those that stay closed even where the checkout is opened."""
    places = [folder / ".env" for folder in study.env_folders]
    places.append(study.folder / study.records_folder)
    if (browser := study.settings.browser) and browser.storage_state:
        places.append(study.folder / Path(browser.storage_state).expanduser())
    with suppress(BadInput):  # a cluster's worker has no repository
        repository = Repository(study)
        places += [repository.git.top / ".env", repository.git_dir]
        places.append(state_folder(repository, study.name).parent)
    return [place.resolve() for place in places]


def _users_folders(study: Study) -> list[Path]:
    """The checkout, git's folder, the state folder and the study's parents. None is in another."""
    folders = {study.folder, *(parent.path for parent in study.parents)}
    with suppress(BadInput):
        repository = Repository(study)
        git_dir = repository.git_dir
        folders |= {repository.git.top, git_dir.parent if git_dir.name == ".git" else git_dir}
        folders.add(state_folder(repository, study.name).parent)
    folders = {folder.resolve() for folder in folders}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def _existing(study: Study, base: Path, names: Iterable[str]) -> Iterable[Path]:
    for name in names:
        if not os.path.exists(path := base / os.path.expanduser(name)):  # noqa: PTH110, PTH111
            raise study.error("confine", f"there is no {path} to allow. Make it first")
        yield Path(os.path.normpath(path))
