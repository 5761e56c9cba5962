"""A worker process's main loop: `python -m loop.browser.worker FD [offline]`."""

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil
from playwright.sync_api import sync_playwright

from loop.browser.context import WorkerContext
from loop.errors import NightloopError
from loop.system.landlock import close_the_network


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _serve(parent: Connection, is_offline: bool) -> None:
    with sync_playwright() as playwright, suppress(EOFError):
        if is_offline:  # Playwright's driver is running, and it is what starts the browser
            close_the_network()
        worker = WorkerContext(parent, playwright)
        while True:
            job = parent.recv()
            try:
                parent.send(("done", job(worker)))
            except NightloopError as error:
                parent.send(("raise", error))
            except Exception:
                parent.send(("raise", RuntimeError(f"in a worker:\n{traceback.format_exc()}")))


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    _serve(Connection(int(sys.argv[1])), "offline" in sys.argv)
