"""What it takes, beside a commit, to get back the very files that were measured."""

import json

from pydantic import BaseModel

from loop.errors import BadInput
from loop.notebook.filters import with_endings
from loop.system.files import parents_of

FORMAT = 1


class Conditions(BaseModel):
    """Stored as conditions.json. Paths are from the repository's top, but for those of links."""

    format: int = FORMAT
    outside: list[str] = []  # the paths that links bring in
    links: dict[str, str] = {}  # see `layout.Links`
    submodules: list[str] = []  # that were checked out
    absent: set[str] = set()  # files and folders that a sparse checkout left out
    # Where the user's file differed from a checkout of it.
    crlf: set[str] = set()
    lf: set[str] = set()
    executable: set[str] = set()
    filtered: dict[str, str] = {}  # by a blob's id, the SHA-256 of what its filter gave
    # Words for the coder that changed later: the entry that was measured, and the new one.
    prose: dict[str, tuple[str, str]] = {}

    @classmethod
    def load(cls, path: str, data: bytes | None) -> "Conditions":
        try:
            conditions = cls.model_validate(json.loads(data or b"{}"))
        except ValueError:
            raise BadInput(f"{path} is damaged. Restore it from git history") from None
        if conditions.format > FORMAT:
            raise BadInput(f"{path} has format {conditions.format}. Upgrade Nightloop to read it")
        return conditions

    def dump(self, *left_out: str) -> bytes | None:
        """None when there is nothing to say."""
        values = self.model_dump(exclude_defaults=True, exclude=set(left_out))
        text = json.dumps({"format": FORMAT, **values}, indent=2, sort_keys=True, default=sorted)
        return f"{text}\n".encode() if values else None

    def leaves_out(self, path: str) -> bool:
        return bool(self.absent) and not self.absent.isdisjoint((*parents_of(path), path))

    def as_measured(self, path: str, checked_out: bytes) -> bytes:
        ending = b"\r\n" if path in self.crlf else b"\n" if path in self.lf else None
        return with_endings(checked_out, ending) if ending else checked_out
