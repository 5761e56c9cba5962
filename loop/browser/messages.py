"""Reads what a confined worker sends. An ordinary pickle could run any code in the parent."""

import io
import pickle
import sys
from dataclasses import is_dataclass
from typing import Any

from loop.errors import NightloopError
from loop.kit.conditions import Condition

_PLAIN_VALUES = {
    "builtins.RuntimeError",
    "collections.Counter",
    "decimal.Decimal",
    "numpy.dtype",
    "numpy._core.multiarray.scalar",
}


class _ValuesOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in _PLAIN_VALUES:
            return super().find_class(module, name)
        found = getattr(sys.modules.get(module), name, None)
        if isinstance(found, type) and found.__module__.startswith("loop."):
            only_holds = is_dataclass(found) and not hasattr(found, "__post_init__")
            if only_holds or issubclass(found, tuple | NightloopError | Condition):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a plain value")


def read_values(message: bytes) -> Any:
    """Raises UnpicklingError."""
    return _ValuesOnly(io.BytesIO(message)).load()
