"""Writes new studies: the practice one, and a user's own."""

import json
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from loop.errors import BadInput
from loop.kit.conditions import Condition
from loop.notebook.git import create_repository, is_repository
from loop.records import Files
from loop.study.practice import practice_folder, practice_site
from loop.study.program import PROGRAM, PROMPT
from loop.study.settings import Browser
from loop.system.confinement import why_unavailable
from loop.system.files import read_files, write_files

TEST = "test_game.py"
_TEMPLATES = Path(__file__).with_name("templates")
_SERVE = b"nightloop sandbox --port {port}"
_CONFINE = b"confine: true # to widen it: {read: [~/data], write: [~/.cache/tool], network: true}"


def write_demo(folder: Path | None, layout: int | None) -> Path:
    """A folder that already holds the practice study is left as it is, to be resumed."""
    if folder is None:
        names = (Path("nightloop-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
        folder = next(name for name in names if not name.exists())
    files = read_files(practice_folder(), [PROGRAM, PROMPT, "sandbox/test_spin.py"])
    serve = _SERVE + (b" --layout %d" % layout if layout else b"") + b"\n"
    files[PROGRAM] = files[PROGRAM].replace(_SERVE + b"\n", serve)
    usual, own = (_meter_lines(number) for number in (0, layout or 0))
    files[PROGRAM] = files[PROGRAM].replace(usual, own)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        program = read_files(folder, [PROGRAM]).get(PROGRAM, b"")
        if (_SERVE if layout is None else serve) not in program:
            raise BadInput(f"{folder} holds something other than this demo. Name a new folder")
        return folder
    files[PROGRAM] = _confined(files[PROGRAM])
    write_files(folder, {**files, ".gitignore": b".env\n__pycache__/\n"})
    create_repository(folder, first_commit="Start the practice study")
    return folder


def _meter_lines(layout: int) -> bytes:
    """The meters are the user's to give, and each layout has them elsewhere."""
    meters = practice_site().meter_regions(layout)
    return "".join(f"    {name}: {region}\n" for name, region in meters.items()).encode()


@dataclass(frozen=True)
class StudyDraft:
    """What is known of a site when its study is written."""

    browser: Browser
    judges: tuple[tuple[Condition, str], ...] = ()  # the best first, each with what was seen
    route: tuple[str, ...] = ()  # statements that lead to the canvas
    script: Files = field(default_factory=dict)  # the test and the prompt, once the game was seen
    hosts: tuple[str, ...] = ()  # others that the page called
    seen: str = ""  # by a probe
    notes: tuple[str, ...] = ()  # for the person


def refuse_to_overwrite(folder: Path) -> None:
    if folder.is_file() or (folder / PROGRAM).exists():
        raise BadInput(
            f"{folder if folder.is_file() else folder / PROGRAM} exists. Name a new folder"
        )


def browser_files(draft: StudyDraft) -> dict[str, bytes]:
    from loop.system.templates import FILES, templates

    template = templates("loop.preflight", FILES, quoted=as_yaml).get_template
    names = {PROGRAM: "browser.md", PROMPT: "prompt.md", TEST: "test.py"}
    files = {
        path: template(f"{name}.jinja").render(vars(draft)).encode() for path, name in names.items()
    }
    files[PROGRAM] = _confined(files[PROGRAM])
    files |= draft.script
    return files | ({".gitignore": b".env\n"} if "${" in draft.browser.secret_templates else {})


def command_files(command: str) -> dict[str, bytes]:
    template = (_TEMPLATES / "command.md").read_text()
    return {PROGRAM: _confined(template.replace("VALUE", as_yaml(command)).encode())}


def _confined(program: bytes) -> bytes:
    """Where this system can do it."""
    if why_unavailable(network=False):
        return program
    return program.replace(b"\nlimits:", b"\n%b\nlimits:" % _CONFINE, 1)


def agent_guide(folder: Path) -> tuple[dict[str, bytes], str]:
    """The file, and what the person must do when they have an AGENTS.md of their own."""
    guide = (_TEMPLATES / "agents.md").read_bytes()
    if read_files(folder, ["AGENTS.md"]).get("AGENTS.md", guide) == guide:
        return {"AGENTS.md": guide}, ""
    return {"NIGHTLOOP.md": guide}, "Your AGENTS.md is left as it is. Point it to NIGHTLOOP.md."


def as_yaml(value: object) -> str:
    """As YAML. Single quotes leave a regular expression's backslashes readable."""
    if isinstance(value, tuple):
        return json.dumps([int(n) if n in (0, 1) else n for n in value], ensure_ascii=False)
    if isinstance(value, str) and "\\" in value and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    return json.dumps(value, ensure_ascii=False)


def write_study(folder: Path, files: Files) -> tuple[list[Path], bool]:
    """The files written, and whether a repository had to be made. Those that exist are left."""
    new = {path: data for path, data in files.items() if not (folder / path).exists()}
    write_files(folder, new)
    if new_repository := not is_repository(folder):
        create_repository(folder)
    return [folder / path for path in new], new_repository
