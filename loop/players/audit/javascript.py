"""Reads a bot's JavaScript: the names that it takes from outside itself, and its comments."""

from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

# What computes and cannot look. Math.random is the bot's own, and the time is in `hand`.
_PURE = frozenset(
    """Array ArrayBuffer BigInt BigInt64Array BigUint64Array Boolean DataView Error Float32Array
    Float64Array Infinity Int16Array Int32Array Int8Array Iterator JSON Map Math NaN Number Object
    RangeError RegExp Set String Symbol TypeError Uint16Array Uint32Array Uint8Array
    Uint8ClampedArray WeakMap WeakSet arguments console isFinite isNaN parseFloat parseInt
    structuredClone undefined""".split()  # noqa: SIM905
)
_NAMED_WITHIN = {"function_expression", "generator_function", "class"}
_DECLARATIONS = {"function_declaration", "generator_function_declaration", "class_declaration"}
_FUNCTIONS = {"arrow_function", "method_definition", "class_static_block"}
_FUNCTIONS |= _NAMED_WITHIN | _DECLARATIONS
_NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}


def outside_reads(source: str) -> Iterator[tuple[int, str]]:
    """Each line and name that the script uses and does not declare, or that runs text as code."""
    waiting: list[tuple[Node, frozenset[str]]] = [(_parse(source), _PURE)]
    while waiting:
        node, known = waiting.pop()
        line = node.start_point[0] + 1
        if node.is_error or node.is_missing:
            yield line, "code that cannot be scanned"
        elif node.type == "import" or (node.type in _NAMES and _text(node) not in known):
            yield line, _text(node)
        elif _is_a_constructor(node):
            yield line, "constructor"
        elif node.child_count:
            known = known | names if (names := set(_declared_in(node))) else known
            waiting += [(child, known) for child in node.children]


def without_comments(source: str) -> str:
    """Every line keeps its number."""
    data, waiting = bytearray(source.encode()), [_parse(source)]
    while waiting:  # last first, so that a cut leaves the earlier offsets true
        node = waiting.pop()
        if node.type == "comment":
            data[node.start_byte : node.end_byte] = b"\n" * _text(node).count("\n") or b" "
        waiting += node.children
    return data.decode()


def _parse(source: str) -> Node:
    return Parser(Language(tree_sitter_javascript.language())).parse(source.encode()).root_node


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _is_a_constructor(node: Node) -> bool:
    """That of any function is Function, which runs text with the page's globals."""
    field = {"member_expression": "property", "subscript_expression": "index"}.get(node.type)
    key = node.child_by_field_name(field) if field else None
    return key is not None and _text(key).strip("\"'`") == "constructor"


def _declared_in(node: Node) -> Iterator[str]:
    fields = ["parameters", "parameter"]
    fields += ["name"] * (node.type in _NAMED_WITHIN)
    fields += ["left"] * (node.type == "for_in_statement" and _loop_kind(node) != "")
    for field in fields:
        yield from _bound_by(node.child_by_field_name(field))
    statements = node.named_children
    if node.type == "switch_body":
        statements = [statement for case in statements for statement in case.named_children]
    for statement in statements:
        if statement.type == "lexical_declaration" or statement.type in _DECLARATIONS:
            yield from _bound_by(statement)
    if not node.parent or (node.type == "statement_block" and node.parent.type in _FUNCTIONS):
        yield from _hoisted(node)


def _hoisted(body: Node) -> Iterator[str]:
    waiting = list(body.named_children)
    while waiting:
        node = waiting.pop()
        if node.type == "variable_declaration":
            yield from _bound_by(node)
        elif node.type == "for_in_statement" and _loop_kind(node) == "var":
            yield from _bound_by(node.child_by_field_name("left"))
        if node.type not in _FUNCTIONS:
            waiting += node.named_children


def _loop_kind(loop: Node) -> str:
    kind = loop.child_by_field_name("kind")
    return _text(kind) if kind else ""


def _bound_by(node: Node | None) -> Iterator[str]:
    """The names in a pattern or a declaration, without its keys and default values."""
    if node is None:
        return
    if node.type in _NAMES:
        yield _text(node)
    elif node.type == "variable_declarator" or node.type in _DECLARATIONS:
        yield from _bound_by(node.child_by_field_name("name"))
    elif node.type.endswith("assignment_pattern"):
        yield from _bound_by(node.child_by_field_name("left"))
    elif node.type == "pair_pattern":
        yield from _bound_by(node.child_by_field_name("value"))
    else:
        for child in node.named_children:
            yield from _bound_by(child)
