"""Finds the test and the vision prompt among a version's files, and checks them before a run."""

import ast
from fnmatch import fnmatch

from loop.kit.prompt import Prompt, parse_prompt
from loop.records import Files
from loop.study import PROMPT
from loop.text import decode


def test_paths(files: Files) -> list[str]:
    return sorted(path for path in files if fnmatch(path.rpartition("/")[2], "test_*.py"))


def test_functions(module: ast.Module) -> list[ast.FunctionDef]:
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    return [function for function in functions if function.name.startswith("test")]


def read_prompt(files: Files) -> Prompt:
    text = decode(files.get(PROMPT, b""))
    links = [link for state in parse_prompt(text).states for link in state.frames]
    found = {link: files.get(link.removeprefix("./")) for link in links}
    return parse_prompt(text, {link: data for link, data in found.items() if data})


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
        if path == tests[0] and (count := len(test_functions(module))) != 1:
            return f"{path} must hold exactly one plain `def test_...`, and it holds {count}"
    return prompt_flaw(files)


def prompt_flaw(files: Files) -> str:
    try:
        prompt = read_prompt(files)
    except UnicodeDecodeError:
        return f"{PROMPT} is not UTF-8. Save it as UTF-8"
    for link in (link for state in prompt.states for link in state.frames):
        if link not in prompt.frames:
            return f"{PROMPT} links {link}, which is neither in the study nor a frame of the brief"
        if not prompt.frames[link].startswith((b"\xff\xd8", b"\x89PNG")):
            return f"{PROMPT} links {link}, which is not a JPEG or PNG picture"
    return ""
