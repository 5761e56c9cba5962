"""Where this machine keeps its programs and libraries, which may be in the user's home."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/etc", "/proc", "/sys"),
    *("/nix/store", "/gnu/store", "/snap", "/var/cache/fontconfig"),
    *("/etc/resolv.conf", "/run/systemd/resolve"),
)
_IN_THE_HOME = (
    *(
        ".rustup",
        ".cargo/registry",
        ".cargo/git",
        ".asdf",
        ".tool-versions",
    ),
    *("go/pkg/mod", ".m2/repository", ".local/lib", ".local/share/mise/installs"),
    *(".cache/ms-playwright", ".cache/fontconfig", ".fonts", ".local/share/fonts"),
)
_LIBRARY_VARIABLES = (
    *("LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "JAVA_HOME", "GOROOT", "RUSTUP_HOME"),
    *("PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_NODEJS_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_DEVICES = ("null", "zero", "full", "random", "urandom", "shm", "dri", "kfd", "dxg", "nvidia*")
_SIGNS_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "shims", "pkg/tool", "include/node")
_PACKAGES = ("site-packages", "dist-packages", "node_modules")


def devices() -> list[Path]:
    """Those that hold nothing of the user's. Python's `multiprocessing` needs /dev/shm."""
    return [path for pattern in _DEVICES for path in Path("/dev").glob(pattern)]


def programs_and_libraries(env: Mapping[str, str], more: Iterable[Path] = ()) -> set[Path]:
    """`more` are folders of programs that are not on PATH."""
    found = {*map(Path, _SYSTEM), *(Path.home() / name for name in _IN_THE_HOME)}
    found |= {path for name in _LIBRARY_VARIABLES for path in _paths(env.get(name, ""))}
    found |= {Path(sys.prefix), Path(sys.base_prefix)}
    found |= {path for path in map(Path, sys.path) if path.name in _PACKAGES}
    found |= {cache / "ms-playwright" for cache in _paths(env.get("XDG_CACHE_HOME", ""))}
    folders = {*_paths(env.get("PATH", os.defpath)), *more, Path(sys.executable).parent}
    if browser := shutil.which(env.get("NIGHTLOOP_BROWSER", "")):
        folders |= {Path(browser).absolute().parent, Path(browser).resolve().parent}
    for folder in folders:
        with suppress(OSError):
            found.update(_installation(folder))
            for target in _linked_from(folder):
                found.update(
                    _installation(target.parent) if target.parent.name == "bin" else [target]
                )
    return {Path(os.path.normpath(path)) for path in found if os.path.lexists(path)}


def named_in(command: str) -> Iterator[Path]:
    """The folders of the installed programs that a shell command gives by their whole path."""
    for word in re.findall(r"(?<![\w.}])(?:~|\$HOME)?/[^\s;&|()<>'\":]+", command):
        path = Path(word.replace("$HOME", "~")).expanduser()
        if path.parent.name == "bin" and shutil.which(path):
            yield path.parent


def is_installation(folder: Path) -> bool:
    """A virtual environment, a version manager or a language, with nothing else in it."""
    signs = (os.path.lexists(folder / sign) for sign in _SIGNS_OF_AN_INSTALLATION)
    return folder.name in _PACKAGES or any(signs)


def _installation(programs: Path) -> list[Path]:
    """Beside a `bin` may lie anything, as credentials do in ~/.cargo."""
    root = programs.parent
    if is_installation(root):
        return [root]
    return [programs, *(root / name for name in ("lib", "lib64", "libexec", "include"))]


def _linked_from(folder: Path) -> list[Path]:
    if folder.resolve().is_relative_to("/usr") and not folder.is_relative_to("/usr/local"):
        return []  # thousands, and all to the system's own
    targets = (Path(os.path.realpath(path)) for path in folder.iterdir() if path.is_symlink())
    return [target for target in targets if shutil.which(target)]


def _paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in variable.split(os.pathsep) if entry.startswith("/")]
