"""Starts `serve`, waits for it, and stops it."""

import os
import signal
import socket
import subprocess
import sysconfig
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .settings import ExportSettings

_START_SECONDS = 60


@contextmanager
def serving(settings: ExportSettings) -> Iterator[ExportSettings]:
    """Gives the settings with their port filled in."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    url, command = (text.replace("{port}", port) for text in (settings.url, str(settings.serve)))
    env = settings.environment()
    env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    with tempfile.TemporaryFile("a+b") as log:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=settings.study,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(url.replace("{seed}", "1")):
                if process.poll() or time.monotonic() > deadline:
                    log.seek(0)
                    raise LookupError(
                        f"`{command}` did not bring up {url}. Mend it, or start the site yourself "
                        f"and give --base-url.\n{log.read()[-1500:].decode(errors='replace')}"
                    )
                time.sleep(0.1)
            yield settings.model_copy(update={"url": url})
        finally:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGTERM)
                process.wait(5)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=5):
            return True
    except urllib.error.HTTPError as error:
        error.close()
        return error.code < 500
    except OSError:
        return False
