import random
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw, ImageFont

from loop.kit import pixels
from loop.kit.game import Observer
from loop.kit.vision.fixture import GameVision
from loop.kit.vision.motion import Motion
from loop.kit.vision.ocr import Line, Ocr, find_phrase
from loop.kit.vision.prompt import parse_prompt
from loop.kit.vision.reader import LocalReader, by_words

READER = LocalReader(Ocr())


def frame(*labels, lamp=None, seed=0, background="navy"):
    image = Image.new("RGB", (640, 360), background)
    draw, chance = ImageDraw.Draw(image), random.Random(seed)
    for column in range(4):
        colour = tuple(chance.choice((0, 255)) for _ in range(3))
        draw.rectangle((40 + 60 * column, 280, 90 + 60 * column, 340), colour)
    if lamp:
        draw.ellipse((480, 220, 600, 340), lamp)
    for row, (text, size) in enumerate(labels):
        draw.text((40, 30 + 80 * row), text, "white", ImageFont.load_default(size))
    return pixels.jpeg(image)


WORDS = parse_prompt("""
## ready
The bar says \u201cYour move\u201d, and not "PAUSED" or "OFFLINE".
## result
It says "WIN" or "NO LUCK".
## offer
A dialog titled "DAILY GIFT".
""")


@pytest.mark.parametrize(
    ("labels", "state"),
    [
        ([("YOUR MOVE!", 28)], "ready"),
        ([("WIN 250", 28)], "result"),
        ([("NO LUCK", 28)], "result"),
        ([("WINTER", 28)], "unknown"),
        ([("YOUR MOVE", 28), ("OFFLINE", 20)], "unknown"),
        ([("YOUR MOVE", 24), ("DAILY GIFT", 48)], "offer"),
        ([], "unknown"),
    ],
)
def test_quoted_phrases_name_the_state(labels, state):
    assert READER.state(frame(*labels), WORDS) == state


def test_a_label_that_changes_in_place_is_read_again():
    ocr = Ocr()
    texts = [ocr.text(frame((f"CREDIT {amount}", 28))) for amount in (1008, 1006, 1008)]
    assert [text[-4:] for text in texts] == ["1008", "1006", "1008"]


def test_look_alike_letters_and_lost_spaces_still_match():
    assert find_phrase("Game over", [Line("GAME0VER", (0, 0, 1, 1))])
    assert not find_phrase("You win", [Line("YOU WON", (0, 0, 1, 1))])


def test_linked_frames_name_states_that_have_no_words():
    examples = {f"{lamp}{n}": frame(lamp=lamp, seed=n) for lamp in ("lime", "red") for n in (1, 2)}
    prompt = parse_prompt("## go\n![](lime1) ![](lime2)\n## stop\n![](red1) ![](red2)", examples)
    fresh = [frame(lamp=lamp, seed=9) for lamp in ("lime", "red", "white")]
    fresh.append(frame(lamp="lime", seed=1, background="silver"))
    assert [READER.state(f, prompt) for f in fresh] == ["go", "stop", "unknown", "unknown"]


def lines(*texts):
    return [Line(text, (0, 0, 1, 0.1)) for text in texts]


@pytest.mark.parametrize(
    ("phrase", "read", "found"),
    [
        ("Game over", "g3me over", True),
        ("Get ready", "get Rejdy!!", True),
        ("Start", "St4rt", True),
        ("Start", "Stars", False),
        ("You win", "YOU W0N", False),
        ("You lose", "YOU LOST", False),
        ("Level 2", "LEVEL 3", False),
    ],
)
def test_stylised_letters_match_but_other_words_do_not(phrase, read, found):
    assert bool(find_phrase(phrase, lines(read))) == found


def test_an_exact_reading_outranks_a_near_one():
    states = parse_prompt('## one\n"PLAYER WINS"\n## all\n"PLAYERS WINS"').states
    assert [state.name for state in by_words(states, lines("PLAYER WINS"))] == ["one"]


def drawn(paint, background="navy"):
    image = Image.new("RGB", (640, 360), background)
    paint(ImageDraw.Draw(image, "RGBA"))
    return pixels.jpeg(image)


def slot(seed, button="lime", label="", over=None):
    def paint(draw):
        chance = random.Random(seed)
        for x in range(40, 440, 140):
            for y in range(20, 280, 90):
                colour = tuple(chance.choice((60, 160, 255)) for _ in range(3))
                draw.rectangle((x, y, x + 134, y + 84), colour)
        draw.ellipse((540, 150, 600, 210), button)
        draw.text((40, 310), label, "white", ImageFont.load_default(26))
        if over:
            over(draw)

    return drawn(paint, "steelblue")


def pictured(prose=None, **examples):
    frames = {f"{name}{n}": f for name, own in examples.items() for n, f in enumerate(own)}
    text = "".join(
        f"## {name}\n{(prose or {}).get(name, '')}\n"
        + "".join(f"![]({name}{n})\n" for n in range(len(own)))
        for name, own in examples.items()
    )
    return parse_prompt(text, frames)


REELS = (0.05, 0.05, 0.7, 0.8)


@pytest.mark.parametrize(
    ("prose", "motions"),
    [
        ("The reels are still.", [Motion(False)]),
        ("The reels are still spinning.", [Motion(True)]),
        ("Nothing moves.", [Motion(False)]),
        ("The reels have stopped spinning.", [Motion(False)]),
        ("They have not stopped.", [Motion(True)]),
        ("No words show, and the reels are moving.", [Motion(True)]),
        ("Moving in [0.05, 0.05, 0.7, 0.8].", [Motion(True, REELS)]),
        ("Still in (0.05, 0.05, 0.7, 0.8).", [Motion(False, REELS)]),
        ("Moving in [40, 20, 440, 280].", [Motion(True)]),
        ('It is still loading and says "SPINNING". ![](frames/moving.jpg)', []),
    ],
)
def test_prose_states_motion(prose, motions):
    assert list(parse_prompt(f"## a\n{prose}").states[0].motions) == motions


@pytest.mark.parametrize(
    ("text", "watches"),
    [
        ('## a\nThe reels are still. "BET"\n## b\nThe reels have stopped. "WIN"', False),
        ("## a\n![](a)\n## b\n![](b)", False),
        ("## a\nSpinning. ![](a)\n## b\n![](b)", True),
        ('## a\nSpinning.\n## b\n"WIN"', True),
        ('## a\n"BET", spinning\n## b\n"BET"', True),
        ('## a\n"BET". Still in [0, 0, 1, 1].', True),
    ],
)
def test_a_prompt_watches_motion_only_when_it_could_decide(text, watches):
    assert parse_prompt(text).watches_motion == watches


def test_motion_alone_names_states_with_no_words_or_frames():
    prompt = parse_prompt("## ready\nNothing moves.\n## spinning\nThe reels are spinning.")
    answers = [READER.state(slot(1), prompt, earlier) for earlier in (slot(1), slot(2), None)]
    assert answers == ["ready", "spinning", "unknown"]


def test_motion_parts_states_whose_frames_look_the_same():
    prose = {"ready": "At rest.", "spinning": "Moving."}
    prompt = pictured(prose, ready=[slot(1), slot(2)], spinning=[slot(3), slot(4)])
    answers = [READER.state(slot(9), prompt, earlier) for earlier in (slot(9), slot(8), None)]
    assert answers == ["ready", "spinning", "unknown"]


def test_motion_vetoes_a_state_only_when_it_has_a_region():
    now, earlier = slot(1, label="YOUR MOVE"), slot(2, label="YOUR MOVE")
    loose = parse_prompt('## ready\nThe reels are still and it says "YOUR MOVE".')
    strict = parse_prompt(f'## ready\n"YOUR MOVE". Still in {list(REELS)}.')
    assert READER.state(now, loose, earlier) == "ready"
    assert READER.state(now, strict, earlier) == "unknown"
    assert READER.state(now, strict, slot(1, "red", "YOUR MOVE")) == "ready"
    assert READER.state(now, strict) == "ready"


def test_a_small_control_outvotes_large_random_reels():
    prompt = pictured(ready=[slot(1), slot(2)], spinning=[slot(3, "grey"), slot(4, "grey")])
    for seed in range(3, 12):
        assert READER.state(slot(seed), prompt) == "ready"
        assert READER.state(slot(seed - 2, "grey"), prompt) == "spinning"


def test_a_symbol_that_examples_share_by_chance_does_not_outvote_a_control():
    red, white = (panel(colour, box=(200, 115, 290, 190)) for colour in ("red", "white"))
    prompt = pictured(
        ready=[slot(n, over=red) for n in (1, 2)],
        spinning=[slot(n, "grey", over=white) for n in (3, 4)],
    )
    assert READER.state(slot(5, over=white), prompt) == "ready"


def board(*pieces):
    def paint(draw):
        for x, y, colour in pieces:
            draw.rectangle((x, y, x + 60, y + 40), colour)

    return drawn(paint, "lavender")


@pytest.mark.parametrize("landed", [(), ((300, 310, "red"),)])
def test_a_piece_anywhere_tells_a_board_from_an_empty_one(landed):
    playing = [board((100, 50, "red"), *landed), board((400, 120, "green"), *landed)]
    prompt = pictured(waiting=[board(), board()], playing=playing)
    assert READER.state(board(), prompt) == "waiting"
    assert READER.state(board((540, 220, "orange")), prompt) == "playing"


def test_a_phrase_with_one_frame_is_known_over_other_reels():
    prompt = pictured({"ready": '"YOUR MOVE"'}, ready=[slot(0, label="YOUR MOVE")])
    assert {READER.state(slot(n, label="YOUR MOVE"), prompt) for n in (1, 2, 3)} == {"ready"}


def test_frames_do_not_stand_in_for_a_legible_phrase_that_is_gone():
    prompt = pictured({"won": '"YOU WIN"'}, won=[slot(n, label="YOU WIN") for n in (1, 2)])
    assert READER.state(slot(1), prompt) == "unknown"


def test_frames_stand_in_for_a_phrase_that_ocr_cannot_read():
    def logo(draw):
        draw.polygon([(500, 20), (620, 40), (560, 120)], "gold")

    title = [slot(n, over=logo) for n in (1, 2)]
    prompt = pictured({"title": '"GOLD RUSH"'}, title=title, ready=[slot(3), slot(4)])
    assert [READER.state(f, prompt) for f in (slot(5, over=logo), slot(5))] == ["title", "ready"]


def panel(fill, words="", box=(150, 90, 490, 250)):
    def paint(draw):
        draw.rounded_rectangle(box, 8, fill)
        draw.text((box[0] + 15, box[1] + 12), words, "white", ImageFont.load_default(22))

    return paint


READY = pictured({"ready": '"YOUR MOVE"'}, ready=[slot(n, label="YOUR MOVE") for n in (1, 2, 3)])


@pytest.mark.parametrize(
    "dialog",
    [
        panel("black", "Daily reward", (230, 120, 410, 175)),
        panel((0, 0, 0, 170), "Special offer"),
        panel("maroon"),
    ],
    ids=["small", "translucent", "wordless"],
)
def test_an_unseen_dialog_is_unknown_though_the_phrase_shows(dialog):
    assert READER.state(slot(7, label="YOUR MOVE", over=dialog), READY) == "unknown"


def test_a_dimmed_screen_is_unknown():
    scenery = Image.frombytes("RGB", (160, 90), random.Random(0).randbytes(160 * 90 * 3))
    scenery = scenery.point(lambda value: 30 + value // 5)
    bright, dimmed = pixels.jpeg(scenery), pixels.jpeg(scenery.point(lambda value: value * 0.72))
    prompt = pictured(ready=[bright, bright])
    assert [READER.state(f, prompt) for f in (bright, dimmed)] == ["ready", "unknown"]


def test_a_new_sentence_without_a_panel_is_unknown():
    prompt = pictured({"won": '"YOU WIN"'}, won=[], ready=[slot(1), slot(2)])
    labels = ("Nice one", "Please confirm your date of birth")
    assert [READER.state(slot(5, label=text), prompt) for text in labels] == ["ready", "unknown"]


def test_a_new_word_on_a_reel_symbol_is_no_dialog():
    symbol = panel("black", "SCATTER", (180, 110, 314, 194))
    assert READER.state(slot(7, label="YOUR MOVE", over=symbol), READY) == "ready"


def test_a_quoted_phrase_may_come_on_a_panel_that_no_example_shows():
    prompt = pictured({"over": '"NO LUCK" or "BIG WIN"'}, over=[slot(1, label="NO LUCK")])
    assert READER.state(slot(2, over=panel("maroon", "BIG WIN")), prompt) == "over"


def test_words_of_trouble_are_unknown_unless_the_prompt_has_them():
    troubled = frame(("YOUR MOVE", 28), ("Connection lost", 20))
    expecting = parse_prompt('## ready\n"YOUR MOVE", even with the connection lost.')
    assert [READER.state(troubled, prompt) for prompt in (WORDS, expecting)] == ["unknown", "ready"]


def test_a_stray_letter_does_not_turn_a_states_own_phrase_into_other_trouble():
    prompt = parse_prompt('## offline\n"CONNECTION LOST"')
    assert READER.state(frame(("Q", 28), ("CONNECTION LOST", 28)), prompt) == "offline"


class Film:
    """A game and its eyes. Each frame shows the time, and an answer takes a second."""

    def __init__(self):
        self.now, self.asked, self.times = 0, [], {}

    def look(self):
        shot = pixels.jpeg(Image.new("RGB", (8 + len(self.times), 8)))
        self.times[shot] = self.now
        return shot

    def wait(self, ms):
        self.now += ms

    def wait_for_canvas(self, timeout_ms): ...

    def state(self, *frames):
        self.asked.append([self.times[f] for f in frames])
        self.now += 1000
        return "ready" if len(self.asked) > 2 else "unknown"


@pytest.mark.parametrize("motion", [False, True])
def test_the_fixture_sends_a_recent_earlier_frame_only_when_motion_matters(motion):
    film = Film()
    film._clock = SimpleNamespace(
        now=lambda: film.now / 1000, spend=lambda ms: None, runs_by_itself=False
    )
    vision = GameVision(film, film, ["ready"], motion=motion)
    vision.state()
    vision.wait_for("ready")
    assert [len(times) for times in film.asked] == [1 + motion] * 3
    assert not motion or all(200 <= now - earlier <= 250 for now, earlier in film.asked)


class Timeline(Observer):
    """A game, its clock and its eyes. It rests, but for a flash of the state `won`."""

    def __init__(self, flash=(0, 0), watching=False):
        self.ms, self.looks, self._flash, self._watching = 0, [], flash, watching
        self._clock = SimpleNamespace(
            now=lambda: self.ms / 1000, spend=self.wait, runs_by_itself=False
        )

    def look(self):
        self.looks.append(self.ms)
        is_won = self._flash[0] <= self.ms < self._flash[1]
        self.wait(100)
        return WON if is_won else RESTING

    def wait(self, ms):
        self.ms += ms

    def wait_for_canvas(self, timeout_ms): ...

    def needs_frames(self):
        return self._watching

    def state(self, frame):
        return "won" if frame == WON else "ready"

    def sees_a_win(self):
        with suppress(AssertionError):
            return GameVision(self, self, ["ready", "won"], self).wait_for("won", timeout_ms=20_000)


RESTING, WON = frame(), frame(lamp="lime")


def test_a_long_wait_takes_few_looks_and_misses_no_state_that_lasts():
    resting = Timeline()
    assert not resting.sees_a_win()
    assert len(resting.looks) < 20 and 20_000 <= resting.looks[-1] <= 20_600
    for start in range(0, 20_001, 125):
        assert Timeline((start, start + 1600)).sees_a_win(), start


def test_a_wait_leaves_out_no_look_while_the_judge_watches_the_frames():
    watched = Timeline(watching=True)
    watched.sees_a_win()
    assert max(b - a for a, b in pairwise(watched.looks)) <= 600


def searching():
    """An OCR, and the pixels that its detector has been given for each frame."""
    ocr, searched = Ocr(), []
    engine = READER._ocr.load()

    def detect(image):
        searched[-1] += image[..., 0].size
        return engine.text_det(image)

    def read(frame):
        searched.append(0)
        return [line.text.replace(" ", "") for line in ocr.read(frame)]

    ocr.load = lambda: SimpleNamespace(text_det=detect, text_rec=engine.text_rec)
    return read, searched


def test_only_new_pixels_are_searched_and_every_line_is_still_given():
    read, searched = searching()
    title, first, second = ("REEF", 28), ("YOUR MOVE", 28), ("NO LUCK", 28)
    assert read(frame(title, first)) == ["REEF", "YOURMOVE"]
    assert read(frame(title, second, seed=1)) == ["REEF", "NOLUCK"]
    assert read(frame(title, first, seed=1)) == ["REEF", "YOURMOVE"]
    assert read(frame(title, ("", 28), seed=1)) == ["REEF"]
    assert read(frame(title, first, ("Connection lost", 14))) == [
        *("REEF", "YOURMOVE", "Connectionlost")
    ]
    assert searched[2] == 0 and 0 < searched[1] < searched[0] / 2 > searched[4]


def test_a_label_that_grows_or_is_made_of_known_parts_is_read_whole():
    read, _ = searching()
    for amount in ("1", "10", "1", "1000", "2008", "1008", "2000", "10", "10 FREE SPINS"):
        shown = read(frame((f"WIN {amount}", 28)))
        assert "".join(shown) == f"WIN{amount}".replace(" ", "")
