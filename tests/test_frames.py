"""`nightloop frames`: labelling, and the confusion matrix."""

import json
import subprocess

import pytest
from PIL import Image
from providers import FakeProvider
from studies import NIGHTLOOP, game_test, nightloop, nightloop_json, page_study

from loop.kit.vision.prompt import parse_prompt


def links(study):
    prompt = parse_prompt((study / "vision-prompt.md").read_text())
    return {state.name: len(state.frames) for state in prompt.states}


@pytest.mark.slow
def test_frames_of_an_attempt_are_labelled_into_the_prompt_and_scored(tmp_path):
    study = page_study(tmp_path, game_test("game.wait(2500)", "game.press(0.85, 0.5)"))
    store = nightloop_json(study, "frames", "--attempts", 1)
    is_green = [Image.open(f["path"]).getpixel((5, 5))[1] > 70 for f in store["frames"]]
    assert min(is_green.count(False), is_green.count(True)) >= 2
    answers = "".join("over\n" if green else "Waiting\n" for green in is_green)
    ask = [*NIGHTLOOP, "frames", "--ask", "--json"]
    ran = subprocess.run(ask, cwd=study, input=f"##\n{answers}", text=True, capture_output=True)
    counts = {"waiting": is_green.count(False), "over": is_green.count(True)}
    assert links(study) == counts
    assert json.loads(ran.stdout)["matrix"] == {state: {state: n} for state, n in counts.items()}
    # A wrong label moves the frame, and shows off the diagonal.
    matrix = nightloop_json(study, "frames", "--label", "over=1")["matrix"]
    assert links(study) == {"waiting": counts["waiting"] - 1, "over": counts["over"] + 1}
    assert matrix["over"]["over"] < counts["over"] + 1


@pytest.fixture
def pictured(tmp_path):
    study = page_study(tmp_path, game_test("pass"))
    for name in ("red", "maroon", "blue"):
        Image.new("RGB", (64, 36), name).save(tmp_path / f"{name}.png")
    return study


@pytest.mark.slow
def test_a_model_is_scored_without_being_shown_the_answer(pictured, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    labels = [f"--label={text}.png" for text in ("hot=red", "hot=maroon", "cold=blue")]
    with FakeProvider("anthropic", lambda seen: '{"state": "hot"}') as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.base_url)
        report = nightloop_json(pictured, "frames", *labels, "--vision", "anthropic")
    assert report["matrix"] == {"hot": {"hot": 2}, "cold": {"hot": 1}}
    assert [len(seen.images) for seen in server.requests] == [3, 3, 3]  # two examples, and itself


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_labelling_leaves_the_rest_of_the_prompt_as_it_was_saved(pictured, encoding):
    prompt = pictured / "vision-prompt.md"
    prompt.write_bytes("Café.\r\n\r\n## Hot\r\nRed.\r\n\r\n## cold\r\nBlue.\r\n".encode(encoding))
    nightloop(pictured, "frames", "--label", "hot=red.png")
    (link,) = (pictured / "frames").iterdir()
    text = f"Café.\r\n\r\n## Hot\r\nRed.\r\n![](frames/{link.name})\r\n\r\n## cold\r\nBlue.\r\n"
    assert prompt.read_bytes() == text.encode(encoding)


def test_a_bad_label_changes_nothing(pictured):
    for label, words in [
        ("hot", "STATE=NUMBERS"),
        ("hot=4", "no such frame"),
        ("unknown=red.png", "cannot name"),
    ]:
        ran = nightloop(pictured, "frames", "--label", "cold=blue.png", "--label", label, status=2)
        assert words in ran.stderr
    assert links(pictured) == {}
