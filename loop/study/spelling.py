"""Respells a YAML tree as the settings' types expect. Names that the user chose stay as typed."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel

from loop.kit.conditions import Condition
from loop.study.settings import Backend, Milestone, Provider
from loop.study.yaml_loader import TEXT, check_names

_MAPPING, _LIST = "tag:yaml.org,2002:map", "tag:yaml.org,2002:seq"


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
