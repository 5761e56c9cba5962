"""Runs an export's `serve`, which pytest-xdist's workers must share if its port is fixed."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from ..server import UNTRUSTED, ServeCommand
from .settings import ExportSettings


@contextmanager
def serving(settings: ExportSettings, shared: Path | None) -> Iterator[str]:
    """The site's address. `shared` is a folder that all workers know, if there are workers."""
    assert settings.serve
    folder = Path(settings.study, settings.serve_in).resolve()
    server = ServeCommand(
        settings.serve, settings.url, folder, settings.environment(), settings.access()
    )
    with closing(server):
        if shared and settings.has_a_fixed_port:
            locks = shared / f"port-{urlsplit(settings.url).port}"
            with _sharing(server, f"{settings.serve} in {folder}".encode(), locks):
                yield server.url
        else:
            _start(server)
            yield server.url


def check_certificate(settings: ExportSettings) -> None:
    """For a site that is running already. The browser will not check it."""
    if (access := settings.access()).certificate:
        with closing(ServeCommand("", settings.url, Path(), {}, access)) as site:
            if UNTRUSTED in (reason := site.outage_reason() or ""):
                raise OSError(reason)


def _start(server: ServeCommand) -> None:
    if reason := server.start():
        raise OSError(f"{reason}\nMend it, or start the site and give --base-url.")


@contextmanager
def _sharing(server: ServeCommand, identity: bytes, locks: Path) -> Iterator[None]:
    """The first worker starts it, and stops it once its guests have left. A test with another
    command for the same port waits its turn."""
    from filelock import FileLock, Timeout  # only such an export installs it

    locks.mkdir(exist_ok=True)
    gate, host, guest = (FileLock(locks / n) for n in ("gate", "host", f"guest-{os.getpid()}"))
    offered = locks / "offered"
    while not (host.is_locked or guest.is_locked):
        with gate:
            try:
                host.acquire(timeout=0)
            except Timeout:
                if offered.exists() and offered.read_bytes() == identity:
                    guest.acquire()
            else:
                offered.unlink(missing_ok=True)  # of a worker that crashed
        time.sleep(0.05)
    try:
        if host.is_locked:
            _start(server)
            offered.write_bytes(identity)
        yield
    finally:
        guest.release()
        if host.is_locked:
            with gate:
                offered.unlink(missing_ok=True)
            for seat in locks.glob("guest-*"):
                with FileLock(seat):
                    pass
            server.stop()
            host.release()
