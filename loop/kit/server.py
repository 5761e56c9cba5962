"""Starts `serve` on a free port, waits for its site, and stops it."""

import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .access import Access, without_credentials

_START_SECONDS = 60
UNTRUSTED = "makes no trusted connection"


class ServeCommand:
    def __init__(
        self,
        command: str,
        url: str,
        folder: Path,
        env: Mapping[str, str],
        access: Access | None = None,
    ) -> None:
        self.port = _free_port() if command else ""  # the port that stands for {port}
        self.command, self.url = (text.replace("{port}", self.port) for text in (command, url))
        self._folder, self._env, self._access = folder, env, access or Access()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def has_crashed(self) -> bool:
        """Status 0 may be a launcher that left its server in the background."""
        return bool(self._process and self._process.poll())

    def start(self) -> str | None:
        """Why it did not start, if it did not."""
        self.stop()
        self._log.truncate(0)
        self._process = process = self._spawn()
        deadline = time.monotonic() + _START_SECONDS
        while reason := self.outage_reason():
            if UNTRUSTED in reason:
                return f"`{self.command}`: {reason}"
            if self.has_crashed or time.monotonic() > deadline:
                what = f"exited with status {process.poll()}" if self.has_crashed else reason
                return f"`{self.command}`: {what}\n{self._output()[-1500:].strip()}".strip()
            time.sleep(0.1)
        return None

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            self._end(process)

    def close(self) -> None:
        self.stop()
        self._log.close()

    def outage_reason(self) -> str | None:
        url = without_credentials(self.url).replace("{seed}", "1")
        # With only these handlers, it uses no proxy and follows no redirect.
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler(context=self._access.tls()))
        opener.add_handler(urllib.request.FileHandler())
        request = urllib.request.Request(url, headers=self._access.plain_headers())
        try:
            with opener.open(request, None, 5) as reply:
                status = reply.status or 200
        except OSError as error:
            return untrusted(url, error, self._access) or f"the site at {url} does not answer"
        return f"the site at {url} answers {status}" if is_down(status) else None

    def _spawn(self) -> subprocess.Popen[bytes]:
        path = os.pathsep.join([self._env.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        return subprocess.Popen(
            self.command,
            shell=True,
            cwd=self._folder,
            env={**self._env, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        if sys.platform == "win32":  # an export may run there, and it has no process groups
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
            process.wait()
            return
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _output(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")


def untrusted(url: str, error: Exception, access: Access) -> str | None:
    """Waiting would not mend this failure."""
    if not (fix := access.distrust(error)):
        return None
    cause = re.search(r"certificate verify failed: ([^(]+)", str(error))
    return f"the site at {url} {UNTRUSTED} ({cause[1].strip() if cause else error}). {fix}"


def is_down(status: int) -> bool:
    """Of the site's first page."""
    return status >= 500 or status == 429


def _free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])
