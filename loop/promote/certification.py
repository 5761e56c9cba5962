"""Certifies an export itself: real pytest on its files, with no Nightloop behind it and no key."""

import math
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from loop.browser.site import Server, open_server
from loop.errors import EnvironmentFailure
from loop.kit.promoted import settings as promoted
from loop.kit.promoted.film import Film
from loop.models import key_variables
from loop.records import Files, Outcome, Record
from loop.referee.certificate import Claim, GoalTarget
from loop.referee.game_bugs import is_nearly_always_broken
from loop.referee.history import History
from loop.study.program import Study
from loop.study.secrets import without
from loop.system import reaper
from loop.system.files import write_files
from loop.system.listener import Listener
from loop.system.processes import Shell
from loop.system.text import one_line
from loop.tasks.browser.sign_in import MOST_REJECTIONS

_BATCH = 10  # attempts a start of pytest
_FILMS = 40
_SPARE_SECONDS = 120
_GAME_BUG = f".//property[@name='{promoted.GAME_BUG}']"
_UNTRIED = History((Record(number=0, verdict="baseline", summary=""),))
Measure = Callable[[Sequence[int]], list[Outcome]]


def certify(
    measure: Measure, target: GoalTarget, seeds: Iterator[int], most: int, careful: bool
) -> tuple[bool, list[Outcome]]:
    """The night's own sequential test, on `most` seeds at a time."""
    outcomes: list[Outcome] = []
    while needed := (claim := Claim(target, _UNTRIED, outcomes)).needed:
        last = outcomes[-MOST_REJECTIONS:]
        may_lock = careful and [o.status for o in last] == ["fail"] * MOST_REJECTIONS
        # One failure alone rules nothing out.
        if may_lock or is_nearly_always_broken(outcomes) or (outcomes[1:] and not claim.is_open):
            return False, outcomes
        outcomes += measure(list(islice(seeds, min(needed, most * _BATCH))))
    return True, outcomes


@contextmanager
def measuring(
    study: Study, files: Files, workers: int, keys: bool, listener: Listener, films: list[Film]
) -> Iterator[Measure]:
    """Each worker stops at its first failure, so fewer outcomes than seeds may come back.

    `films` gets those of some passes.
    """
    settings = study.settings
    assert settings.browser is not None
    keyless = without(key_variables(settings.coder, settings.vision), study.env)
    env = {k: v for k, v in (study.env if keys else keyless).items() if not k.startswith("PYTEST_")}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NIGHTLOOP_NIGHTLY": "1"}
    with (
        reaper.scratch() as scratch,
        ThreadPoolExecutor(workers) as pool,
        closing(Shell(keyless, study.privacy.scrub)) as serves,
        closing(Shell(env, study.privacy.scrub)) as shell,
        open_server(study, serves) as server,
    ):
        folder = Path(scratch, "exported_test")
        # The workers share one server, and the copy has no .env, which may hold a key.
        given = promoted.ExportSettings.model_validate_json(files[promoted.FILE])
        session = given.storage_state and str(study.folder / Path(given.storage_state).expanduser())
        here: dict[str, object] = {
            "study": ".",
            "serve": None,
            "url": server.site.template,
            "storage_state": session,
        }
        here |= {"env_folders": ()}
        here |= {"certificate": str(file)} if (file := study.access().certificate) else {}
        write_files(
            folder,
            {**files, promoted.FILE: given.model_copy(update=here).model_dump_json().encode()},
        )
        (folder / "pytest.ini").write_text("[pytest]\n")

        recorded = Path(scratch, "films")

        def run(seeds: Sequence[int]) -> list[Outcome]:
            return _pytest(folder, seeds, shell, server, given.timeout * given.rounds, recorded)

        def measure(seeds: Sequence[int]) -> list[Outcome]:
            size, outcomes = math.ceil(len(seeds) / workers), []
            for batch in pool.map(run, [seeds[n : n + size] for n in range(0, len(seeds), size)]):
                outcomes += batch
                for outcome in batch:
                    listener.attempted(outcome, rival=False)
            films[:] = map(Film.load, sorted(recorded.glob("*"))[:_FILMS])
            return outcomes

        yield measure


def _pytest(
    folder: Path, seeds: Sequence[int], shell: Shell, server: Server, timeout: float, films: Path
) -> list[Outcome]:
    server.trim_log()
    with reaper.scratch() as scratch:
        results = Path(scratch, "results")
        plugins = "-p", "pytest_playwright.pytest_playwright", "-p", "no:cacheprovider"
        command = shlex.join(
            [sys.executable, "-P", "-m", "pytest", "-qx", *plugins, f"--output={results}"]
        )
        seconds, listed = (5 * timeout + _SPARE_SECONDS) * len(seeds), ",".join(map(str, seeds))
        variables = {"NIGHTLOOP_SEED": listed, "TMPDIR": scratch, promoted.RECORD: str(films)}
        finished = shell.run(command, folder, seconds, **variables)
        report = results / "junit.xml"
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases or finished.status not in (0, 1):
        ending = finished.overrun or f"exited with status {finished.status}"
        said = (finished.stdout + finished.stderr)[-1500:].strip()
        raise EnvironmentFailure(f"the export could not be run: pytest {ending}.\n{said}")
    outcomes = []
    for seed, case in zip(seeds, cases, strict=False):
        problem = next((part for part in case if part.tag in ("failure", "error", "skipped")), None)
        if problem is None:
            outcomes.append(Outcome(seed, "pass"))
        elif bug := [p.get("value", "") for p in case.iterfind(_GAME_BUG)]:
            words = one_line(shell.scrub(bug[0]), 600)
            outcomes.append(Outcome(seed, "pass", error=words, breaches=(words,)))
        elif trouble := server.site.outage_reason():
            raise EnvironmentFailure(f"{shell.scrub(trouble)}, so the export was not measured")
        else:
            error = one_line(shell.scrub(problem.get("message", "")).partition("\n")[0], 300)
            outcomes.append(Outcome(seed, "fail", error=error))
    return outcomes
