"""What runs in a Dask worker: a study that stays open while its driver renews the lease."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from loop import reaper
from loop.cluster.parcel import Parcel
from loop.errors import LimitReached, NightloopError
from loop.kit.ocr import Ocr
from loop.kit.prompt import Prompt
from loop.kit.vision import Vision
from loop.models import Ledger, ModelVision, open_model
from loop.records import Outcome, Request
from loop.tasks.opening import open_task

LEASE_SECONDS = 20
_EXPIRED = "the worker heard nothing from the driver for too long, and ended the attempt"


@dataclass(frozen=True)
class Reply:
    """With no outcome and no problem, it asks for the parcel."""

    outcome: Outcome | None = None
    usd: float = 0
    problem: NightloopError | None = None
    ran_short: bool = False  # of its allowance


class _PaidEyes(threading.local):
    """Each attempt's thread has a model of its own, which can spend only its allowance."""

    name = "model"
    own: Vision

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        return self.own.state(frame, prompt, earlier)

    def sees(self, frame: bytes, text: str) -> bool:
        return self.own.sees(frame, text)


class _Guest:
    def __init__(self, parcel: Parcel) -> None:
        self._eyes, self.is_down, self.has_left = _PaidEyes(), False, False
        with ExitStack() as stack:
            folder = Path(stack.enter_context(reaper.scratch()))
            self._study, paths = parcel.unpack(folder)
            eyes: tuple[Vision, Ocr] | None = None
            if parcel.settings.browser:
                from loop.kit.reader import LocalReader  # scipy is slow to import

                ocr = Ocr()
                eyes = self._eyes if parcel.settings.vision.is_model else LocalReader(ocr), ocr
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
_guests: dict[str, _Guest] = {}


def attempt(token: str, parcel: Parcel | None, request: Request, allowance: float | None) -> Reply:
    with reaper.scratch() as scratch:
        ledger = Ledger(Path(scratch, "ledger.jsonl"), allowance)
        try:
            if (guest := _guest(token, parcel)) is None:
                return Reply()
            # Asking is also what starts a `serve` again that has died.
            if guest.is_down and (trouble := guest.task.trouble()):
                return Reply(Outcome(request.seed, "void", error=trouble))
            with guest.spending(ledger):
                outcome = guest.task.attempt(request)
            if guest.has_left:
                return Reply(Outcome(request.seed, "void", error=_EXPIRED), ledger.spent)
            guest.is_down = outcome.status == "void"
        except LimitReached:
            return Reply(usd=ledger.spent, ran_short=True)
        except NightloopError as problem:
            return Reply(usd=ledger.spent, problem=problem)
        return Reply(outcome, ledger.spent)


def renew(token: str, seconds: float) -> None:
    if guest := _guests.get(token):
        guest.until = time.monotonic() + seconds


def _guest(token: str, parcel: Parcel | None) -> _Guest | None:
    with _lock:
        if token not in _guests and parcel:
            _guests[token] = guest = _Guest(parcel)
            threading.Thread(target=_see_out, args=(token, guest), daemon=True).start()
        return _guests.get(token)


def _see_out(token: str, guest: _Guest) -> None:
    while time.monotonic() < guest.until:
        time.sleep(0.2)
    with _lock:
        del _guests[token]
        guest.has_left = True
        guest.close()
