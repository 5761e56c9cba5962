"""Which of a study's files do the measuring, and how an edit is kept from changing them."""

import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from loop.records import Files
from loop.study.program import Study
from loop.study.settings import Command
from loop.system.files import changes_between, read_files

_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|(ba|z|da)?sh|node|deno|bun|tsx|ruby|perl|php|lua|Rscript|julia|run|\."
)
_JUDGES = re.compile(r"measure|bench|eval|score|grade|check|guard|verify|validate", re.IGNORECASE)
_TESTS = re.compile(r"test|spec", re.IGNORECASE)
_LOADED_BY_ITSELF = ("sitecustomize", "usercustomize")
_MOST_WATCHED, _LARGEST_WATCHED = 100, 1_000_000  # files, and bytes of each


def scripts_of(command: str | None, paths: Collection[str]) -> list[str]:
    """The files that the command runs as programs, and not those that it hands to one."""
    found = []
    for part in re.split(r"[;&|()`\n]", command or ""):
        words = [word.strip("'\"") for word in part.split()]
        words = [w for w in words if w == "-m" or not (w.startswith("-") or "=" in w)]
        for before, word in zip(["", *words], words, strict=False):
            module = f"{word.replace('.', '/')}.py"
            path = module if before == "-m" else word.removeprefix("./")
            is_run = before in ("", "-m") or _INTERPRETER.fullmatch(before.rpartition("/")[2])
            found += [path] if is_run and path in paths else []
    return found


def worth_watching(
    command: Command, folder: Path, fixed: Sequence[str], hidden: Sequence[str]
) -> Files:
    """The files that an edit would gain most by rewriting. Not all can be checked each time."""
    scripts = scripts_of(f"{command.run}; {command.guard}", {*fixed})
    paths = [*dict.fromkeys([*scripts, *filter(_looks_like_a_check, fixed), *hidden])]
    plain = (p for p in paths[:_MOST_WATCHED] if not (folder / p).is_symlink())
    return read_files(folder, (p for p in plain if (folder / p).stat().st_size <= _LARGEST_WATCHED))


def _looks_like_a_check(path: str) -> bool:
    return bool(_JUDGES.search(path) or _TESTS.search(path)) and path.endswith(
        (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".go", ".rs")
    )


def tampering(study: Study, files: Files, champion: Files, fixed: Collection[str]) -> str | None:
    """How the edit changes what measures it. A file that `edit` names outright is the coder's."""
    command = study.settings.command
    assert command
    changed = [path for path in changes_between(champion, files) if path not in study.settings.edit]
    measuring, guards = scripts_of(command.run, champion), scripts_of(command.guard, champion)
    locked = {path for path in measuring if _JUDGES.search(PurePosixPath(path).name)}
    locked |= {*guards} - {*measuring}
    commands = f"{command.run} {command.guard}"
    folders = {".", *(str(PurePosixPath(p).parent) for p in scripts_of(commands, fixed))}
    taken = (
        {*sys.stdlib_module_names, *re.findall(r"-m +(\w+)", commands)}
        if "python" in commands
        else set()
    )
    for path in changed:
        if path in locked and champion.keys() - locked:
            return f"It changed {path}, which measures or guards it. Leave that file as it is."
        file = PurePosixPath(path.replace("/__init__.py", ".py"))
        is_new_module = path not in champion and file.suffix == ".py"
        if is_new_module and file.stem in _LOADED_BY_ITSELF:
            return f"{path} would change how the version is measured. Leave it out."
        if is_new_module and str(file.parent) in folders and file.stem in taken:
            return f"{path} would take the place of Python's `{file.stem}`. Give it another name."
    return None
