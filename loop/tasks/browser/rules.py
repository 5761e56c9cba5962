"""What an edit may not do to a test: reach past the player, or get out of being run."""

import ast
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import packages_distributions

from loop.records import Files
from loop.system.text import one_line

IMPORTS = (
    *("collections", "contextlib", "dataclasses", "decimal", "enum", "functools", "itertools"),
    *("json", "math", "playwright.sync_api", "pytest", "re", "statistics", "time", "typing"),
)
FIXTURES = ("page", "game", "vision", "replies", "secrets")
SCRIPT = "runs a script in the page. Use real input, and look at the screen"
NETWORK = "reaches the network. The `replies` fixture shows what the server said"
EVENT = "listens for something that a player does not see. Use the `replies` fixture"
BROWSER = "changes the browser behind the player's back"
FILES = "reaches files or processes"
SKIP = "gets out of the test. Play the round, or let it fail"
HIDDEN = "hides what the test calls. Write each call out plainly"
ATTRIBUTES = {
    name: reason
    for reason, names in {
        SCRIPT: "evaluate evaluate_all evaluate_handle eval_on_selector eval_on_selector_all "
        "wait_for_function add_init_script add_script_tag add_style_tag set_content "
        "expose_function expose_binding dispatch_event get_property get_properties json_value",
        NETWORK: "request requests route route_from_har route_web_socket fulfill expect_request "
        "expect_request_finished expect_response expect_websocket set_offline "
        "set_extra_http_headers service_workers workers",
        BROWSER: "browser clock new_cdp_session new_context add_cookies set_storage_state "
        "sync_playwright tracing remove_listener",
        FILES: "set_input_files set_files save_as storage_state pdf sys os io codecs",
        HIDDEN: "builtins bltns modules inspect operator attrgetter methodcaller MonkeyPatch "
        "get_type_hints ForwardRef f_back f_globals f_locals f_builtins gi_frame cr_frame tb_frame "
        "usefixtures",
    }.items()
    for name in names.split()
}
SKIPS = ("skip", "skipif", "xfail", "importorskip", "exit")  # of pytest; a game has such buttons
EVERYDAY = {"open": FILES, "exit": SKIP, "quit": SKIP}  # unless the test gives them a meaning
NAMES = {
    "SystemExit": SKIP,
    **dict.fromkeys(("eval", "exec", "compile", "globals", "locals", "vars"), HIDDEN),
    **dict.fromkeys(("getattr", "setattr", "delattr", "pytest_plugins"), HIDDEN),
}
LISTENING = ("on", "once", "expect_event", "wait_for_event")
PLAYERS_EVENTS = ("dialog", "popup", "page", "load", "domcontentloaded", "framenavigated", "close")
HARNESS_FILES = ("conftest.py", "pytest.ini", "sitecustomize.py", "usercustomize.py")


@dataclass(frozen=True)
class _Breach:
    name: str  # what `browser.allow` would list
    reason: str
    code: str = ""  # the champion may keep this very code; without it, any use of the name
    line: int = 1


def broken_rules(
    files: Files, champion: Files, helpers: Collection[str], allow: Collection[str]
) -> str:
    """Every new breach, in words, or "". `helpers` are the person's own modules, by path."""
    said = [
        f"{path} would change how the test is run. Leave it out."
        for path in files
        if path.rpartition("/")[2] in HARNESS_FILES and files[path] != champion.get(path)
    ]
    own = _modules([*files, *champion, *helpers])
    # What the person wrote stands: the rules bind the coder.
    standing = Counter((b.name, b.code) for _, b in _breaches(champion, own))
    for path, breach in _breaches(files, own):
        key = breach.name, breach.code
        if standing[key]:
            standing[key] -= bool(breach.code)
        elif not any(_covers(name, breach.name) for name in allow):
            said.append(f"{path}:{breach.line}: `{one_line(breach.name, 60)}` {breach.reason}.")
    said = list(dict.fromkeys(said))
    return " ".join([*said[:6], *([f"And {len(said) - 6} more."] if said[6:] else [])])


def _breaches(files: Files, own: Collection[str]) -> Iterator[tuple[str, _Breach]]:
    for path in sorted(path for path in files if path.endswith(".py")):
        module = ast.parse(files[path])
        found = [
            *_of_imports(module, own),
            *_of_code(module),
            *_of_everyday_words(module),
            *_of_fixtures(module),
        ]
        yield from ((path, breach) for breach in sorted(found, key=lambda breach: breach.line))


def _of_imports(module: ast.Module, own: Collection[str]) -> Iterator[_Breach]:
    reason = f"may not be imported. These may: {', '.join(IMPORTS)}"
    for node in ast.walk(module):
        refused = []
        if isinstance(node, ast.Import):
            refused = [alias.name for alias in node.names if not _may_import(alias.name, own)]
        elif isinstance(node, ast.ImportFrom):
            for name in (alias.name for alias in node.names):
                why = HIDDEN if name == "*" else _against_attribute(name, node)
                if node.module == "pytest" and name in SKIPS:
                    why = SKIP
                if why:
                    yield _Breach(name, why, line=node.lineno)
                forms = str(node.module), f"{node.module}.{name}"
                if not (node.level or any(_may_import(form, own) for form in forms)):
                    refused.append(forms[0])
        yield from (_Breach(name, reason, line=getattr(node, "lineno", 1)) for name in refused)


def _may_import(name: str, own: Collection[str]) -> bool:
    # A file named after a library does not take its place: the library may be loaded already.
    listed = any(_covers(allowed, name) for allowed in (*IMPORTS, "__future__"))
    return listed or (name in own and name.partition(".")[0] not in _libraries())


def _of_code(module: ast.Module) -> Iterator[_Breach]:
    calls = {node.func: node for node in ast.walk(module) if isinstance(node, ast.Call)}
    for node in ast.walk(module):
        if isinstance(node, ast.MatchClass):
            for name in node.kwd_attrs:
                if why := _against_attribute(name, node):
                    yield _Breach(name, why, ast.dump(node), node.lineno)
        elif isinstance(node, ast.Attribute | ast.Name):
            name, why = _use(node, calls.get(node))
            if why:
                yield _Breach(name, why, ast.dump(calls.get(node, node)), node.lineno)


def _of_everyday_words(module: ast.Module) -> Iterator[_Breach]:
    nodes = list(ast.walk(module))
    pytests = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if "pytest" in (alias.name, getattr(node, "module", ""))
    }
    given = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    given |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    given |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in EVERYDAY.keys() - given:
            yield _Breach(node.id, EVERYDAY[node.id], node.id, node.lineno)
        elif isinstance(node, ast.Attribute) and node.attr in SKIPS:
            root = ast.unparse(node).partition(".")[0]
            if root in pytests:
                yield _Breach(node.attr, SKIP, ast.dump(node), node.lineno)


def _use(node: ast.Attribute | ast.Name, call: ast.Call | None) -> tuple[str, str]:
    """The name that this node uses, and what is wrong with that, if anything."""
    texts = [_text(argument) for argument in call.args] if call else []
    keywords = {word.arg: _text(word.value) for word in call.keywords} if call else {}
    if isinstance(node, ast.Attribute):
        name, event = node.attr, texts[0] if texts else keywords.get("event")
    elif node.id == "getattr" and texts[1:] and texts[1]:
        name, event = texts[1], None
    elif node.id.startswith("__") and node.id != "__name__":
        return node.id, HIDDEN
    else:
        return node.id, NAMES.get(node.id, "")
    if name in LISTENING and event not in PLAYERS_EVENTS:
        return name, EVENT
    if name == "screenshot" and keywords.keys() & {"path", None}:
        return name, FILES
    return name, _against_attribute(name, node)


def _against_attribute(name: str, node: ast.AST) -> str:
    is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    if name.startswith("_") and name not in ("__init__", "__name__"):
        return "" if is_own and not name.startswith("__") else HIDDEN
    return ATTRIBUTES.get(name, "")


def _of_fixtures(module: ast.Module) -> Iterator[_Breach]:
    """pytest's own fixtures, such as `request` and `monkeypatch`, reach the whole process."""
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    fixtures = [f for f in functions if any("fixture" in ast.dump(d) for d in f.decorator_list)]
    known = {*FIXTURES, *(fixture.name for fixture in fixtures)}
    reason = f"is not a fixture that a test may ask for. These are: {', '.join(FIXTURES)}"
    for function in (f for f in functions if f in fixtures or f.name.startswith("test")):
        asked = function.args.args[: len(function.args.args) - len(function.args.defaults)]
        for argument in (*asked, *function.args.kwonlyargs):
            if argument.arg not in known:
                yield _Breach(argument.arg, reason, line=argument.lineno)


def _modules(paths: Collection[str]) -> set[str]:
    """The names that could import these files."""
    found = set()
    for path in (path for path in paths if path.endswith(".py")):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        found |= {".".join(parts[start:]) for start in range(len(parts))}
    return found


@cache
def _libraries() -> set[str]:
    return {*sys.stdlib_module_names, *packages_distributions(), "loop"}


def _covers(allowed: str, name: str) -> bool:
    return f"{name}.".startswith(f"{allowed}.")


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
