"""One attempt with no verdict, for a person and for a model, and work that is announced."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from money import MONEY, rounds_test
from providers import FakeProvider, in_turn
from scripted import records
from studies import git, make_study, nightloop, nightloop_json, write
from test_model_coder import backend

from loop.coders.peek import Peek
from loop.records import Outcome

IDLE = "def test_game(game, vision):\n    vision.wait_for('ready')\n"


def test_peek_shows_all_that_an_edit_saw_and_records_nothing(tmp_path, slot):
    study = slot.study(tmp_path, IDLE, browser=MONEY)
    brief = nightloop_json(study, "brief")
    write(Path(brief["folder"]), {"test_game.py": rounds_test(1)})
    tip = git(study, "rev-parse", "nightloop/s")

    seen = nightloop_json(study, "peek", "--seed", 2)
    assert "nightloop peek" in brief["brief"] and git(study, "rev-parse", "nightloop/s") == tip
    assert (seen["status"], seen["states"][-1]) == ("pass", "win")
    assert "after round 1: balance 515, bet 5, win 20" in seen["text"]
    assert 'answered {"win": 20, "balance": 515}' in seen["text"]
    assert all(Path(picture).exists() for picture in (*seen["pictures"], seen["filmstrip"]))
    assert len(seen["pictures"]) > 1


def test_a_model_sees_the_screen_after_its_press_before_it_answers(tmp_path, slot, monkeypatch):
    def answer(test, peek):
        edits = [{"path": "test_game.py", "old": "", "new": test}]
        return json.dumps({"why": "", "summary": "Spin", "edits": edits, "peek": peek})

    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    turns = [
        answer(f"import socket\n{IDLE}", True),
        answer(f"{IDLE}    game.press(0.9, 0.45)\n", True),
    ]
    with FakeProvider("anthropic", in_turn(*turns, answer(rounds_test(1), False))) as server:
        study = slot.study(tmp_path, IDLE, coder=backend("anthropic", server))
        nightloop(study, "run", "--experiments", 1, "--no-trial", "--workers", 1)
    _, refused, shown = server.requests
    assert "It was not run" in refused.text and len(shown.images) > len(refused.images)
    assert "YOU WIN" in shown.text or "NO LUCK" in shown.text
    (_, record) = records(study)
    assert (record["verdict"], record["dropped"]) == ("keep", 1)  # it counts towards the limits


def started(study, *arguments):
    command = [sys.executable, "-m", "loop", *map(str, arguments)]
    return subprocess.Popen(command, cwd=study, stdout=subprocess.PIPE, text=True)


def waiting_study(folder, passes, **settings):
    """Its attempts pass so many times. The next writes to the pipe `stuck`, and never ends."""
    count, stuck = folder / "count", folder / "stuck"
    subprocess.run(["mkfifo", stuck], check=True)
    wait = f"[ $(wc -l <{count}) -le {passes} ] || {{ echo >{stuck}; sleep 300; }}"
    command = {"run": f"cat fix && echo >>{count} && {wait}", "control": False}
    settings = {"edit": "fix", "command": command, **settings}
    return make_study(folder / "study", settings, {"fix": "yes"}), stuck


def test_the_brief_is_printed_before_a_certificate_that_is_due(tmp_path):
    study, stuck = waiting_study(tmp_path, 3, attempts=3, goal={"pass_rate": 0.9})
    with started(study, "brief") as process:
        stuck.read_text()
        process.send_signal(signal.SIGTERM)
        assert "Folder to edit" in process.stdout.read()


def test_an_interrupted_check_reports_what_it_had_finished(tmp_path):
    study, stuck = waiting_study(tmp_path, 2)
    with started(study, "check", "--attempts", 5) as process:
        stuck.read_text()
        process.send_signal(signal.SIGTERM)
        assert "Score: 2/2" in process.stdout.read()


def test_a_peek_opens_with_a_game_bug_and_calls_the_failed_test_no_pass():
    outcome = Outcome(7, "pass", error="AssertionError", breaches=("balance should be 515",))
    text = Peek.of(outcome, lambda frame: "").text
    assert "balance should be 515" in text and "passed" not in text
