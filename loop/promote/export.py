"""The files of an export: an ordinary pytest-playwright test that needs no Nightloop."""

import ast
import json
import os
import posixpath
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path

from loop.errors import BadInput
from loop.kit.promoted import settings as promoted
from loop.kit.variables import variables
from loop.models.providers import SERVICES
from loop.notebook.reading import StoredRun
from loop.promote import places
from loop.promote.places import Place
from loop.records import Files
from loop.study.program import PROMPT
from loop.study.settings import Backend, Browser
from loop.system.files import list_files, read_files
from loop.system.templates import WORKFLOWS, templates
from loop.tasks.browser.task import pins_seeds
from loop.tasks.browser.version import read_prompt, test_paths

_PACKAGE = Path(__file__).parents[1]
_NEEDED = (
    *("numpy", "onnxruntime", "pillow", "playwright", "pydantic"),
    *("pytest", "pytest-base-url", "pytest-playwright", "python-dotenv", "rapidocr"),
)
_FOR_A_MODEL = "filelock", "genai-prices", "httpx2", "pathspec", "socksio", "tzdata"
_SDKS = {"anthropic": "anthropic", "gemini": "google-genai", "openai": "openai"}
_templates = templates("loop.promote", WORKFLOWS, shell=shlex.quote, quoted=json.dumps, python=repr)


def champion_files(run: StoredRun) -> Files:
    """With the vision prompt and its frames, whether or not the coder could edit those."""
    names = (n for n in run.snapshot.sources if n == PROMPT or n.startswith("frames/"))
    return {**run.snapshot.read(names), **run.champion}


def export(run: StoredRun, files: Files, place: Place, model: Backend | None) -> Files:
    """By name from the export's folder. `model` makes it a nightly job."""
    browser, name = run.study.settings.browser, run.study.name
    assert browser is not None
    own, roots, foreign = _own_files(run, files)
    libraries = [d for module in foreign for d in packages_distributions().get(module, ())]
    libraries += [*_FOR_A_MODEL, _SDKS[model.provider]] if model else []
    kit = read_files(
        _PACKAGE, (f"kit/{p}" for p in list_files(_PACKAGE / "kit") if "__pyc" not in p)
    )
    folder = place.path(".")
    slug = "-".join(re.findall(r"[A-Za-z0-9]+", folder)) or "game"
    workflow = os.path.relpath(place.root / f".github/workflows/nightloop-{slug}.yml", place.folder)
    values = {
        "name": name,
        "folder": folder if folder == "." else f"./{folder}",
        "model": model and model.model_dump(exclude_defaults=True),
        "secrets": _secret_names(run, browser, model),
        "python": "{}.{}".format(*sys.version_info),
    }
    made = {
        **kit,
        **(_model_files() if model else {}),
        "conftest.py": _templates.get_template("conftest.py.jinja").render(values).encode(),
        promoted.FILE: _settings(run, browser, place, own, roots),
        "requirements.txt": _requirements([*_NEEDED, *libraries]),
        workflow: _templates.get_template("workflow.yml.jinja").render(values).encode(),
    }
    if clash := sorted({*own} & {*made, places.FILE}):
        raise BadInput(f"the study's {clash[0]} has the name of a file of the export. Rename it")
    return {**made, **own}


def _own_files(run: StoredRun, files: Files) -> tuple[Files, list[str], set[str]]:
    """The champion's, the folders that its test imports from, and the libraries that it needs."""
    (test,) = test_paths(files)

    @cache
    def read(path: str) -> bytes | None:
        return run.snapshot.read([path]).get(path)

    roots = list(dict.fromkeys([posixpath.dirname(test) or ".", "."]))
    modules, foreign = import_closure([test], roots, read)
    linked = set(read_prompt(files).frames.values())
    rest = {
        p: d for p, d in files.items() if p != test and (not p.startswith("frames/") or d in linked)
    }
    if len(modules) == 1:
        return {**rest, posixpath.basename(test): files[test]}, [], foreign
    return {**rest, **modules}, roots, foreign


def _settings(
    run: StoredRun, browser: Browser, place: Place, own: Files, roots: list[str]
) -> bytes:
    values = browser.model_dump(include=set(promoted.ExportSettings.model_fields))
    study = Path(os.path.relpath(run.study.folder, place.folder)).as_posix()
    inside = (
        posixpath.relpath(path, root) for root in roots for path in own if path.endswith(".py")
    )
    names = {path.partition("/")[0].removesuffix(".py") for path in inside} - {".."}
    values |= {"modules": sorted(names), "module_folders": roots}
    granted = [c for c in run.history.champion_certificates if c.granted]
    if granted and pins_seeds(run.study.settings):
        values |= {"seeds": granted[-1].pinned, "seeds_replay": bool(granted[-1].pinned)}
    settings = promoted.ExportSettings(format=1, study=study, **values)
    return settings.model_dump_json(indent=2, exclude_defaults=True).encode() + b"\n"


def _requirements(names: Iterable[str]) -> bytes:
    lines = ["# From the versions that the test was measured with, up to the next major ones."]
    for name in sorted({name.lower() for name in names}):
        try:
            installed = version(name).partition("+")[0]
        except PackageNotFoundError:
            lines.append(name)
        else:
            lines.append(f"{name}>={installed},<{int(installed.partition('.')[0]) + 1}")
    return "\n".join([*lines, ""]).encode()


def _secret_names(run: StoredRun, browser: Browser, model: Backend | None) -> list[str]:
    names = variables(" ".join(browser.secrets.values()))
    names += [promoted.SESSION] if browser.storage_state else []
    if model:
        service = SERVICES[model.provider]
        usual = service.key_variable(run.study.env) or service.keys[0]
        names += [model.api_key_env or usual, *model.key_variables]
    return list(dict.fromkeys(names))


def _model_files() -> Files:
    """The model adapters, with their retries and their budget."""

    def read(path: str) -> bytes | None:
        return read_files(_PACKAGE.parent, [path]).get(path) if path.startswith("loop/") else None

    modules, _ = import_closure(["loop/models/__init__.py"], ["."], read)
    return {f"model/{path}": data for path, data in modules.items()}


Read = Callable[[str], bytes | None]


def import_closure(
    start: Sequence[str], roots: Sequence[str], read: Read
) -> tuple[dict[str, bytes], set[str]]:
    """The files that are reached from `start`, and the top-level names that none of them gives."""
    files: dict[str, bytes] = {}
    foreign, waiting = set(), list(start)
    while waiting:
        path = waiting.pop()
        files[path] = source = read(path) or b""
        for level, parts in _imported(source):
            bases = [posixpath.join(path, *[".."] * level)] if level else roots
            found = [p for base in bases for p in _candidates(base, parts) if read(p) is not None]
            waiting += [p for p in dict.fromkeys(found) if p not in files]
            if not (found or level):
                foreign.add(parts[0])
    return files, foreign


def _imported(source: bytes) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield from ((node.level, [*module, alias.name]) for alias in node.names)


def _candidates(base: str, parts: Sequence[str]) -> Iterator[str]:
    for count in range(1, len(parts) + 1):
        stem = posixpath.normpath(posixpath.join(base, *parts[:count]))
        yield from (f"{stem}.py", f"{stem}/__init__.py")
