"""Finds the practice study and its games, in a checkout or in the wheel."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType


def practice_folder() -> Path:
    """The checkout's root, or its copy that the wheel puts beside `loop`."""
    root = Path(__file__).resolve().parents[2]
    return root / "nightloop_practice" if (root / "nightloop_practice").is_dir() else root


def practice_games() -> dict[str, Path]:
    found = sorted(practice_folder().glob("sandbox/games/*/game.yaml"))
    return {path.parent.name: path for path in found}


def practice_site() -> ModuleType:
    """Loaded by path, because a user's project may have a `sandbox` of its own."""
    path = practice_folder() / "sandbox" / "__init__.py"
    spec = importlib.util.spec_from_file_location("nightloop_sandbox", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
