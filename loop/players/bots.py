"""The players of a frames game: scripts that run in the page, held to a person's limits."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from loop.errors import BadInput
from loop.players.manifest import PlayableGame
from loop.players.session import Session
from loop.study.text_file import read_text, shown_path
from loop.system.text import one_line

_MOST_SECONDS = 5


@dataclass(frozen=True)
class HumanLimits:
    light: float = 0.16  # the dimmest thing that the eyes report, from 0 to 1
    reaction: float = 0.15  # how old a view is when the bot gets it
    lag: float = 0.05  # from deciding on a tap to its landing
    jitter: float = 0.02  # the lag varies by this much either way
    repeat: float = 0.12  # between two taps

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name == "light" and not 0 <= value <= 1:
                raise BadInput(f"--light takes a share of full light, from 0 to 1, not {value:g}.")
            if not 0 <= value <= _MOST_SECONDS:
                hint = f" {value:g} ms is {value / 1000:g}." if 0 < value < math.inf else ""
                raise BadInput(
                    f"--{name} takes seconds, from 0 to {_MOST_SECONDS}, not {value:g}.{hint}"
                )

    def __str__(self) -> str:
        return (
            f"light at least {self.light:g}, reaction {self.reaction:g} s, touch lag "
            f"{self.lag * 1000:g} ± {self.jitter * 1000:g} ms, repeat tap {self.repeat:g} s"
        )


def limits_for(kind: str, **flags: float | None) -> HumanLimits:
    """The defaults, but for the flags that were given."""
    given = {name: value for name, value in flags.items() if value is not None}
    if given and kind != "frames":
        raise BadInput(
            f"--{next(iter(given))} is for a frames game, and this one waits for each move. "
            "Remove it."
        )
    return HumanLimits(**given)


_KILOBYTES = 2000
_RANDOM = Path(__file__).with_name("random.js")


@dataclass(frozen=True)
class Bot:
    name: str
    path: Path
    source: str = field(repr=False)
    baseline: "Bot | None" = None  # the game's, which any other bot may build on

    @property
    def place(self) -> str:
        return str(shown_path(self.path))

    @property
    def script(self) -> str:
        """An expression that keeps the file's line numbers. The page passes a seeded `Math`."""
        return f'(function (Math) {{ "use strict"; {{ {self.source}\n; return () => bot; }} }})'

    def check_syntax(self, session: Session) -> None:
        """By itself, so that a stray brace cannot reach into what is put around it."""
        source = f'"use strict"; {self.source}'
        asked = {"expression": source, "sourceURL": "", "persistScript": False}
        with session.runtime.guarded():
            devtools = session.page.context.new_cdp_session(session.page)
            devtools.send("Runtime.enable")
            fault = devtools.send("Runtime.compileScript", asked).get("exceptionDetails")
            devtools.detach()
        if fault:
            words = one_line(fault["exception"]["description"])
            advice = ". A bot is a plain script" if "import" in words or "export" in words else ""
            raise BadInput(f"{self.place}:{fault['lineNumber'] + 1}: {words}{advice}")


def load_bot(game: PlayableGame, name: str) -> Bot:
    known = {"random": _RANDOM} | game.players
    path = known.get(name, Path(name))
    if name not in known and not (path.suffix.lower() == ".js" and path.is_file()):
        raise BadInput(
            f'{game.name} has no player "{name}". It is played frame by frame, by a script in '
            f"the page: name one of {', '.join(known)}, or a .js file"
        )
    if path.suffix.lower() != ".js":
        raise BadInput(f"{shown_path(game.path)}: players.{name}: a frames game needs a .js file")
    baseline = load_bot(game, "baseline") if name != "baseline" and "baseline" in known else None
    return Bot(name, path.resolve(), read_text(path, _KILOBYTES), baseline)
