"""Records as stored JSON."""

import json
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter

from loop.errors import BadInput
from loop.records import FORMAT, Certificate, Entry, Record

E = TypeVar("E", bound=Entry)


_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (Record, Certificate)
}


def record_path(folder: str, number: int) -> str:
    return f"{folder}/{number:04}/record.json"


def patch_path(folder: str, number: int) -> str:
    return f"{folder}/{number:04}/change.patch"


def certificate_path(folder: str, number: int) -> str:
    return f"{folder}/certificates/{number:04}.json"


def without_evidence(entry: E) -> E:
    return replace(entry, outcomes=tuple(replace(o, evidence=None) for o in entry.outcomes))


def dump(entry: Entry) -> bytes:
    """One line an attempt, so that a record reads well in a diff."""
    values = _ADAPTERS[type(entry)].dump_python(without_evidence(entry), mode="json")
    rows = [
        json.dumps({k: v for k, v in outcome.items() if v not in (None, "")}, ensure_ascii=False)
        for outcome in values.pop("outcomes")
    ]
    head = json.dumps(values, indent=2, ensure_ascii=False).removesuffix("\n}")
    body = ",".join(f"\n    {row}" for row in rows)
    return f'{head},\n  "outcomes": [{body}\n  ]\n}}\n'.encode()


def load(kind: type[E], path: str, data: bytes) -> E:
    try:
        values = json.loads(data)
        if values["format"] > FORMAT:
            raise BadInput(f"{path} has format {values['format']}. Upgrade Nightloop to read it")
        entry: E = _ADAPTERS[kind].validate_python(values)
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path} is damaged ({error}). Restore it from git history") from None
    return entry
