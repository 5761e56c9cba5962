"""Finds the test and the vision prompt among a version's files, and checks them before a run."""

import ast
import difflib
from fnmatch import fnmatch

from loop.kit.text_file import decode
from loop.kit.vision.prompt import MAX_BYTES, MAX_STATES, Prompt, with_frames
from loop.records import Files
from loop.study.program import PROMPT
from loop.system.text import one_line


def test_paths(files: Files) -> list[str]:
    return sorted(path for path in files if fnmatch(path.rpartition("/")[2], "test_*.py"))


def test_functions(module: ast.Module) -> list[ast.FunctionDef]:
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    return [function for function in functions if function.name.startswith("test")]


def read_prompt(files: Files) -> Prompt:
    return with_frames(decode(files.get(PROMPT, b"")), files.get)


def flaw(files: Files) -> str:
    tests = test_paths(files)
    if len(tests) != 1:
        return (
            f"`edit` must cover exactly one test_*.py, and it covers {', '.join(tests) or 'none'}"
        )
    for path in (path for path in files if path.endswith(".py")):
        try:
            module = ast.parse(files[path], path)
        except (SyntaxError, ValueError) as error:
            return f"{path}:{getattr(error, 'lineno', 1)}: {getattr(error, 'msg', error)}"
        except (RecursionError, MemoryError):
            return f"{path} is nested too deeply for Python to read"
        if path == tests[0] and (count := len(test_functions(module))) != 1:
            return f"{path} must hold exactly one plain `def test_...`, and it holds {count}"
    return prompt_flaw(files)


def prompt_flaw(files: Files) -> str:
    if len(files.get(PROMPT, b"")) > MAX_BYTES:
        return f"{PROMPT} is over the limit of {MAX_BYTES // 1000} kB. Shorten it"
    try:
        prompt = read_prompt(files)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        return f"{PROMPT}:{line}: this is not UTF-8. Save it as UTF-8"
    if len(prompt.states) > MAX_STATES:
        return f"{PROMPT} has {len(prompt.states)} states, and the limit is {MAX_STATES}"
    for link in (link for state in prompt.states for link in state.frames):
        if link not in prompt.frames:
            problem = f"neither in the study nor a frame of the brief{_closest(link, files)}"
        elif not prompt.frames[link].startswith((b"\xff\xd8", b"\x89PNG")):
            problem = "not a JPEG or PNG picture"
        else:
            continue
        return f"{PROMPT}:{prompt.line_of(link)}: it links {one_line(link)}, which is {problem}"
    return ""


def _closest(link: str, files: Files) -> str:
    pictures = {p.lower(): p for p in files if p.lower().endswith((".jpg", ".jpeg", ".png"))}
    close = difflib.get_close_matches(link[:200].lower(), pictures, n=1, cutoff=0.5)
    return f'. Did you mean "{pictures[close[0]]}"?' if close else ""
