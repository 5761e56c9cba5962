"""Playwright's traces of failed attempts. They hold passwords in clear."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import BrowserContext, Error

_KEPT = 20


def workbench(folder: Path) -> Path:
    """Where this worker's Playwright writes a trace's parts, which hold the same secrets."""
    return folder / f"parts-{os.getpid()}"


def start_trace(context: BrowserContext) -> None:
    context.tracing.start(screenshots=True, snapshots=True)


def end_trace(context: BrowserContext, folder: Path, seed: int, keep: bool) -> None:
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-seed-{seed}.zip"
    with suppress(Error):  # a browser that went down leaves none
        context.tracing.stop(path=folder / name if keep else None)
    shutil.rmtree(workbench(folder), ignore_errors=True)
    for old in sorted(folder.glob("*.zip"))[:-_KEPT]:
        old.unlink(missing_ok=True)
