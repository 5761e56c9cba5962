"""The flags of a model player, for each `play` command that can take one."""

from pathlib import Path
from typing import Annotated

from typer import Option

Policy = Annotated[
    Path | None, Option(metavar="FILE", help="How a model player should play, in prose.")
]
Usd = Annotated[
    float | None,
    Option(help="The most that the ledger may reach, earlier commands included. [default: 10]"),
]
LedgerFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Count spend here, not in the ledger that all games share."),
]
Gateway = Annotated[bool, Option("--gateway", help="Reach Jev through Vercel's AI Gateway.")]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="The model's address, in place of its provider's.")
]
KeyVariable = Annotated[
    str | None,
    Option(metavar="NAME", help="The variable that holds the key, if not the usual one."),
]
Prices = Annotated[
    str | None,
    Option(metavar="IN,OUT", help="US dollars a million tokens, for a model of unknown price."),
]
