"""Where a setting is wrong, and what was probably meant."""

import difflib
import re
from collections.abc import Sequence

import yaml
from pydantic import BaseModel
from pydantic_core import ErrorDetails

from loop.study.spelling import model_in, names_of
from loop.system.text import clip, one_line


def locate(node: yaml.Node, place: Sequence[str | int]) -> yaml.Node:
    """The deepest name or item on the way to `place`."""
    found = node
    for part in place:
        if isinstance(node, yaml.MappingNode):
            found, node = next((p for p in node.value if p[0].value == part), (found, node))
        elif isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
            found = node = node.value[int(part)]
    return found


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    names = [one_line(part, 80) for part in error["loc"] if isinstance(part, str)]
    under = f" under {'.'.join(names[:-1])}" if len(names) > 1 else ""
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return f'add the setting "{names[-1]}"{under}'
    if error["type"] == "extra_forbidden":
        known = _known_settings(model, names[:-1])
        hint = _suggestion(names[-1], known) or f". Known: {', '.join(known)}"
        return f'unknown setting "{names[-1]}"{under}{hint}'
    return f"{'.'.join(names)}: {reason(error)}" if names else reason(error)


def reason(error: ErrorDetails) -> str:
    given = clip(repr(error["input"]), 80)
    if error["type"] == "model_type":
        return f"expected `name: value` settings, not {given}"
    if error["type"] == "value_error":
        return error["msg"].removeprefix("Value error, ")
    choices = {
        "literal_error": re.findall(r"'(\w+)'", error["msg"]),
        "bool_parsing": ["true", "false"],
    }.get(error["type"], [])
    hint = _suggestion(str(error["input"]), choices)
    return f"{error['msg'].replace('Input should', 'it should')}, not {given}{hint}"


def _suggestion(word: str, choices: Sequence[str]) -> str:
    close = difflib.get_close_matches(word[:80].lower(), choices, n=1)
    return f'. Did you mean "{close[0]}"?' if close else ""


def _known_settings(model: type[BaseModel], names: Sequence[str]) -> list[str]:
    for name in names:
        if field := model.model_fields.get(name):  # else a name that the user chose
            model = model_in(field.annotation) or model
    return names_of(model)
