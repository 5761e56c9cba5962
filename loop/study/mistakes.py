"""How a setting may be spelt, where one is wrong, and what was probably meant."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel
from pydantic_core import ErrorDetails

from loop.kit.conditions import Condition
from loop.study.settings import Backend, Milestone, Provider
from loop.study.yaml_loader import TEXT, check_names
from loop.system.text import clip, one_line

_MAPPING, _LIST = "tag:yaml.org,2002:map", "tag:yaml.org,2002:seq"
_OURS = {"extra_http_headers": "headers", "ignore_https_errors": "certificate"}  # for Playwright's


def model_in(annotation: Any) -> type[BaseModel] | None:
    found = (t for t in _types(annotation) if isinstance(t, type) and issubclass(t, BaseModel))
    return next(found, None)


def names_of(model: type[BaseModel]) -> list[str]:
    return [*model.model_fields, *(["command"] if model is Backend else [])]


def respelt(node: yaml.Node, annotation: Any) -> yaml.Node:
    model = model_in(annotation)
    if model is Milestone and annotation is not Milestone:
        node = _milestones(node)
    if isinstance(node, yaml.SequenceNode):
        node.value = [respelt(item, model) for item in node.value]
    elif isinstance(node, yaml.MappingNode) and model:
        _respell_settings(node, model)
    elif isinstance(node, yaml.MappingNode):
        for _, value in node.value:
            _keep_digits(value)
    elif model is Backend:
        _respell_provider(node)
    elif any(get_origin(each) is Literal for each in _types(annotation)):
        node.value = node.value.lower()
    return node


def _respell_settings(node: yaml.MappingNode, model: type[BaseModel]) -> None:
    for key, _ in node.value:
        if key.value.lower() in names_of(model):
            key.value = key.value.lower()
    check_names(node)
    # Without `provider` or `command`, `model` is PROVIDER:MODEL.
    keys = {key.value for key, _ in node.value}
    provider = "provider" if keys & {"provider", "command"} else "model"
    for index, (key, value) in enumerate(node.value):
        if model is Backend and key.value == provider:
            _respell_provider(value)
        elif field := model.model_fields.get(key.value):
            node.value[index] = key, respelt(value, field.annotation)
            if issubclass(model, Condition) and str in _types(field.annotation):
                _keep_digits(value)


def _respell_provider(node: yaml.Node) -> None:
    if isinstance(node, yaml.ScalarNode):
        provider, colon, rest = node.value.partition(":")
        if provider.lower() in get_args(Provider):
            node.value = provider.lower() + colon + rest


def _keep_digits(node: yaml.Node) -> None:
    """As numbers, the password 0123 would be 83, and `reads: 1.50` would look for 1.5."""
    if node.tag.endswith((":int", ":float")):
        node.tag = TEXT


def _milestones(node: yaml.Node) -> yaml.Node:
    """Every way to write them becomes a list of mappings with a `name`, lines kept."""
    if isinstance(node, yaml.SequenceNode):
        items = node.value
    elif not isinstance(node, yaml.MappingNode):
        return node
    elif any(isinstance(body, yaml.MappingNode) for _, body in node.value) or not node.value:
        items = [yaml.MappingNode(_MAPPING, [pair], pair[0].start_mark) for pair in node.value]
    else:
        items = [node]
    for item in items:
        if isinstance(item, yaml.MappingNode) and len(item.value) == 1:
            [(name, body)] = item.value
            if isinstance(body, yaml.MappingNode):
                named = any(key.value.lower() == "name" for key, _ in body.value)
                label = yaml.ScalarNode(TEXT, "name", name.start_mark)
                item.value = body.value if named else [(label, name), *body.value]
    return yaml.SequenceNode(_LIST, items, node.start_mark)


def _types(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _types(argument)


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
        hint = _suggestion(_OURS.get(names[-1], names[-1]), known) or f". Known: {', '.join(known)}"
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
