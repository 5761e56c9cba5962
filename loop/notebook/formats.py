"""Records as stored JSON."""

import json
import re
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter

from loop.errors import BadInput
from loop.records import FORMAT, Certificate, Entry, Record, Stop
from loop.study.settings import Settings

E = TypeVar("E", bound=Entry)
S = TypeVar("S", Record, Certificate, Stop)
_SELDOM = ("checks", "rival_checks", "mutated")
_LISTS = ("outcomes", "rivals", "controls", *_SELDOM)
_IN_ROWS = (*_LISTS, "mutants")
_LEFT_OUT_AT_ZERO = (
    *("path", "dead_from", "suspicions", "states", "metrics", "virtual", "unstepped"),
    *("breaches", "readings", "answered"),
)
_KINDS = {
    Record: r"\d+/record\.json",
    Certificate: r"certificates/\d+\.json",
    Stop: r"stops/\d+\.json",
}
_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (Record, Certificate, Stop)
}


def record_path(folder: str, number: int) -> str:
    return f"{folder}/{number:04}/record.json"


def patch_path(folder: str, number: int) -> str:
    return f"{folder}/{number:04}/change.patch"


def certificate_path(folder: str, number: int) -> str:
    return f"{folder}/certificates/{number:04}.json"


def stop_path(folder: str, number: int) -> str:
    return f"{folder}/stops/{number:04}.json"


def conditions_path(folder: str) -> str:
    return f"{folder}/conditions.json"


def settings_path(folder: str) -> str:
    return f"{folder}/settings.json"


def dump_settings(settings: Settings) -> bytes:
    """What `extends` came to. A parent may be kept out of git for what its other settings hold."""
    credentials = {"secrets", "headers", "http_credentials"}
    private: Any = {"coder": True, "vision": True, "notify": True, "browser": credentials}
    values = settings.model_dump(mode="json", exclude=private, exclude_defaults=True)
    return json.dumps({"format": 1, "settings": values}, indent=2).encode() + b"\n"


def load_settings(data: bytes, today: Settings) -> Settings:
    """Headers are part of the task and are not stored, so they are taken to be today's."""
    values = json.loads(data)["settings"]
    if today.browser and "browser" in values:
        values["browser"]["headers"] = today.browser.headers
    return Settings.model_validate(values)


def kind_of(folder: str, path: str) -> type | None:
    """What a file under a run's folder of records holds."""
    for kind, pattern in _KINDS.items():
        if re.fullmatch(pattern, path.removeprefix(f"{folder}/")):
            return kind
    return None


def dump_stop(stop: Stop) -> bytes:
    return _ADAPTERS[Stop].dump_json(stop, indent=2) + b"\n"


def without_evidence(entry: E) -> E:
    lists: dict[str, Any] = {
        name: tuple(replace(o, evidence=None) if o.evidence else o for o in getattr(entry, name))
        for name in _LISTS
    }
    return replace(entry, **lists)


def dump(entry: Entry) -> bytes:
    """One line an attempt, so that a record reads well in a diff."""
    values = _ADAPTERS[type(entry)].dump_python(without_evidence(entry), mode="json")
    for name in (
        "dropped",
        "waits",
        "gain",
        "paired",
        "clocks_differ",
        "seal",
        "starts_over",
        "mutants",
        "seen",
        "pinned",
        *_SELDOM,
    ):
        if not values.get(name):
            values.pop(name, None)
    lists = {name: ",".join(map(_row, values.pop(name))) for name in _IN_ROWS if name in values}
    head = json.dumps(values, indent=2, ensure_ascii=False).removesuffix("\n}")
    body = "".join(f',\n  "{name}": [{rows}\n  ]' for name, rows in lists.items())
    return f"{head}{body}\n}}\n".encode()


def _row(outcome: dict[str, object]) -> str:
    kept = {
        key: value
        for key, value in outcome.items()
        if value not in (None, "") and (value or key not in _LEFT_OUT_AT_ZERO)
    }
    return f"\n    {json.dumps(kept, ensure_ascii=False)}"


def load(kind: type[S], path: str, data: bytes) -> S:
    try:
        values = json.loads(data)
        if values["format"] > FORMAT:
            raise BadInput(f"{path} has format {values['format']}. Upgrade Nightloop to read it")
        entry: S = _ADAPTERS[kind].validate_python(values)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadInput(f"{path} is damaged ({error}). Restore it from git history") from None
    return entry
