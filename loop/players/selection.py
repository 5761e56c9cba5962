"""From `--player NAME` to whoever plays: a script in the page, a Python file, chance or a model."""

import hashlib
import math
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

import numpy

from loop.errors import BadInput
from loop.players.bots import Bot, HumanLimits, load_bot
from loop.players.manifest import PlayableGame
from loop.players.model_player import ModelPlayer
from loop.players.model_setup import ModelFlags, is_model, open_model_player
from loop.players.values import Decision, InvalidAnswer, Observation, Option, Player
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


_NO_FLAGS, _HUMAN = ModelFlags(), HumanLimits()


@dataclass(frozen=True)
class ChosenPlayer:
    name: str
    path: Path | None = None  # of its source
    model: ModelPlayer | None = None
    bot: Bot | None = None  # for a frames game, in place of `player`
    limits: HumanLimits = field(default_factory=HumanLimits)
    baseline: Path | None = None  # which moves in place of an invalid answer
    files: tuple[Path, ...] = ()  # of a Python player, with the modules that it imports

    def player(self, seed: int) -> Player:
        if self.model:
            return self.model
        return FilePlayer(self.name, self.path, seed) if self.path else RandomPlayer(seed)

    def stand_in(self, seed: int) -> Player | None:
        return FilePlayer("baseline", self.baseline, seed) if self.baseline else None

    @property
    def identity(self) -> str:
        """Differs when its source or its policy does."""
        source = b"".join(file.read_bytes() for file in self.files or filter(None, [self.path]))
        digest = hashlib.sha256(self.model.policy.encode() if self.model else source)
        return f"{self.name} {digest.hexdigest()[:12]}"

    def close(self) -> None:
        if self.model:
            self.model.close()


def choose_player(
    game: PlayableGame,
    spec: str,
    flags: ModelFlags = _NO_FLAGS,
    on_invalid: str = "pause",
    limits: HumanLimits = _HUMAN,
) -> ChosenPlayer:
    """Checks all that can be checked with no browser. Makes no request."""
    if game.settings.kind == "frames":
        if on_invalid != "pause":
            raise BadInput(f"--on-invalid is for a turn game, and {game.name} is not. Remove it")
        bot = load_bot(game, spec)
        flags.refuse_unused()
        return ChosenPlayer(bot.name, bot.path, bot=bot, limits=limits)
    baseline = _source(game, "baseline") if on_invalid == "baseline" else None
    if baseline:
        FilePlayer("baseline", baseline, 0)
    if names_a_model(game, spec):
        model = open_model_player(spec, flags)
        return ChosenPlayer(model.name, model=model, baseline=baseline)
    is_chance = spec == "random" and spec not in game.players
    chosen = ChosenPlayer(spec, None if is_chance else _source(game, spec), baseline=baseline)
    flags.refuse_unused()
    loaded = chosen.player(0)
    return replace(chosen, files=tuple(loaded.files)) if isinstance(loaded, FilePlayer) else chosen


def names_a_model(game: PlayableGame, spec: str) -> bool:
    return spec not in game.players and is_model(spec)


def _source(game: PlayableGame, name: str) -> Path:
    path = game.players.get(name, Path(name))
    if name in game.players and path.suffix != ".py":
        raise BadInput(f"{shown_path(game.path)}: players.{name}: a turn game needs a .py file")
    if path.suffix == ".py" and path.is_file():
        return path.resolve()
    if name == "baseline":
        raise BadInput(
            f"{game.name} has no baseline. Add `players: {{baseline: baseline.py}}` to "
            f"{shown_path(game.path)}, or do without it, as in --player random"
        )
    if path.suffix == ".py":
        raise BadInput(f"there is no file {name}")
    raise BadInput(
        f'{game.name} has no player "{name}". Name one of {", ".join([*game.players, "random"])}, '
        "a .py file, or a model: jev, anthropic, gemini or openai:MODEL"
    )
