"""What runs in a Dask worker: a study that stays open while its driver renews the lease."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from loop.errors import LimitReached, NightloopError
from loop.kit.vision.fixture import VisionBackend
from loop.kit.vision.ocr import Ocr
from loop.kit.vision.prompt import Prompt
from loop.models import Ledger, ModelVision, open_model
from loop.records import Outcome, Request
from loop.system import reaper
from loop.tasks.cluster.bundle import StudyBundle
from loop.tasks.factory import open_task

LEASE_SECONDS = 20
_EXPIRED = "the worker heard nothing from the driver for too long, and ended the attempt"


@dataclass(frozen=True)
class WorkerReply:
    """With no outcome and no problem, it asks for the bundle."""

    outcome: Outcome | None = None
    usd: float = 0
    problem: NightloopError | None = None
    ran_short: bool = False  # of its allowance


class _VisionByThread(threading.local):
    """Each attempt's thread has a model of its own, which can spend only its allowance."""

    name = "model"
    own: VisionBackend

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        return self.own.state(frame, prompt, earlier)

    def sees(self, frame: bytes, text: str) -> bool:
        return self.own.sees(frame, text)


class _OpenStudy:
    def __init__(self, bundle: StudyBundle) -> None:
        self._eyes, self.is_down, self.has_left = _VisionByThread(), False, False
        with ExitStack() as stack:
            folder = Path(stack.enter_context(reaper.scratch()))
            self._study, paths = bundle.unpack(folder)
            eyes: tuple[VisionBackend, Ocr] | None = None
            if bundle.settings.browser:
                from loop.kit.vision.reader import LocalReader  # OpenCV is slow to import
                from loop.tasks.browser.legibility import ocr_for

                ocr = ocr_for(bundle.settings.browser)
                eyes = self._eyes if bundle.settings.vision.is_model else LocalReader(ocr), ocr
            self.task = stack.enter_context(
                open_task(self._study, folder, paths, eyes, None, Path.cwd())
            )
            self.close = stack.pop_all().close
        self.until = time.monotonic() + LEASE_SECONDS

    @contextmanager
    def spending(self, ledger: Ledger) -> Iterator[None]:
        settings = self._study.settings
        if not (settings.browser and settings.vision.is_model):
            yield
            return
        with closing(open_model(settings.vision, "vision", ledger, self._study.env)) as model:
            self._eyes.own = ModelVision(model)
            yield


_lock = threading.Lock()
_studies: dict[str, _OpenStudy] = {}


def attempt(
    token: str, bundle: StudyBundle | None, request: Request, allowance: float | None
) -> WorkerReply:
    with reaper.scratch() as scratch:
        ledger = Ledger(Path(scratch, "ledger.jsonl"), allowance)
        try:
            if (opened := _open_study(token, bundle)) is None:
                return WorkerReply()
            # Asking is also what starts a `serve` again that has died.
            if opened.is_down and (trouble := opened.task.outage_reason()):
                return WorkerReply(Outcome(request.seed, "void", error=trouble))
            with opened.spending(ledger):
                outcome = opened.task.attempt(request)
            if opened.has_left:
                return WorkerReply(Outcome(request.seed, "void", error=_EXPIRED), ledger.spent)
            opened.is_down = outcome.status == "void"
        except LimitReached:
            return WorkerReply(usd=ledger.spent, ran_short=True)
        except NightloopError as problem:
            return WorkerReply(usd=ledger.spent, problem=problem)
        return WorkerReply(outcome, ledger.spent)


def renew(token: str, seconds: float) -> None:
    if opened := _studies.get(token):
        opened.until = time.monotonic() + seconds


def _open_study(token: str, bundle: StudyBundle | None) -> _OpenStudy | None:
    with _lock:
        if token not in _studies and bundle:
            _studies[token] = opened = _OpenStudy(bundle)
            threading.Thread(target=_close_when_expired, args=(token, opened), daemon=True).start()
        return _studies.get(token)


def _close_when_expired(token: str, opened: _OpenStudy) -> None:
    while time.monotonic() < opened.until:
        time.sleep(0.2)
    with _lock:
        del _studies[token]
        opened.has_left = True
        opened.close()
