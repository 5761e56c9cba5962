"""A study as it travels to a worker, which shares no disk with the driver."""

import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from loop.errors import BadInput
from loop.models import key_variables
from loop.records import Files, digest
from loop.study.program import Study
from loop.study.secrets import without
from loop.study.settings import Backend, Settings
from loop.system.files import list_files, read_files, write_files

_LARGEST = 500_000_000  # bytes
_SESSION = ".nightloop-session.json"


@cache
def source_digest() -> str:
    """Values cross as pickles, so both sides must run the same code."""
    package = Path(__file__).parents[2]
    return digest(
        read_files(package, (p for p in list_files(package) if p.endswith((".py", ".js"))))
    )


def _own_env() -> dict[str, str]:
    """Without what Dask's nanny sets. Its fixed hash seed would make a flaky test look steady."""
    import dask.config

    nannys = {**dask.config.get("distributed.nanny.pre-spawn-environ", {}), "PYTHONHASHSEED": 6640}
    return {name: value for name, value in os.environ.items() if value != str(nannys.get(name))}


@dataclass(frozen=True, repr=False)
class StudyBundle:
    name: str
    settings: Settings
    source: bytes
    files: Files
    scripts: frozenset[str]
    links: Mapping[str, str]
    env: Mapping[str, str]
    session: bytes | None
    borrowed: Mapping[str, bool]  # see `Study`
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, study: Study, folder: Path, paths: Sequence[str], vision: Backend) -> "StudyBundle":
        """With .env and the site's secrets, but no model key and no more of the environment."""
        settings, browser = study.settings, study.settings.browser
        links = {
            path: str((folder / path).readlink()) for path in paths if (folder / path).is_symlink()
        }
        plain = [path for path in paths if path not in links]
        if (size := sum((folder / path).stat().st_size for path in plain)) > _LARGEST:
            raise BadInput(
                f"--cluster: the study has {size // 10**6} MB of files, and at most "
                f"{_LARGEST // 10**6} MB go to a worker. Have `setup` fetch the large ones"
            )
        keyless = without(key_variables(settings.coder, settings.vision), study.env)
        env = {name: keyless[name] for name in study.saved_env() if name in keyless}
        env |= study.secret_variables()
        session, trusted = None, {}
        if browser and browser.storage_state:
            session = json.dumps(study.session()).encode()
            browser = browser.model_copy(update={"storage_state": _SESSION})
        if browser and os.path.relpath(study.folder / browser.serve_in, study.folder)[:2] == "..":
            browser = browser.model_copy(update={"serve_in": "."})  # a worker has no other folder
        if browser and browser.certificate:  # git may ignore it, and `serve` may write it
            file = os.path.relpath(study.folder / browser.certificate, study.folder)
            trusted = {} if file.startswith("..") else read_files(study.folder, [file])
        return cls(
            study.name,
            settings.model_copy(update={"browser": browser, "vision": vision}),
            study.source,
            trusted | read_files(folder, plain),
            frozenset(path for path in plain if (folder / path).stat().st_mode & 0o100),
            links,
            env,
            session,
            {
                path: True
                for path in paths
                if study.is_named_by_edit(path) and not study.may_edit(path)
            },
        )

    def unpack(self, folder: Path) -> tuple[Study, list[str]]:
        """The study, and the paths of its files."""
        write_files(folder, {**self.files, _SESSION: self.session})
        for path in self.scripts:
            (folder / path).chmod(0o755)
        for path, target in self.links.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).symlink_to(target)
        study = Study(folder, self.name, self.settings, "", self.source, _own_env() | {**self.env})
        study.borrowed.update(self.borrowed)
        return study, [*self.files, *self.links]
