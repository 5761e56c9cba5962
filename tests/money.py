"""The server of tests/pages/money.html, and studies of that game."""

import json
import threading
from urllib.parse import parse_qsl, urlencode

from staging import Staging, StagingHandler
from studies import page_study
from websockets.sync.server import serve

METERS = {"balance": [0, 0.82, 0.38, 1], "bet": [0.4, 0.82, 0.62, 1], "win": [0.68, 0.82, 1, 1]}
SUMS = "balance == before.balance - bet + win"
MONEY = {"meters": METERS, "invariants": [SUMS]}
PROMPT = """
    ## ready
    "PRESS TO PLAY"
    ## win
    "YOU WIN"
    ## loss
    "NO LUCK"
"""
CONSTANTS = "BALANCE, BET, WIN = {balance}, {bet}, {win}\nREELS = (0.1, 0.17, 0.7, 0.72)\n".format(
    **METERS
)


def rounds_test(count, before=(), during=(), after=()):
    body = (
        *before,
        "game.press(0.9, 0.45)",
        *during,
        "state = vision.wait_for('win', 'loss')",
        *after,
    )
    return (
        f"{CONSTANTS}def test_game(game, vision, replies):\n    vision.wait_for('ready')\n"
        f"    for _ in range({count}):\n" + "".join(f"        {line}\n" for line in body)
    ).replace("'loss')", "'loss', timeout_ms=3000)")


class MoneySite(Staging):
    """A round wins when its number plus the seed is odd. `bug` is one of the server's."""

    def __init__(self):
        super().__init__(handler=_Handler)
        self.tables, self.bug = [], None
        self._sockets = serve(self._talk, "127.0.0.1", 0)
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self._sockets.shutdown()
        super().__exit__()

    def answer(self, request):
        if request["action"] == "open":
            self.tables.append({"balance": 500, "turn": int(request["seed"]), "bet": 0})
            return {"table": len(self.tables) - 1, "balance": 500}
        table = self.tables[int(request["table"])]
        if self.bug == "refuses":
            return {"error": "wallet offline"}
        if request["action"] == "spin":
            table.update(bet=int(request["bet"]), turn=table["turn"] + 1)
            table["balance"] -= table["bet"]
            return {"symbols": table["turn"] % 97 + 1}
        win = 4 * table["bet"] * (table["turn"] % 2)
        table["balance"] += 0 if self.bug == "unpaid" else win
        return {"win": win, "balance": table["balance"]}

    def _talk(self, socket):
        for message in socket:
            socket.send(json.dumps(self.answer(json.loads(message))))

    def study(self, folder, test, via="json", query="", browser=None, **settings):
        port = self._sockets.socket.getsockname()[1]
        judge = {"response": "**/service", "sent": "collect", "body": "balance"}
        browser = {
            "url": f"{self.url}/money.html?seed={{seed}}&via={via}&port={port}&{query}",
            "serve": None,
            "judge": {"websocket": '"win"'} if via == "socket" else judge,
            "clock": "virtual",
            **(browser or {}),
        }
        return page_study(folder, test, PROMPT, browser, vision="local", **settings)


class _Handler(StagingHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if sent.startswith("{"):
            self.send(200, json.dumps(self.server.answer(json.loads(sent))))
        else:
            self.send(200, urlencode(self.server.answer(dict(parse_qsl(sent)))))
