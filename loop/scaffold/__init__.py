"""Writes new studies: the practice one, and a user's own."""

import importlib.util
import json
import sys
from itertools import count
from pathlib import Path
from types import ModuleType

from pydantic import ValidationError

from loop.errors import BadInput
from loop.files import read_files, write_files
from loop.notebook.repository import create_repository, is_repository
from loop.settings import Browser
from loop.study import PROGRAM, PROMPT

_TEMPLATES = Path(__file__).with_name("templates")
_SERVE = b"nightloop sandbox --port {port}"


def _practice_folder() -> Path:
    """The checkout's root, or its copy that the wheel puts beside `loop`."""
    root = Path(__file__).resolve().parents[2]
    return root / "nightloop_practice" if (root / "nightloop_practice").is_dir() else root


def practice_site() -> ModuleType:
    """Loaded by path, because a user's project may have a `sandbox` of its own."""
    path = _practice_folder() / "sandbox" / "__init__.py"
    spec = importlib.util.spec_from_file_location("nightloop_sandbox", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write_demo(folder: Path | None, layout: int | None) -> Path:
    """A folder that already holds the practice study is left as it is, to be resumed."""
    if folder is None:
        names = (Path("nightloop-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
        folder = next(name for name in names if not name.exists())
    files = read_files(_practice_folder(), [PROGRAM, PROMPT, "sandbox/test_spin.py"])
    serve = _SERVE + (b" --layout %d" % layout if layout else b"") + b"\n"
    files[PROGRAM] = files[PROGRAM].replace(_SERVE + b"\n", serve)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        program = read_files(folder, [PROGRAM]).get(PROGRAM, b"")
        if (_SERVE if layout is None else serve) not in program:
            raise BadInput(f"{folder} holds something other than this demo. Name a new folder")
        return folder
    write_files(folder, {**files, ".gitignore": b".env\n__pycache__/\n"})
    create_repository(folder, first_commit="Start the practice study")
    return folder


def write_study(folder: Path, url: str | None, command: str | None) -> tuple[list[Path], bool]:
    """The files written, and whether a repository had to be made."""
    if bool(url) == bool(command):
        raise BadInput("give either --url URL for a game, or --command CMD for another metric")
    if folder.is_file() or (folder / PROGRAM).exists():
        raise BadInput(
            f"{folder if folder.is_file() else folder / PROGRAM} exists. Name a new folder"
        )
    if url:
        try:
            Browser.model_validate({"url": url, "serve": "any", "judge": {"js": "true"}})
        except ValidationError:
            raise BadInput(f'--url "{url}" must start with http://, https:// or file:///') from None
        names = {PROGRAM: "browser.md", PROMPT: "prompt.md", "test_game.py": "test.py.txt"}
    else:
        names = {PROGRAM: "command.md"}
    value = json.dumps(url or command, ensure_ascii=False).encode()
    files = {
        path: (_TEMPLATES / template).read_bytes().replace(b"VALUE", value)
        for path, template in names.items()
        if not (folder / path).exists()
    }
    write_files(folder, files)
    if new_repository := not is_repository(folder):
        create_repository(folder)
    return [folder / path for path in files], new_repository
