"""The conditions that a judge or a milestone is written in."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from .regions import Region

_KINDS = {
    "response": "a 2xx reply arrives from {}",
    "websocket": "a WebSocket message from the server matches /{}/",
    "url": "the page's address matches {}",
    "visible": "`{}` is visible",
    "js": "`{}` is true in the canvas's frame",
    "changes": "the canvas region {} looks different",
    "reads": "text on the canvas matches /{}/",
    "sees": 'the vision model sees "{}"',
}


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    response: str | None = None
    count: int | None = Field(default=None, ge=0)
    sent: Pattern | None = None
    body: Pattern | None = None
    websocket: Pattern | None = None
    url: str | None = None
    visible: str | None = None
    js: str | None = None
    changes: Region | None = None
    reads: Pattern | None = None
    sees: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _KINDS) != 1:
            raise ValueError(f"a condition is one of {', '.join(_KINDS)}; use a list for several")
        for name in ("count", "sent", "body"):
            if getattr(self, name) is not None and not self.response:
                raise ValueError(f"{name} goes with response")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if getattr(self, kind))

    def describe(self) -> str:
        value = list(self.changes) if self.changes else getattr(self, self.kind)
        times = "" if self.count is None else f", exactly {self.count} time(s)"
        sent = f", for a request that matches /{self.sent}/" if self.sent else ""
        body = f", with a body that matches /{self.body}/" if self.body else ""
        return _KINDS[self.kind].format(value) + sent + body + times


def url_matches(glob: str, url: str) -> bool:
    """`**` is anything, `*` stops at a slash, `{a,b}` is either. A query may be left out."""
    parts = [part for part in re.split(r"(\*\*|\*|\{[^{}]*+\})", glob) if part]
    if glob.startswith("/"):
        if not (origin := re.match(r"\w++://[^/]*+", url)):
            return False
        parts.insert(0, origin[0] + parts.pop(0))
    ends = _ends(parts, url)
    return len(url) in ends or len(re.split(r"[?#]", url, maxsplit=1)[0]) in ends


def _ends(parts: Sequence[str], url: str) -> Collection[int]:
    """Where a match can end. A regular expression would backtrack for each star in turn."""
    ends: Collection[int] = (0,)
    for part in parts:
        if not ends:
            break
        if part == "**":
            ends = range(min(ends), len(url) + 1)
        elif part == "*":
            reached: set[int] = set()
            for start in sorted(ends):
                if start not in reached:
                    slash = url.find("/", start)
                    reached.update(range(start, (len(url) if slash < 0 else slash) + 1))
            ends = reached
        else:
            is_choice = part.startswith("{") and part.endswith("}")
            texts = [t for t in (part[1:-1].split(",") if is_choice else [part]) if t in url]
            ends = {end + len(t) for t in texts for end in ends if url.startswith(t, end)}
    return ends
