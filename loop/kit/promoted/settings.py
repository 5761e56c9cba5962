"""settings.json: the judge, the site, and what else the test was certified with."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit, urlunsplit

from pydantic import Field

from ..access import Access
from ..conditions import Condition
from ..redaction import session_tokens
from ..settings import SESSION, SessionSettings
from ..text_file import read_dotenv, read_text
from ..variables import defaults, expand, variables

FILE = "settings.json"
GAME_BUG = "game bug"  # a property in the JUnit file
RECORD = "NIGHTLOOP_RECORD"  # names a folder for the frames of passes
_KILOBYTES = 100_000  # a saved session holds all that the site stored


@contextmanager
def _naming_what_is_unset() -> Iterator[None]:
    try:
        yield
    except KeyError as missing:
        raise LookupError(f"{missing.args[0]} is not set, and the test needs it") from None


class ExportSettings(SessionSettings):
    format: Literal[1]
    timeout: float  # with no default, so that both limits are written out
    max_inputs: int
    study: str = "."  # from here: where `serve` runs, and where .env and storage_state are
    env_folders: tuple[str, ...] = ()  # from the study: those of the files that it extends
    viewport: dict[str, int] | None = None
    modules: tuple[str, ...] = ()  # of the export's own, that the test imports
    module_folders: tuple[str, ...] = ()
    seeds: Mapping[str, int] = Field(default_factory=dict)  # by what happens on each
    seeds_replay: bool = True  # unless the night saw that they do not
    promoted: Mapping[str, Any] = Field(default_factory=dict)  # in a suite, for `promote` alone

    @classmethod
    def read(cls, folder: Path) -> Self:
        settings = cls.model_validate_json(read_text(folder / FILE, _KILOBYTES))
        study = folder / settings.study
        return settings.model_copy(update={"study": str(study if study.is_dir() else folder)})

    @property
    def has_a_fixed_port(self) -> bool:
        return bool(self.serve) and "{port}" not in self.url

    def environment(self) -> dict[str, str]:
        saved = [read_dotenv(Path(self.study, folder)) for folder in (*self.env_folders, ".")]
        return {name: value for env in (*saved, os.environ) for name, value in env.items() if value}

    def secret_values(self) -> dict[str, str]:
        with _naming_what_is_unset():
            return {name: expand(text, self.environment()) for name, text in self.secrets.items()}

    def access(self) -> Access:
        with _naming_what_is_unset():
            return Access.of(self, self.environment(), Path(self.study))

    def private_values(self) -> list[str]:
        """A default that is written here is no secret."""
        written, env = self.secret_templates, self.environment()
        given = (env[name] for name in variables(written) if name in env)
        values = [value for value in given if value not in defaults(written)]
        with suppress(LookupError):  # there is none, so it cannot be shown
            values += session_tokens(self.session())
        return values

    def session(self) -> Any:
        if not self.storage_state:
            return None
        file = Path(self.study) / Path(self.storage_state).expanduser()
        if not (os.environ.get(SESSION) or file.is_file()):
            raise LookupError(f"there is no {file}. Save one, or put its JSON in {SESSION}")
        return json.loads(os.environ.get(SESSION) or read_text(file, _KILOBYTES))

    def moved_to(self, base_url: str) -> Self:
        """At another site. The address keeps its own path and query, and the judge goes along."""
        old, new = urlsplit(self.url), urlsplit(base_url)
        if new.scheme not in ("http", "https") or not new.netloc:
            raise ValueError(f'--base-url "{base_url}" must start with http:// or https://')
        prefix = new.path.rstrip("/")
        prefix = "" if f"{old.path}/".startswith(f"{prefix}/") else prefix
        query = "&".join(filter(None, (new.query, old.query)))
        url = urlunsplit((new.scheme, new.netloc, prefix + old.path, query, old.fragment))
        was, now = f"{old.scheme}://{old.netloc}/", f"{new.scheme}://{new.netloc}{prefix}/"

        def moved(condition: Condition) -> Condition:
            glob = condition.response or condition.url or ""
            for start, place in ((was, now), ("/", f"{prefix}/")):
                if glob.startswith(start):
                    update = {condition.kind: place + glob.removeprefix(start)}
                    return condition.model_copy(update=update)
            return condition

        return self.model_copy(update={"url": url, "judge": tuple(map(moved, self.judge))})
