"""Opens the task that a study names, here or on a worker of a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from loop.models import key_variables
from loop.study.program import Study
from loop.study.secrets import without
from loop.system.processes import Shell
from loop.tasks import Task
from loop.tasks.command.task import open_command_task

if TYPE_CHECKING:
    from loop.kit.vision.fixture import VisionBackend
    from loop.kit.vision.ocr import Ocr


@contextmanager
def open_task(
    study: Study,
    folder: Path,
    paths: Sequence[str],
    eyes: "tuple[VisionBackend, Ocr] | None",
    traces: Path | None = None,
    links_from: Path | None = None,
) -> Iterator[Task]:
    """`paths` are the study's files in `folder`. A browser study needs `eyes`."""
    keys = key_variables(study.settings.coder, study.settings.vision)
    with closing(Shell(without(keys, study.env), study.privacy.scrub)) as shell:
        if eyes:
            from loop.tasks.browser.task import open_browser_task  # Playwright is slow to import

            fixed = [path for path in paths if not study.may_edit(path)]
            with open_browser_task(study, folder, fixed, *eyes, shell, traces) as browser:
                yield browser
        else:
            with open_command_task(study, folder, paths, shell, links_from or study.folder) as task:
                try:
                    yield task
                finally:
                    shell.close()  # before the folders that its commands stand in are removed
