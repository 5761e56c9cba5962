"""The relay of benchmarks/, with a script in the place of the model that answers."""

import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import relayed
from PIL import Image
from relay import Relay
from studies import log_rows, number_study, wait_until
from test_model_coder import answer

from loop import api
from loop.errors import Outage
from loop.models import Ask, Ledger, Message, open_model
from loop.study.settings import Backend


def waiting(folder):
    """What the answerer's own script prints."""
    return subprocess.check_output(["sh", folder / "next"], text=True).splitlines()


@contextmanager
def answered_by(respond, folder):
    """`respond` gets a request's text and pictures, through the files alone."""

    def follow_the_readme():
        while (lines := waiting(folder)) != ["DONE"]:
            for request in (Path(line.split()[0]) for line in lines if line != "WAIT"):
                text = request.read_text()
                system = Path(re.search(r"system prompt is (.+)\]", text)[1]).read_text()
                pictures = [Image.open(p) for p in re.findall(r"\[A picture: (.+)\]", text)]
                assert {picture.format for picture in pictures} <= {"PNG"}
                reply = Path(re.search(r"Write the reply to (.+)\]", text)[1])
                reply.write_text(respond(system + text, pictures))

    with Relay(folder) as relay:
        threading.Thread(target=follow_the_readme, daemon=True).start()
        yield relay


def test_a_night_is_coded_through_the_folder_and_a_misfit_is_handed_back(tmp_path, monkeypatch):
    replies = iter(['{"summary": "No edits"}', answer(("n.txt", "1", "5"))])
    with answered_by(lambda text, pictures: next(replies), tmp_path / "relay") as relay:
        for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(name, relayed.environment(relay)[name])
        study = number_study(tmp_path / "s", coder=relayed.MODEL)
        summary = api.run(study, experiments=1, trial=False)
    assert summary.kept == 1 and summary.usd > 0
    assert "1 of 1 requests were answered" in relay.summary()
    assert "is a required property" in (tmp_path / "relay/0001/problem.txt").read_text()


def test_a_client_that_gave_up_and_asks_again_makes_no_second_request(tmp_path):
    ask = Ask("", (Message("user", ("Hello",)),))
    with Relay(tmp_path) as relay, ThreadPoolExecutor() as pool:
        hasty, patient = (
            open_model(
                Backend(**relayed.MODEL | {"timeout": seconds}),
                "coder",
                Ledger(tmp_path / "ledger", None),
                relayed.environment(relay),
            )
            for seconds in (0.5, 60)
        )
        with pytest.raises(Outage):
            hasty.ask(ask)
        wait_until(lambda: relay.exchanges)
        asked = pool.submit(patient.ask, ask)
        assert waiting(tmp_path) == [f"{tmp_path}/0001/request.md "]
        (tmp_path / "0001/answer.txt").write_text("Good morning\n")
        assert asked.result().text == "Good morning"
    assert waiting(tmp_path) == ["DONE"]


@pytest.mark.slow
def test_the_vision_exercise_scores_against_the_games_own_screen(tmp_path, capsys):
    with answered_by(lambda text, pictures: '{"state": "result"}', tmp_path / "relay") as relay:
        assert relayed.vision(relay, tmp_path / "work", layouts=2)
    assert re.search("^4 of 1[234] frames were named rightly", capsys.readouterr().out, re.M)


@pytest.mark.slow
def test_the_review_exercise_hides_the_faults_and_scores_the_verdicts(tmp_path, capsys):
    def respond(text, pictures):
        assert pictures and "bad-label" not in text
        condition = {"kind": "none", "value": "", "never": False}
        verdict = "fail" if "NaN" in text else "pass"
        rest = {"seen": "Gems", "rule": "", "only_after_tap": False, "condition": condition}
        return json.dumps({"verdict": verdict, **rest})

    with answered_by(respond, tmp_path / "relay") as relay:
        assert relayed.review(relay, tmp_path / "work", only=["bad-label", "ghost-cover"])
    assert "The model failed 1 of 2 visible faults." in capsys.readouterr().out


@pytest.mark.slow
def test_the_demo_exercise_shows_the_coder_pictures(tmp_path):
    def respond(text, pictures):
        edit = "vision-prompt.md", "PRESS TO SPIN", "SPIN"
        return answer(edit, summary=f"Saw {'some' if pictures else 'no'} pictures")

    with answered_by(respond, tmp_path / "relay") as relay:
        relayed.demo(relay, tmp_path / "demo", ["--experiments", "1", "--no-trial"])
    assert log_rows(tmp_path / "demo")[1]["summary"] == "Saw some pictures"
