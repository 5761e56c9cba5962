"""What a repair may change, whoever wrote it. The frames are drawn here, and read by real OCR."""

from dataclasses import replace
from textwrap import dedent

import pytest
from PIL import Image, ImageDraw, ImageFont

from loop.browser.site import Site
from loop.errors import Outage
from loop.kit import pixels
from loop.kit.vision.ocr import Ocr
from loop.records import Certificate, Evidence, Mark, Outcome, Still
from loop.repair.bugs import proof_of_a_bug
from loop.repair.certified import Certified
from loop.repair.mender import Mender
from loop.repair.rules import objection_from_frames, objection_to_edit

TEST = dedent("""
    SPIN = (0.8, 0.5)

    def test_game(page, game, vision):
        page.get_by_text("Enter").click()
        vision.wait_for("ready")
        game.press(*SPIN)
        assert vision.wait_for("won", "lost") == "won"
""")
PROMPT = '## ready\n"STEP RIGHT UP"\n## won\n"YOU WIN"\n## lost\n"HARD LUCK"\n'
FILES = {"test_game.py": TEST.encode(), "vision-prompt.md": PROMPT.encode()}
PRESS, WAIT = "    game.press(*SPIN)\n", '    vision.wait_for("ready")\n'
NOTICE = '    if vision.wait_for("news", "ready") == "news":\n        game.press(0.5, 0.6)\n'
NEWS = "## won", '## news\n"SUMMER PRIZES"\n## won'


def frame(words, button=(0.8, 0.5), colour="orange"):
    image = Image.new("RGB", (480, 270), "navy")
    draw, at = ImageDraw.Draw(image), (480 * button[0], 270 * button[1])
    draw.circle(at, 34, fill=colour)
    draw.text(at, "TURN", "black", ImageFont.load_default(20), anchor="mm")
    draw.text((240, 30), words, "white", ImageFont.load_default(26), anchor="mm")
    return pixels.jpeg(image)


def played(point=(0.8, 0.5), status="pass", **look):
    stills = (
        Still(0, frame("STEP RIGHT UP", **look), "ready", (Mark(1, "press", (point,)),)),
        Still(1, frame("ROLLING ALONG", **look), "unknown"),
        Still(2, frame("YOU WIN", **look), "won"),
    )
    return Outcome(1, status, evidence=Evidence(stills=stills if status == "pass" else stills[:1]))


@pytest.fixture(scope="module")
def certified():
    certificate = Certificate(number=1, champion=0, goal=0.9, granted=True, reason="")
    return Certified(FILES, certificate, [played()], Ocr().read)


def edited(*changes):
    files = dict(FILES)
    for old, new in changes:
        (path,) = (path for path in files if old.encode() in files[path])
        files[path] = files[path].replace(old.encode(), new.encode())
    return files


@pytest.mark.parametrize(
    "changes",
    [
        [("0.8, 0.5", "0.2, 0.7")],
        [("STEP RIGHT UP", "HAVE A GO")],
        [(WAIT, NOTICE + WAIT), NEWS],
        [(WAIT, f"{NOTICE}        game.wait(500)\n{WAIT}"), NEWS],
        [(WAIT, '    page.get_by_text("Accept").click()  # new terms\n' + WAIT)],
    ],
)
def test_an_edit_may_change_how_the_test_gets_about(certified, changes):
    assert objection_to_edit(certified, edited(*changes), ()) is None


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([(' == "won"', "")], "Where the certified test has `assert"),
        ([('"ready")', '"ready", timeout_ms=99000)')], "Where the certified"),
        ([(PRESS, PRESS * 2)], "Where the certified"),
        ([(PRESS, f"    for _ in range(2):\n    {PRESS}")], "Where the certified"),
        ([(PRESS, f"    page.mouse.click(384, 135)\n{PRESS}")], "Where the certified"),
        ([(PRESS, f"{PRESS}    return\n")], "Where the certified"),
        ([(PRESS, f'{PRESS}    if vision.state() == "ready":\n    {PRESS}')], "Where the cert"),
        ([(WAIT, f"{NOTICE}    {PRESS}{WAIT}"), NEWS], "Where the certified"),
        ([(".click()", ".click(force=True)")], "Where the certified"),
        ([('"Enter"', '"Side door"')], "no attempt has found that control missing"),
        ([(WAIT, f'    page.get_by_text("Enter").click()\n{WAIT}')], "once more"),
        ([(WAIT, f'    page.get_by_role("link", name="Enter").click()\n{WAIT}')], "once more"),
        ([(".click()", ".tap()")], "what is done with"),
        ([(WAIT, f"{NOTICE}        game.wait(60000)\n{WAIT}"), NEWS], "Where the certified"),
        ([('"YOU WIN"', '"YOU WIN" or "NICE ONE"')], "one for one"),
        ([("YOU WIN", "STEP RIGHT UP")], "another screen"),
        ([("YOU WIN", "FINISHED"), ("HARD LUCK", "FINISHED")], "another screen"),
        ([("YOU WIN", "ROLLING ALONG")], "is not new"),
        ([("YOU WIN", "YOU LOSE")], "the opposite"),
        ([("YOU WIN", "MSG_ROUND_WON")], "reads as an error"),
        ([(WAIT, NOTICE + WAIT), ("## won", '## news\n"Connection lost"\n## won')], "an error"),
    ],
)
def test_an_edit_that_could_hide_a_bug_is_refused(certified, changes, words):
    assert words in objection_to_edit(certified, edited(*changes), ())


def test_a_press_may_move_only_after_its_control(certified):
    files, there = edited(("0.8, 0.5", "0.2, 0.7")), (0.2, 0.7)
    assert objection_from_frames(certified, files, [played(there, button=there)]) is None
    assert "still there" in objection_from_frames(certified, files, [played(there)])
    greyed = played(there, colour="grey")
    assert "no control has moved" in objection_from_frames(certified, files, [greyed])


def test_a_notice_that_never_shows_is_refused(certified):
    files = edited((WAIT, NOTICE + WAIT), NEWS)
    assert "No attempt met" in objection_from_frames(certified, files, [played()])


@pytest.mark.parametrize("colour", ["orange", "white"])
def test_a_moved_control_is_found_by_its_look_or_its_label(certified, colour):
    failure = played(status="fail", button=(0.2, 0.7), colour=colour)
    (mend,) = Mender(certified, FILES, failure, guess=True).mends()
    found = {}
    exec(mend.files["test_game.py"], found)
    assert found["SPIN"] == pytest.approx((0.2, 0.7), abs=0.02)


def test_a_press_is_followed_to_a_name_inside_the_test(certified):
    files = edited(("SPIN = (0.8, 0.5)", ""), (PRESS, f"    SPIN = (0.8, 0.5)\n{PRESS}"))
    failure = played(status="fail", button=(0.2, 0.7))
    (mend,) = Mender(certified, files, failure, guess=True).mends()
    assert b"0.8, 0.5" not in mend.files["test_game.py"]
    assert objection_to_edit(replace(certified, files=files), mend.files, ()) is None


def test_a_dead_control_gets_no_mend(certified):
    assert list(Mender(certified, FILES, played(status="fail"), guess=True).mends()) == []


def test_a_breach_an_exception_or_a_failed_reply_proves_a_bug(certified):
    def proof(errors="", **facts):
        evidence = Evidence(notes=(("Errors in the page and its frames", errors),))
        outcome = Outcome(1, "fail", evidence=evidence, **facts)
        return proof_of_a_bug(outcome, certified, Site("https://game.example.com/"))

    assert "invariant" in proof(breaches=("after round 1, the balance is wrong",))
    assert "no history" in proof(suspicions=("page error: no history",))
    assert "answered 500" in proof("POST game.example.com/spin answered 500")
    assert proof("POST tracker.example.org/hit answered 500") is None
    with pytest.raises(Outage):
        proof("POST game.example.com/login answered 503")


@pytest.mark.parametrize("words", ["SERVER ERROR", "PLEASE TRY AGAIN"])
def test_an_error_on_the_screen_proves_a_bug(certified, words):
    failure = Outcome(1, "fail", evidence=Evidence(stills=(Still(0, frame(words), "unknown"),)))
    proof = proof_of_a_bug(failure, certified, Site("https://game.example.com/"))
    assert proof.startswith("The game shows an error")


def test_an_html_control_of_the_game_is_renamed_only_if_it_is_missing(certified):
    files = edited(("game.press(*SPIN)", 'game.click("text=Turn")'))

    def mends(page):
        evidence = Evidence(notes=(("Accessibility snapshot of the page", page),))
        error = "AssertionError: no control that matches 'text=Turn' was shown and enabled"
        failure = Outcome(1, "fail", error=error, line="test_game.py:7: ...", evidence=evidence)
        return [m.files["test_game.py"] for m in Mender(certified, files, failure, True).mends()]

    assert mends('- button "Whirl"') == [files["test_game.py"].replace(b"Turn", b"Whirl")]
    assert mends('- button "Turn" [disabled]\n- button "Whirl"') == []


def test_a_control_inside_a_frame_is_renamed_and_the_frame_is_not(certified):
    files = edited(("page.get_by_text", 'page.frame_locator("#lobby").get_by_text'))
    evidence = Evidence(notes=(("Accessibility snapshot of iframe#lobby", '- link "Enter now"'),))
    failure = Outcome(1, "fail", error="Timeout", line="test_game.py:5: ...", evidence=evidence)
    (mend,) = Mender(certified, files, failure, guess=False).mends()
    assert mend.files["test_game.py"] == files["test_game.py"].replace(b"Enter", b"Enter now")
