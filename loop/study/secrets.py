"""Which values are secret in a study, and keeping them out of text, files and environments."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from loop.kit.redaction import occurrences, redact, session_tokens
from loop.system.text import printable

_SECRET_NAME = re.compile(
    r"SECRET|PASSWORD|(^|_)(PASS|PASSWD|PASSPHRASE|PWD?|TOKEN|(API)?KEY|CREDENTIALS?|HEADERS)$",
    re.IGNORECASE,
)
_IN_AN_ADDRESS = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# These stand in files by chance: "2000", "player", "password".
_ORDINARY = re.compile(r".{,4}|[A-Za-z]{,8}")
_LEAST_GUESS, _LEAST_GUESS_IN_A_FILE = 8, 12


@dataclass(frozen=True, repr=False)
class Privacy:
    in_text: frozenset[str]  # taken out of all that a page, a command or a model says
    in_files: Mapping[str, str]  # those that no file may bring into git, each with its name

    @classmethod
    def of(
        cls, named: Mapping[str, str], keys: Iterable[str], env: Mapping[str, str], session: object
    ) -> "Privacy":
        """`named` are the study's secrets, `keys` more variables, `session` its storage_state."""
        guessed = dict.fromkeys(session_tokens(session), "the saved session")
        for name, value in env.items():
            if (name in keys or _SECRET_NAME.search(name)) and not _is_path(value):
                guessed[value.strip()] = name
            guessed |= dict.fromkeys(_IN_AN_ADDRESS.findall(value), name)
        guessed = {value: name for value, name in guessed.items() if len(value) >= _LEAST_GUESS}
        in_files = {v: name for v, name in guessed.items() if len(v) >= _LEAST_GUESS_IN_A_FILE}
        in_files |= {v: name for name, v in named.items() if not _ORDINARY.fullmatch(v)}
        return cls(frozenset([*named.values(), *guessed]), in_files)

    def redact(self, text: str) -> str:
        return redact(text, self.in_text)

    def scrub(self, text: str) -> str:
        # Twice, since a colour code can stand in the middle of a secret.
        clean = printable(redacted := self.redact(text))
        return clean if clean == redacted else self.redact(clean)

    def scrub_source(self, text: str) -> str:
        """For a patch or a file, which must stay usable."""
        return redact(text, self.in_files)

    def brought_by(self, new: bytes, old: bytes = b"") -> str:
        """The name of a secret that the file holds more often than it did, or ""."""
        for value, name in self.in_files.items():
            if (count := occurrences(new, value)) and count > occurrences(old, value):
                return name
        return ""


def without(names: Iterable[str], env: Mapping[str, str]) -> dict[str, str]:
    """Also without variables that hold the same values, as an alias or an address does."""
    names = set(names)
    values = [env[name] for name in names if len(env.get(name, "")) >= _LEAST_GUESS]
    return {
        name: value
        for name, value in env.items()
        if name not in names and value not in values
        if value.startswith("/") or redact(value, values) == value
    }


def _is_path(value: str) -> bool:
    """One key in 64 starts with a slash too."""
    first, slash, _ = value[1:].partition("/")
    return value.startswith("/") and os.access(f"/{first}{slash}", os.F_OK) and bool(first)
