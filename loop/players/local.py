"""Players that stay in this process: random, and a Python file."""

import math
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType

import numpy

from loop.errors import BadInput
from loop.players.values import Decision, InvalidAnswer, Observation, Option
from loop.study.text_file import read_text, shown_path
from loop.system.signals import alarm
from loop.system.text import one_line

_KILOBYTES, _SECONDS = 2000, 60


class RandomPlayer:
    name, provider = "random", ""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def choose(self, observation: Observation, cancel: threading.Event | None = None) -> Decision:
        return Decision(self._random.choice(observation.options).id)


class _TooSlow(BaseException):
    """A player's `except Exception` must not swallow it."""


class FilePlayer:
    """A file with `choose(observation)`. Each game runs it afresh, with `random` seeded."""

    provider = ""

    def __init__(self, name: str, path: Path, seed: int, seconds: float = _SECONDS) -> None:
        self.name, self._path, self._seconds = name, path.resolve(), seconds
        self._random = random.Random(seed).getstate()
        self._neighbours: dict[str, ModuleType] = {}
        self._numpy = numpy.random.RandomState(seed % 2**32).get_state()
        module = ModuleType(f"nightloop_player_{path.stem}")
        module.__file__, sys.modules[module.__name__] = str(self._path), module
        source = read_text(self._path, _KILOBYTES)
        with self._running(BadInput):
            exec(compile(source, self._path, "exec"), vars(module))
        if not callable(getattr(module, "choose", None)):
            raise BadInput(
                f"{shown_path(self._path)}: add `def choose(observation):`, "
                "which returns one of observation.options"
            )
        self._choose: Callable[[Observation], object] = module.choose

    @property
    def files(self) -> list[Path]:
        """Its own, and the modules beside it that it has imported so far."""
        names = (getattr(module, "__file__", None) for module in self._neighbours.values())
        return [self._path, *sorted(Path(name) for name in names if name)]

    def choose(self, observation: Observation, cancel: threading.Event | None = None) -> Decision:
        with self._running(InvalidAnswer):
            answer = self._choose(observation)
        if isinstance(answer, Decision):
            if not isinstance(answer.usd, int | float) or not 0 <= answer.usd < math.inf:
                raise InvalidAnswer(f"usd is {one_line(repr(answer.usd), 60)}, not an amount")
            return answer
        if isinstance(answer, Option | str):
            return Decision(answer if isinstance(answer, str) else answer.id)
        raise InvalidAnswer(
            f"choose returned {one_line(repr(answer), 60)}, not an option or its id"
        )

    @contextmanager
    def _running(self, failure: Callable[[str], Exception]) -> Iterator[None]:
        outside = random.getstate()
        random.setstate(self._random)
        numpy.random.set_state(self._numpy)
        try:
            with self._importing(), redirect_stdout(sys.stderr), alarm(self._seconds, _TooSlow):
                yield
        except (Exception, SystemExit, _TooSlow) as error:
            raise failure(self._explain(error)) from None
        finally:
            self._random, self._numpy = random.getstate(), numpy.random.get_state()
            random.setstate(outside)

    @contextmanager
    def _importing(self) -> Iterator[None]:
        """The modules beside the file are its own: a floor may have others of the same names."""
        folder, before = str(self._path.parent), len(sys.modules)
        sys.modules.update(self._neighbours)
        sys.path.append(folder)
        try:
            yield
        finally:
            sys.path.remove(folder)
            added = list(sys.modules)[before:] if len(sys.modules) > before else []
            own = [name for name in added if self._is_beside(name.partition(".")[0], added)]
            self._neighbours = {name: sys.modules.pop(name) for name in own}

    def _is_beside(self, package: str, added: list[str]) -> bool:
        module = sys.modules[package] if package in added else None
        places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
        return any(Path(place).parent == self._path.parent for place in places)

    def _explain(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self._path)]
        words = f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and not lines:
            lines, words = [error.lineno], error.msg
        elif isinstance(error, _TooSlow):
            words = f"no answer in {self._seconds:g} s"
        place = ":".join(map(str, [shown_path(self._path), *filter(None, lines[-1:])]))
        return f"{place}: {one_line(words)}"
