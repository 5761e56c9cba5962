"""The game provider: the frame's page and the API behind it."""

import threading
from collections.abc import Collection
from dataclasses import asdict

from .layout import Layout
from .slot import BETS, PAYS, Table
from .stage import Box
from .switches import BUGS, switched_table
from .tokens import TokenStore
from .web import Refusal, Request, Response, Routes, as_json, render


class GameApi:
    def __init__(self, layout: Layout, renderer: str, faults: Collection[str]) -> None:
        self._layout = layout
        self._renderer = renderer
        self._frozen = "frozen-game" in faults
        self._has_notice = "new-notice" in faults
        self._bugs = [bug for bug in BUGS if bug in faults]
        self._new_table = switched_table(faults)
        self._tables: TokenStore[Table] = TokenStore()
        self._lock = threading.Lock()

    def routes(self) -> Routes:
        return {
            ("GET", self._layout.markup.frame_path): self._frame,
            ("POST", "/api/open"): self._open,
            ("POST", "/api/spin"): self._spin,
            ("POST", "/api/pick"): self._pick,
            ("POST", "/api/settle"): self._settle,
        }

    def launch(self, request: Request, seed: int) -> str:
        """Open a table and return its address, on the loopback name that the site is not using."""
        token = self._tables.add(self._new_table(seed, len(self._layout.stage.picks)))
        host = "127.0.0.1" if request.hostname == "localhost" else "localhost"
        return f"http://{host}:{request.port}{self._layout.markup.frame_path}?token={token}"

    def _table(self, token: str) -> Table:
        if table := self._tables.get(token):
            return table
        raise Refusal(401, "The game token is missing or has expired. Open the game again.")

    def _frame(self, request: Request) -> Response:
        self._table(request.query.get("token", ""))
        return render("frame.html", layout=self._layout, bugs=self._bugs)

    def _open(self, request: Request) -> Response:
        table = self._table(request.bearer)
        with self._lock:
            return as_json(
                {
                    "grid": table.restart(),
                    "balance": table.balance,
                    "bets": BETS,
                    "pays": PAYS,
                    "stage": asdict(self._layout.stage),
                    "theme": asdict(self._layout.theme),
                    "words": asdict(self._layout.game_words),
                    "renderer": self._renderer,
                    "frozen": self._frozen,
                    "notice": self._notice() if self._has_notice else None,
                }
            )

    def _notice(self) -> dict[str, float]:
        """Its button."""
        stage = self._layout.stage
        return asdict(Box(stage.width / 2, stage.height / 2 + 62, 170, 52))

    def _spin(self, request: Request) -> Response:
        table = self._table(request.bearer)
        if self._frozen:
            raise Refusal(503, "The game is not responding.")
        with self._lock:
            dealt = table.spin(request.integer("bet"))
            return as_json(
                {
                    "grid": dealt.grid,
                    "lit": dealt.lit,
                    "bonus": bool(dealt.prizes),
                    "spin_ms": dealt.spin_ms,
                    "balance": table.balance,
                }
            )

    def _pick(self, request: Request) -> Response:
        table = self._table(request.bearer)
        with self._lock:
            return as_json({"prize": table.pick(request.integer("choice"))})

    def _settle(self, request: Request) -> Response:
        table = self._table(request.bearer)
        with self._lock:
            return as_json({"win": table.settle(), "balance": table.balance})
