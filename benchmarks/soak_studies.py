"""The studies of soak.py, and the faults that each meets."""

import signal
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil
import yaml

from loop.referee.history import History


@dataclass(frozen=True)
class Fault:
    at: float  # the share of the night
    name: str
    strike: Callable[[psutil.Process], bool]  # False when it must be tried again
    stops_the_run: bool = False


@dataclass(frozen=True)
class Plan:
    folder: Path
    faults: list[Fault]
    progress: Callable[[], float]
    verify: Callable[[History], dict[str, bool]]


def _write(folder: Path, settings: dict[str, Any], files: dict[str, str]) -> None:
    folder.mkdir()
    program = f"---\n{yaml.safe_dump({'name': 'soak', **settings})}---\nEndure.\n"
    for path, text in {"program.md": program, **files}.items():
        (folder / path).write_text(text)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)


def _stop(at: float, ending: signal.Signals) -> Fault:
    def strike(run: psutil.Process) -> bool:
        run.send_signal(ending)
        return True

    return Fault(at, f"{ending.name} to the driver", strike, stops_the_run=True)


# The turn is the number of the last experiment in the brief, so a repeated turn is the same.
_NEXT = r"""n=$(($(sed -n 's/^- \([0-9]*\) [a-z]*: .*/\1/p' | tail -1) + 1)); echo Turn $n"""

# Every hundred turns hold the same faults. Nothing is kept in the first tenth or the second half,
# so the last experiments meet the longest record that a champion can have.
_QUICK_CODER = f"""{_NEXT}
case $((n % 100)) in
  10) mkdir $1/outage-$n 2>/dev/null && exit 75 ;;
  20) exit 1 ;;
  30) echo >>measure.sh ;;
  40) echo 'sleep 300' >n.sh; exit ;;
  50) echo 'kill -9 $$' >n.sh; exit ;;
  60) echo '(setsid sleep 300 &); n=-1' >n.sh; exit ;;
  70) [ $n -gt $(($2 / 10)) -a $n -lt $(($2 / 2)) ] && echo n=$n >n.sh && exit ;;
esac
echo n=-$n >n.sh
"""


def quick_night(folder: Path, size: int, flaky: bool = False) -> Plan:
    """An exact metric or, when `flaky`, a test that fails three seeds in ten whatever the edit."""
    metric = {"run": "sh measure.sh", "metric": "n", "direction": "higher"}
    test = {"run": ". ./n.sh; [ $((NIGHTLOOP_SEED % 10)) -gt 2 ]"}
    settings = {
        "edit": "n.sh",
        "command": {**(test if flaky else metric), "timeout": 1},
        "coder": f"command:echo >>{folder.parent}/turns; sh coder.sh {folder.parent} {size}",
        "limits": {"experiments": size},
    }
    files = {"n.sh": "n=0", "measure.sh": ". ./n.sh; echo METRIC n=$n", "coder.sh": _QUICK_CODER}
    _write(folder, settings, files)
    (turns := folder.parent / "turns").touch()
    endings = [signal.SIGKILL] * 4 + [signal.SIGTERM]
    faults = [_stop(0.06 + n / 150, ending) for n, ending in enumerate(endings * 5)]

    def verify(history: History) -> dict[str, bool]:
        said = [(r.summary, r.number) for r in history.records[1:] if r.number % 100 != 20]
        asked = turns.stat().st_size - size - size // 100
        return {
            f"all {size} experiments, each its own turn": history.experiment_count == size
            and all(summary == f"Turn {number}" for summary, number in said),
            f"{asked} turns asked again, for {len(faults)} stops": asked <= len(faults),
        }

    return Plan(folder, faults, lambda: turns.stat().st_size / size, verify)


_PAGE = b"""<!doctype html><canvas width=600 height=300></canvas><p hidden>Done</p><script>
const canvas = document.querySelector("canvas");
canvas.getContext("2d").fillRect(400, 100, 100, 100);
canvas.onpointerdown = async ({offsetX}) => {
  if (offsetX > 400 && (await fetch("round")).ok) document.querySelector("p").hidden = false;
};
</script>"""
_TEST = """def test_game(page, game):
    game.press(0.75, 0.5)
    page.get_by_text("Done").wait_for(timeout=2000)
"""
# Edits tie, miss the button or, on two turns, hang.
_BROWSER_CODER = f"""{_NEXT}
echo "# $n" >>test_game.py
[ $((n % 4)) = 0 ] && sed -i.swp s/0.75/0.25/ test_game.py
[ $n = 101 -o $n = 103 ] && echo '    while True: pass' >>test_game.py
true
"""


class _Site(ThreadingHTTPServer):
    visits = 0
    down = ("", 0.0)  # which paths, and until when

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Browsers are killed in the middle of a request."""


class _Handler(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        paths, until = self.server.down
        self.server.visits += self.path == "/" and "Chrome" in self.headers["User-Agent"]
        is_down = time.monotonic() < until and self.path.startswith(paths)
        self.send_response(503 if is_down else 200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(_PAGE)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _kill(word: str) -> Callable[[psutil.Process], bool]:
    def strike(run: psutil.Process) -> bool:
        for child in run.children(recursive=True):
            if word in child.cmdline() and child.children():
                child.kill()
                return True
        return False

    return strike


def browser_night(folder: Path, size: int) -> Plan:
    site = _Site(("127.0.0.1", 0), _Handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{site.server_address[1]}/"
    settings = {
        "edit": "test_game.py",
        "browser": {"url": url, "judge": {"response": "**/round"}, "timeout": 15},
        "vision": "local",
        "coder": "command:sh coder.sh",
        "referee": "simple",
        "attempts": 4,
        "limits": {"attempts": size + 4},
    }
    _write(folder, settings, {"test_game.py": _TEST, "coder.sh": _BROWSER_CODER})

    def outage(paths: str) -> Callable[[psutil.Process], bool]:
        def strike(run: psutil.Process) -> bool:
            site.down = paths, time.monotonic() + 10
            return True

        return strike

    kinds = {
        "site down": outage("/"),
        "browser killed": _kill("--remote-debugging-pipe"),
        "game's server down": outage("/round"),
        "worker killed": _kill("loop.browser.worker"),
    }
    faults = [_stop(0.05, signal.SIGKILL), _stop(0.1, signal.SIGTERM), _stop(0.15, signal.SIGKILL)]
    faults += [Fault(0.2 + n / 16, *kind) for n, kind in enumerate([*kinds.items()] * 3)]

    def verify(history: History) -> dict[str, bool]:
        sound = (r for r in history.records if r.number % 4 and r.number not in (101, 103))
        blamed = [o.error for r in sound for o in r.outcomes if o.status == "fail"]
        return {
            f"{site.visits} visits, within limits.attempts": site.visits <= history.attempts
            and size <= history.attempts <= size + 4,
            f"{len(blamed)} faults blamed on a sound edit {blamed[:3]}": not blamed,
        }

    return Plan(folder, faults, lambda: site.visits / size, verify)
