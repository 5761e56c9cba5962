"""Describes an interface as short facts, and holds it to those of the release.

A fact names only what a user can see, so no internal class or module is ever part of one.
"""

import dataclasses
import inspect
import json
from collections import defaultdict
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from studies import ROOT

RELEASE = ROOT / "tests" / "stored" / "release-826a2b7"
REQUIRES = "requires "
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "text", list: "list"}


def assert_kept(section, now):
    """`now` has facts by subject. A subject may gain any fact but a requirement, and lose none."""
    released = json.loads((RELEASE / "interface.json").read_text())[section]
    breaks = [f"{subject} is gone" for subject in released if subject not in now]
    for subject in released.keys() & now.keys():
        old, new = set(released[subject]), set(now[subject])
        breaks += [f"{subject} lost: {f}" for f in old - new if not f.startswith(REQUIRES)]
        breaks += [f"{subject} now {f}" for f in new - old if f.startswith(REQUIRES)]
    assert not breaks, "\n".join(["This breaks users of the release:", *sorted(breaks)])


def json_facts(value, path="$"):
    """Every key at every depth, and the type of each value that is not null."""
    yield path
    if value is not None:
        yield f"{path} is {_JSON_TYPES.get(type(value), 'object')}"
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_facts(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from json_facts(item, f"{path}[]")


def command_facts(command, name):
    """Of a command and those under it. An argument is known by its place, and not its name."""
    found = {name: []}
    hints = get_type_hints(command.callback) if command.params and command.callback else {}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        spellings = [*each.opts, *each.secondary_opts]
        for label in [f"argument {arguments.index(each) + 1}"] if each in arguments else spellings:
            found[name] += [label, *_choices(label, hints.get(each.name))]
            found[name].append(REQUIRES + label if each.required else _default(label, each.default))
            if each not in arguments:
                found[name].append(f"{label} takes {'no' if each.is_flag else 'a'} value")
            if each.multiple:
                found[name].append(f"{label} may be repeated")
    for word, under in getattr(command, "commands", {}).items():
        found |= command_facts(under, f"{name} {word}")
    return found


def setting_facts(model, name, given=None):
    """Of a file's settings, and of each mapping in them. `given` is the mapping's own default."""
    found = defaultdict(list)
    for key, field in model.model_fields.items():
        key, default = field.alias or key, getattr(given, key, None)
        found[name] += [key, *_choices(key, field.annotation)]
        if field.is_required():
            found[name].append(REQUIRES + key)
        elif not given:
            default = field.get_default(call_default_factory=True)
        if (given or not field.is_required()) and not isinstance(default, BaseModel):
            found[name].append(_default(key, default))
        for part in _parts(field.annotation):
            if inspect.isclass(part) and issubclass(part, BaseModel):
                found |= setting_facts(part, f"{name} {key}", default or None)
    return found


def stored_facts(kind, path="$"):
    """The keys of a stored dataclass, with those that are written only where they apply."""
    hints = get_type_hints(kind)
    for field in dataclasses.fields(kind):
        if field.name != "evidence":  # it stays out of git
            key = f"{path}.{field.name}"
            yield from (key, *_choices(key, hints[field.name]))
            for part in filter(dataclasses.is_dataclass, _parts(hints[field.name])):
                yield from stored_facts(part, key)


def signature_facts(function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters, 1):
        is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        label = parameter.name if is_named else f"argument {place}"
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"any number of arguments from place {place}"
        elif parameter.kind is not parameter.VAR_KEYWORD:
            yield label
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{label} may be given in place {place}"
            if parameter.default is parameter.empty:
                yield REQUIRES + label
            elif isinstance(parameter.default, NoneType | str | int | float | tuple):
                yield _default(label, parameter.default)


def methods(kind):
    functions = inspect.getmembers(kind, inspect.isfunction)
    return {name: function for name, function in functions if not name.startswith("_")}


def _parts(annotation):
    """An annotation, and all that it is made of."""
    yield annotation
    if get_origin(annotation) in (Annotated, Union, UnionType, tuple, list, dict):
        for part in get_args(annotation):
            yield from _parts(part)


def _choices(label, annotation):
    literals = [part for part in _parts(annotation) if get_origin(part) is Literal]
    return [f"{label} may be {choice!r}" for part in literals for choice in get_args(part)]


def _default(label, value):
    plain = json.loads(json.dumps(to_jsonable_python(value)), parse_int=float)  # 60 is 60.0
    return f"{label} defaults to {plain!r}"
