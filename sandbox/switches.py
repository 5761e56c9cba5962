"""The slot's switches: bugs that a test should catch, and changes that it should not mind.

The server's are made here, and the client's in static/bugs.js.
"""

import time
from collections.abc import Collection
from dataclasses import replace

from .layout import Layout
from .slot import Round, Table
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
    stage, theme = layout.stage, layout.theme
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
    return replace(layout, stage=stage, theme=theme)


def switched_routes(routes: Routes, switches: Collection[str]) -> Routes:
    def delayed(view: View) -> View:
        def answer(request: Request) -> Response:
            time.sleep(LATENCY_SECONDS)
            return view(request)

        return answer

    if "slow-network" in switches:
        return {route: delayed(view) for route, view in routes.items()}
    return routes
