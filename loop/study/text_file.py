"""The kit's way to read a file, with each mistake as bad input."""

import os
from pathlib import Path

from loop.errors import BadInput
from loop.kit import text_file
from loop.kit.text_file import shown_path as shown_path


def read_text(path: Path, kilobytes: int) -> str:
    try:
        return text_file.read_text(path, kilobytes)
    except text_file.BadFile as error:
        raise BadInput(str(error)) from None


def saved_env(folder: Path) -> dict[str, str]:
    try:
        return text_file.read_dotenv(folder)
    except text_file.BadFile as error:
        raise BadInput(str(error)) from None


def read_env(folder: Path) -> dict[str, str]:
    return saved_env(folder) | dict(os.environ)
