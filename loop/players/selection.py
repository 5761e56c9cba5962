"""From `--player NAME` to whoever plays: a script in the page, a Python file, chance or a model."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from loop.errors import BadInput
from loop.players.bots import Bot, load_bot
from loop.players.limits import HumanLimits
from loop.players.local import FilePlayer, RandomPlayer
from loop.players.manifest import PlayableGame
from loop.players.model_player import ModelPlayer
from loop.players.model_setup import ModelFlags, is_model, open_model_player
from loop.players.values import Player
from loop.study.text_file import shown_path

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
