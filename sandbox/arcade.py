"""A library of small phone games to playtest, each in 2D and 3D, with a switch for each fault."""

from collections.abc import Collection
from functools import partial

from .web import Refusal, Request, Response, Routes, render

GAMES = range(1, 41)
MODES = ("2d", "3d")
FAULTS = (
    *("install-prompt", "clear-overlay", "ghost-cover", "swallowed-taps", "dock-off-screen"),
    *("small-board", "blank-webgl", "lost-context"),
    *("console-error", "tap-error", "missing-asset", "hung-page"),
    *("stuck-mode", "no-3d", "bad-label"),
    *("stuck-loader", "disabled-dock"),
)
_SHOWS_ONLY = {
    "install-prompt": "on an iPhone's first visit",
    **dict.fromkeys(("blank-webgl", "lost-context", "stuck-mode", "no-3d"), "with ?mode=3d"),
}
# Harmless, though each looks like a fault to a careless check.
_QUIRKS = ("", "splash", "badge", "frame", "banner")


def fault_notes(switches: Collection[str]) -> list[str]:
    """Where each of the arcade's faults shows, since it does nothing anywhere else."""
    notes = []
    for name, _, game in (switch.partition(":") for switch in switches):
        if name in FAULTS:
            place = f"at /arcade/{game}" if game else "in the games at /arcade"
            notes.append(f"{name} shows only {place} {_SHOWS_ONLY.get(name, '')}".strip())
    return notes


class Arcade:
    def __init__(self, switches: Collection[str]) -> None:
        """A switch is NAME for every game, or NAME:GAME for one."""
        self._faults: dict[int, list[str]] = {number: [] for number in GAMES}
        for switch in switches:
            name, colon, game = switch.partition(":")
            if colon and game not in map(str, GAMES):
                raise ValueError(f'fault "{switch}": the games are 1 to {GAMES[-1]}.')
            for number in [int(game)] if colon else GAMES:
                self._faults[number].append(name)

    def routes(self) -> Routes:
        games: Routes = {("GET", f"/arcade/{n}"): partial(self._game, n) for n in GAMES}
        return games | {("GET", "/arcade"): lambda _: render("shelf.html", games=GAMES)}

    def _game(self, number: int, request: Request) -> Response:
        mode, quirk = request.query.get("mode", MODES[0]), _QUIRKS[(number - 1) % len(_QUIRKS)]
        if mode not in MODES:
            raise Refusal(404, f"The modes are {' and '.join(MODES)}.")
        game = {"number": number, "mode": mode, "quirk": quirk, "faults": self._faults[number]}
        is_wrapper = quirk == "frame" and "inner" not in request.query
        return render("arcade.html", game=game, is_wrapper=is_wrapper)
