"""`${NAME}` and `${NAME:-default}` in a setting."""

import re
from collections.abc import Mapping

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]{0,4000}+))?\}")


def expand(template: str, env: Mapping[str, str]) -> str:
    """Fills in `${NAME}` and `${NAME:-default}`. Raises KeyError(NAME) when it has no value."""

    def value(match: re.Match[str]) -> str:
        found = env.get(match[1]) or match[2]
        if found is None:
            raise KeyError(match[1])
        return found

    return _VARIABLE.sub(value, template)


def variables(template: str) -> list[str]:
    return [match[1] for match in _VARIABLE.finditer(template)]


def defaults(template: str) -> list[str]:
    return [match[2] for match in _VARIABLE.finditer(template) if match[2]]
