"""The slot's switches: bugs to catch, changes that a test should not mind, and ones to repair.

The server's are made here, and the client's in static/bugs.js and static/game.js.
"""

import time
from collections.abc import Collection
from dataclasses import replace

from .layout import Layout
from .slot import Round, Table
from .stage import Box
from .web import Request, Response, Routes, View

BUGS = (
    "nan-balance",
    "stale-balance",
    "double-stake",
    "unpaid-win",
    "wrong-bet",
    "hidden-win",
    "blank-reels",
    "still-reels",
    "dead-second-spin",
    "late-exception",
    "endless-round",
    "no-result",
)
HARMLESS_CHANGES = ("slow-spin", "large-canvas", "other-colours", "slow-network")
# No bugs, and yet a test that was written before them fails.
REDESIGNS = ("moved-button", "reworded-label", "new-notice")

CANVAS_GROWTH = 1.18  # the widest canvas still fits the page
HUE_TURN = 120
LATENCY_SECONDS = 0.3


class DoubleStake(Table):
    def spin(self, bet: int) -> Round:
        dealt = super().spin(bet)
        self.balance -= bet
        return dealt


class UnpaidWin(Table):
    def settle(self) -> int:
        balance = self.balance
        win = super().settle()
        self.balance = balance
        return win


class SlowSpin(Table):
    def spin(self, bet: int) -> Round:
        dealt = super().spin(bet)
        return replace(dealt, spin_ms=2 * dealt.spin_ms)


def switched_table(switches: Collection[str]) -> type[Table]:
    tables = {"double-stake": DoubleStake, "unpaid-win": UnpaidWin, "slow-spin": SlowSpin}
    chosen = (table for name, table in tables.items() if name in switches)
    return type("SwitchedTable", (*chosen, Table), {})


def switched_layout(layout: Layout, switches: Collection[str]) -> Layout:
    stage, theme, words = layout.stage, layout.theme, layout.game_words
    if "large-canvas" in switches:
        width, height = (round(side * CANVAS_GROWTH) for side in stage.pixels)
        stage = replace(stage, pixels=(width, height))
    if "other-colours" in switches:
        theme = replace(
            theme,
            hue=theme.hue + HUE_TURN,
            spin_hue=theme.spin_hue + HUE_TURN,
            max_bet_hue=theme.max_bet_hue + HUE_TURN,
            site_hue=theme.site_hue + HUE_TURN,
        )
    if "moved-button" in switches:
        stage = replace(stage, boxes=_with_spin_moved(stage.boxes))
    if "reworded-label" in switches:
        words = replace(words, ready="SPIN WHEN READY", no_win="NOT THIS ROUND")
    return replace(layout, stage=stage, theme=theme, game_words=words)


def _with_spin_moved(boxes: dict[str, Box]) -> dict[str, Box]:
    """In the deck it changes places with "max bet". In a column it moves away from that."""
    spin, most = boxes["spin"], boxes["max"]
    if spin.y == most.y:
        return boxes | {"spin": replace(spin, x=most.x), "max": replace(most, x=spin.x)}
    y = spin.y + (1 if spin.y > most.y else -1) * (spin.h / 2 + 24)
    return boxes | {"spin": replace(spin, y=y)}


def switched_routes(routes: Routes, switches: Collection[str]) -> Routes:
    def delayed(view: View) -> View:
        def answer(request: Request) -> Response:
            time.sleep(LATENCY_SECONDS)
            return view(request)

        return answer

    if "slow-network" in switches:
        return {route: delayed(view) for route, view in routes.items()}
    return routes
