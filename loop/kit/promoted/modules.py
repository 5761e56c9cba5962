"""Keeps an export's modules and its suite's apart, whatever their names."""

import importlib
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import pytest


def step_aside(here: Path, config: pytest.Config) -> None:
    """Undoes what pytest did to import the export's conftest.py."""
    with suppress(ValueError):
        sys.path.remove(str(here))
    ours = sys.modules.get("conftest")
    if ours and Path(ours.__file__ or "").resolve().parent == here:
        del sys.modules["conftest"]
        plugins = (plugin for _, plugin in config.pluginmanager.list_name_plugin())
        for plugin in (plugin for plugin in plugins if isinstance(plugin, ModuleType)):
            if plugin.__name__ == "conftest" and not hasattr(plugin, "nightloop_play"):
                sys.modules["conftest"] = plugin


class Modules:
    def __init__(self, here: Path, roots: Sequence[str], names: Sequence[str]) -> None:
        """The test imports these `names` from these folders."""
        self._roots, self._names = [here / root for root in roots], names
        self._own: dict[str, ModuleType] = {}

    def load(self, file: Path) -> ModuleType:
        """As part of a package of the export's own. pytest still rewrites its assertions."""
        package = f"nightloop_test_{zlib.crc32(bytes(file.parent)):x}"
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(file.parent)]
        with self.in_force():
            return importlib.import_module(f"{package}.{file.stem}")

    @contextmanager
    def in_force(self) -> Iterator[None]:
        theirs = self._take_out()
        sys.modules.update(self._own)
        sys.path[:0] = map(str, self._roots)
        try:
            yield
        finally:
            for root in self._roots:
                sys.path.remove(str(root))
            self._own = self._take_out()
            sys.modules.update(theirs)

    def _take_out(self) -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._names]
        return {name: sys.modules.pop(name) for name in names}
