"""Reads program.md and .env as people save them, and names the line of a mistake."""

from loop.program.env import read_env, saved_env
from loop.program.front_matter import parse_program, read_document, read_program, read_settings
from loop.program.mistakes import reason
from loop.program.saved import shown_path

__all__ = [
    "parse_program",
    "read_document",
    "read_env",
    "read_program",
    "read_settings",
    "reason",
    "saved_env",
    "shown_path",
]
