"""Write the command reference in docs/commands.md from the Typer app.

Run it after you change a command, a flag or its help: python scripts/command_reference.py
"""

from collections import Counter
from pathlib import Path
from typing import Any

from typer.main import get_command

from loop.cli import app

PAGE = Path(__file__).parents[1] / "docs/commands.md"
MARKER = "<!-- scripts/command_reference.py writes the rest of this page. -->\n"


def describe(option: Any) -> str:
    names = ", ".join(f"`{name}`" for name in option.opts + option.secondary_opts)
    text = f"- {names}: {option.help}"
    if option.required:
        return f"{text} Required."
    if option.is_flag or option.default in (None, ""):
        return text
    return f"{text} [default: {option.default}]"


def flags(command: Any) -> dict[str, str]:
    """All but `--json`, to which the page gives a section."""
    options = [p for p in command.params if p.param_type_name == "option" and not p.hidden]
    return {option.opts[0]: describe(option) for option in options if option.opts != ["--json"]}


def shared_in_words(taken: list[str], lacking: list[str]) -> str:
    if not taken:
        return ""
    if not lacking:
        return " Takes the shared flags."
    if len(taken) > 2 * len(lacking):
        return f" Takes the shared flags, except {', '.join(lacking)}."
    return f" Takes {', '.join(taken)}."


def section(title: str, prefix: str, commands: dict[str, Any]) -> list[str]:
    """Give each command's paragraphs, and then once the flags that several of them share."""
    uses = Counter(flag for command in commands.values() for flag in flags(command).items())
    shared: dict[str, str] = {}
    for (flag, line), count in uses.most_common():
        if count > 1:
            shared.setdefault(flag, line)
    paragraphs = [f"## {title}"]
    for name, command in commands.items():
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        # A hidden command is the one that its group runs by default, as in `play GAME`.
        usage = " ".join(filter(None, [prefix, "" if command.hidden else name, *arguments]))
        common = [f"`{flag}`" for flag, line in flags(command).items() if shared.get(flag) == line]
        own = [line for flag, line in flags(command).items() if shared.get(flag) != line]
        lacking = [f"`{flag}`" for flag in sorted(shared) if flag not in flags(command)]
        summary = command.help + shared_in_words(common, lacking)
        paragraphs += [f"**`{usage}`**: {summary}", "\n".join(own)]
    return [*paragraphs, "### Shared flags", "\n".join(sorted(shared.values()))]


def current_page() -> str:
    root: Any = get_command(app)
    groups = {name: group for name, group in root.commands.items() if hasattr(group, "commands")}
    single = {name: command for name, command in root.commands.items() if name not in groups}
    paragraphs = section("Studies", "", single)
    for name, group in groups.items():
        paragraphs += section(name.capitalize(), name, group.commands)
    written = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    return written + MARKER + "\n" + "\n\n".join(filter(None, paragraphs)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
