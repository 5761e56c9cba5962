"""Reading a game whose words are in another script."""
# ruff: noqa: RUF001

from contextlib import closing

import pytest
from studies import game_test, page_study, write

from loop.errors import EnvironmentFailure
from loop.kit.vision.ocr import Ocr, find_phrase
from loop.kit.vision.prompt import parse_prompt
from loop.preflight.doctor import examine
from loop.study.program import load_study
from loop.study.settings import Browser
from loop.system.listener import Listener
from loop.tasks.browser.legibility import in_another_script, ocr_for, unread_on_its_frames

WORDS = "НОВАЯ ИГРА", "Счёт: 1250", "СТАРТ", "BONUS WIN", "Уровень пройден"
GAME = f"""<meta charset=utf-8><canvas id=c width=640 height=400></canvas><script>
const pen = c.getContext("2d");
Object.assign(pen, {{fillStyle: "#36a", font: "bold 34px sans-serif", lineWidth: 5}});
pen.fillRect(0, 0, 640, 400);
pen.fillStyle = "#fe4";
{list(WORDS)}.forEach((text, n) => {{
  if (n % 2 === 0) pen.strokeText(text, 40, 60 + 70 * n);
  pen.fillText(text, 40, 60 + 70 * n);
}});
</script>"""


def settings(**more):
    return Browser.model_validate({"url": "file:///game", "judge": {"js": "true"}, **more})


@pytest.fixture(scope="module")
def frame(browser):
    with browser.new_context() as context:
        (page := context.new_page()).set_content(GAME)
        return page.locator("canvas").screenshot(type="jpeg", quality=90)


@pytest.fixture(scope="module")
def plain():
    return Ocr()


def test_the_chosen_language_is_read_beside_latin_even_when_outlined(frame, plain):
    russian = ocr_for(settings(ocr_language="rus"))
    assert [words for words in WORDS if not find_phrase(words, russian.read(frame))] == []
    assert "BONUS WIN" in russian.text(frame) and "НОВАЯ ИГРА" in russian.text(frame)
    assert not find_phrase("ИГРА ОКОНЧЕНА", russian.read(frame))
    assert not find_phrase("НОВАЯ ИГРА", plain.read(frame))


@pytest.mark.parametrize(
    ("phrase", "language", "fix"),
    [
        ("Новая игра", (), "such as rus"),
        ("게임 시작", "rus", "such as kor"),
        ("Νέο παιχνίδι", (), "such as ell"),
        ("Новая игра", "rus", None),
        ("Gewinn für Sie, 开始 スタート", (), None),
    ],
)
def test_a_phrase_or_a_judge_whose_letters_ocr_lacks_is_named(plain, phrase, language, fix):
    quoted, browser = parse_prompt(f'## a\nIt says "{phrase}".'), settings(ocr_language=language)
    ocr = ocr_for(browser) if language else plain
    for flaw in (
        in_another_script(ocr, quoted, browser),
        in_another_script(ocr, parse_prompt(""), settings(judge={"reads": phrase})),
    ):
        assert (phrase in flaw.what and fix in flaw.fix) if fix else flaw is None


def test_a_phrase_that_its_own_frames_do_not_show_is_named(frame, plain):
    def flaw(phrase):
        prompt = parse_prompt(f'## a\nIt says "{phrase}".\n![](a.jpg)', {"a.jpg": frame})
        return unread_on_its_frames(plain, prompt)

    assert flaw("bonus win") is None
    assert "JACKPOT" in flaw("JACKPOT").what and "BONUS WIN" in flaw("JACKPOT").fix


def test_a_missing_language_or_program_says_what_to_install(monkeypatch):
    with pytest.raises(EnvironmentFailure, match=r"has only .*rus.* tesseract-ocr-zzz-old"):
        ocr_for(settings(ocr_language="rus+zzz_old"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EnvironmentFailure, match=r"is not installed.* tesseract-ocr-rus"):
        ocr_for(settings(ocr_language="rus"))


def test_doctor_warns_of_a_phrase_that_cannot_be_read(tmp_path):
    page_study(tmp_path, game_test("game.look()"))
    write(tmp_path, {"vision-prompt.md": '## ready\nIt says "НОВАЯ ИГРА".'})
    with closing(examine(load_study(tmp_path), False, 1, Listener(), False)) as findings:
        found = next(finding for finding in findings if finding.check == "ocr")
    assert found.status == "warn" and "browser.ocr_language" in found.fix
