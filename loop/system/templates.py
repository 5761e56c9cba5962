"""The Jinja templates that a package keeps in its `templates` folder."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

# Settings for HTML, and for files that are written into a user's repository.
HTML: dict[str, Any] = {"autoescape": True, "lstrip_blocks": True}
FILES: dict[str, Any] = {"keep_trailing_newline": True}
# A workflow has braces of its own.
WORKFLOWS = FILES | {"variable_start_string": "<<", "variable_end_string": ">>"}


def templates(package: str, settings: dict[str, Any], **filters: Callable[..., Any]) -> Environment:
    loader = PackageLoader(package)
    found = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, **settings)
    found.filters.update(filters)
    return found
