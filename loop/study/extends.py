"""`extends`: a program.md that takes the settings of another file, and overrides some."""

import os
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml

from loop.kit.settings import ANY_CERTIFICATE
from loop.study.front_matter import EXAMPLE, Document
from loop.study.mistakes import model_in
from loop.study.settings import Backend, Settings, Viewport
from loop.study.text_file import shown_path
from loop.study.yaml_loader import TEXT

_MOST_FILES = 20
_PATHS = (
    *("browser.storage_state", "browser.certificate", "browser.serve_in"),
    *("confine.read", "confine.write"),
)


def read_chain(program: Path) -> list[Document]:
    """The program, then the file that it extends, and so on."""
    chain = [Document.read(program)]
    while (named := _at(chain[-1].tree(Settings, EXAMPLE), "extends")) and not _is_null(named):
        last, at = chain[-1], named.start_mark.index
        if not (isinstance(named, yaml.ScalarNode) and named.value):
            raise last.error(at, "extends: name one file, such as ../site.md")
        path = last.path.parent / os.path.expanduser(named.value.replace("\\", "/"))  # noqa: PTH111
        path = path / program.name if os.path.isdir(path) else path  # noqa: PTH112
        if not os.path.isfile(path):  # noqa: PTH113
            raise last.error(at, f"extends: there is no file {os.path.normpath(path)[:300]}")
        if any(path.samefile(document.path) for document in chain):
            circle = " extends ".join(str(shown_path(document.path)) for document in chain)
            raise last.error(at, f"extends: this goes in a circle: {circle} extends {named.value}")
        if len(chain) == _MOST_FILES:
            raise last.error(at, f"extends: the chain is over {_MOST_FILES} files long")
        read = Document.read_yaml if path.suffix in (".yml", ".yaml") else Document.read
        chain.append(read(path.parent.resolve() / path.name))
    return chain


def settings_of(chain: Sequence[Document]) -> Settings:
    """A mistake is reported in the file that has it."""
    program, *parents = chain
    trees = [_as_inherited(parent, program.path.parent) for parent in reversed(parents)]
    tree = reduce(partial(_merged, Settings), [*trees, program.tree(Settings, EXAMPLE)])
    return program.validated(tree, Settings, parents)


def _as_inherited(parent: Document, study: Path) -> yaml.Node:
    """What is on the user's disk is named from the parent's folder, and `serve` runs there."""
    tree, way = parent.tree(Settings, EXAMPLE), os.path.relpath(parent.path.parent, study)
    tree.value = [pair for pair in tree.value if pair[0].value != "name"]
    browser, serve = _at(tree, "browser"), _at(tree, "browser", "serve")
    if browser and serve and not _at(browser, "serve_in"):
        pair = (yaml.ScalarNode(TEXT, text, serve.start_mark) for text in ("serve_in", "."))
        browser.value.append(tuple(pair))
    for node in (node for place in _PATHS for node in _texts(_at(tree, *place.split(".")))):
        if not node.value.startswith("~") and node.value.lower() != ANY_CERTIFICATE:
            node.value = os.path.normpath(Path(way, node.value))
    return tree


def _merged(annotation: Any, parent: yaml.Node, child: yaml.Node) -> yaml.Node:
    """Name by name. A list, a condition and a back end are each one value."""
    model = model_in(annotation)
    is_whole = model in (Backend, Viewport) or get_origin(annotation) is tuple
    if is_whole or not all(isinstance(node, yaml.MappingNode) for node in (parent, child)):
        return child
    fields = model.model_fields if model else {}
    pairs = {key.value: (key, value) for key, value in parent.value}
    if "serve" in fields and _at(child, "serve"):
        pairs.pop("serve_in", None)
    for key, value in child.value:
        kind = fields[key.value].annotation if key.value in fields else None
        _, old = pairs.get(key.value, (key, key))
        pairs[key.value] = key, _merged(kind, old, value)
        if _is_null(value) and type(None) not in get_args(kind):
            del pairs[key.value]
    return yaml.MappingNode(child.tag, list(pairs.values()), child.start_mark)


def _at(node: yaml.Node | None, *names: str) -> yaml.Node | None:
    for name in names:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        node = next((value for key, value in pairs if key.value == name), None)
    return node


def _texts(node: yaml.Node | None) -> Iterator[yaml.Node]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node] if node else []
    return (item for item in items if item.tag == TEXT and isinstance(item.value, str))


def _is_null(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")
