"""YAML within limits, as a tree with its aliases and merges written out."""

import re
from copy import copy
from typing import Any

import yaml

from loop.kit.text_file import CURLY, UNCLOSED, uncurled
from loop.system.text import one_line

TEXT = "tag:yaml.org,2002:str"
_DEPTH, _VALUES, _DIGITS = 20, 10_000, 100
_ENDS = re.compile(r" *+(?:\n|\0|:\s)| ++#")
_ENDS_IN_BRACKETS = re.compile(rf"{_ENDS.pattern}| *+[,:\]}}]")
_UNUSABLE = re.compile(r"[\0\ud800-\udfff]")


class Mistake(Exception):
    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index  # into the settings' text


class Loader(yaml.SafeLoader):
    _depth = _values = 0

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.peek() == "\u00a0":
            self.forward()
            super().scan_to_next_token()

    def scan_plain(self) -> yaml.ScalarToken:
        """Curly quotes around a whole value are quotes. Anywhere else they are letters."""
        start = self.get_mark()
        ends = _ENDS_IN_BRACKETS if self.flow_level else _ENDS
        quoted = CURLY.match(self.buffer, self.pointer)
        if quoted and ends.match(self.buffer, quoted.end()):
            self.forward(len(quoted[0]))
            return yaml.ScalarToken(uncurled(quoted[0]), False, start, start)
        token: yaml.ScalarToken = super().scan_plain()
        token.value = token.value.strip("\u00a0")
        if UNCLOSED.fullmatch(token.value):
            raise Mistake(start.index, "a curly quote is never closed. Use straight quotes")
        if CURLY.fullmatch(token.value):  # it ran over several lines
            return yaml.ScalarToken(uncurled(token.value), False, start, start)
        return token

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # The scanner reads ahead of the composer, in time that grows with the depth.
        self._admit(self.index, self.flow_level, 0)
        super().fetch_flow_collection_start(TokenClass)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        at = event.start_mark.index
        self._depth += 1
        self._admit(at, self._depth)
        node = super().compose_node(parent, index)
        assert node
        if isinstance(event, yaml.AliasEvent):
            node = self._written_out(node, at, self._depth)
        elif isinstance(node, yaml.MappingNode):
            self._merge(node)
        elif isinstance(node, yaml.ScalarNode):
            _check_scalar(node)
        self._depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            kind = node.tag.rpartition(":")[2]
            raise Mistake(node.start_mark.index, f"this is not a valid {kind}. Quote it") from None

    def _admit(self, at: int, depth: int, values: int = 1) -> None:
        self._values += values
        if depth > _DEPTH:
            raise Mistake(at, f"the settings are nested over {_DEPTH} deep. Check the brackets")
        if self._values > _VALUES:
            raise Mistake(at, f"over {_VALUES:,} values, with the aliases written out. Use fewer")

    def _written_out(self, node: yaml.Node, alias: int, depth: int) -> yaml.Node:
        if node.end_mark is None:
            raise Mistake(alias, "this alias stands inside its own anchor. Move it out")
        # Long text counts for more, or a few aliases of it would make gigabytes.
        self._admit(alias, depth, 1 + len(node.value) // 100)
        node = copy(node)
        if isinstance(node, yaml.SequenceNode):
            node.value = [self._written_out(item, alias, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            node.value = [
                tuple(self._written_out(half, alias, depth + 1) for half in pair)
                for pair in node.value
            ]
        return node

    def _merge(self, node: yaml.MappingNode) -> None:
        check_names(node)
        self.flatten_mapping(node)
        node.value = list({key.value: (key, value) for key, value in node.value}.values())
        for key, _ in node.value:
            key.tag = TEXT


def check_names(node: yaml.MappingNode) -> None:
    names = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise Mistake(key.start_mark.index, "expected a name. Quote a value that starts with {")
        if key.value in names:
            raise Mistake(key.start_mark.index, f'"{one_line(key.value)}" is set twice. Keep one')
        names.add(key.value)


def _check_scalar(node: yaml.ScalarNode) -> None:
    if _UNUSABLE.search(node.value):
        raise Mistake(
            node.start_mark.index, "a \\ escape here makes no letter. Use 'single quotes'"
        )
    # No setting is a date, and Python is slow to build a huge number and refuses to print it.
    if node.tag.endswith(":timestamp") or (
        node.tag.endswith((":int", ":float")) and len(node.value) > _DIGITS
    ):
        node.tag = TEXT
