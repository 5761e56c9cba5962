"""The report, in a real browser."""

from pathlib import Path

import pytest
from staging import PLAY, staging_study
from studies import game_test, git, nightloop, nightloop_json, number_study, scripted_coder, write

from loop.report.chart import wilson

HOSTILE = "</pre></title></style><img src=/x onerror=document.title=1><script>alert(1)</script>"
PROMPT = '## waiting\n"WAITING FOR YOU"\n## over\n"ROUND OVER"\n## jackpot\n"JACKPOT"\n'
SPILL = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture
def opened(browser):
    with browser.new_context(viewport={"width": 360, "height": 700}, offline=True) as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url))

        def open_report(study):
            page.goto(Path(nightloop_json(study, "report")["path"]).as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.evaluate(SPILL) <= 0
            assert page.locator("script, img:not([src^='data:']), [onerror]").count() == 0
            return page

        yield open_report
        assert [url for url in asked if not url.startswith(("file:", "data:"))] == []


def test_a_games_night_has_its_films_causes_bugs_and_unseen_states(tmp_path, site, opened):
    site.pages["/"] = f"<iframe src=game.html width=700 height=400></iframe><img src=/{'a' * 90}>"
    site.pages["/"] += f"<script>throw Error({HOSTILE.replace('</', '< /')!r})</script>"
    first = "vision.state()", "game.press(0.2, 0.3)", f"raise ValueError({HOSTILE!r})"
    study = staging_study(tmp_path / "s", site.url, *first)
    write(study, {"vision-prompt.md": PROMPT})
    nightloop(study, "run", "--coder", "command:true", "--experiments", 0)
    page = opened(study)
    filmed = page.locator("#films h3").inner_text().split()[-1]
    replay = f"cd {study} && nightloop peek --champion --seed {filmed}"
    assert page.locator("#next .command").last.inner_text() == replay

    better = game_test("vision.state()", PLAY, 'assert vision.state() == "over"')
    turn = f"cat >test_game.py <<'END'\n{better}END\necho '{HOSTILE}'; echo '{'w' * 300}'"
    nightloop(study, "run", "--coder", scripted_coder(tmp_path / "c", turn), "--experiments", 1)

    page = opened(study)
    assert page.locator("#discoveries li a").inner_text() == HOSTILE
    assert HOSTILE in page.locator("#causes").inner_text()
    assert HOSTILE in page.locator("#e1 .removed").last.inner_text()
    assert "<script>alert(1)" in page.locator("#bugs").inner_text()
    assert "never gave jackpot in" in page.locator("#states").inner_text()
    assert page.locator(".pass .answer").all_inner_texts() == ["waiting", "over"]
    for strip, aim in ((".fail", (0.2, 0.3)), (".pass", (0.85, 0.5))):
        cell = page.locator(f"{strip} figure:has(.press)")
        ring, frame = (cell.locator(part).bounding_box() for part in (".press", "img"))
        sides = ("x", "width"), ("y", "height")
        at = [(ring[a] + ring[side] / 2 - frame[a]) / frame[side] for a, side in sides]
        assert at == pytest.approx(aim, abs=0.01)
    low, high = (
        page.locator(f"#chart-passes .{v} circle").bounding_box()["y"] for v in ("baseline", "keep")
    )
    assert low - high > 150
    assert page.locator("#chart-ladder .level").all_inner_texts() == [
        "canvas visible",
        "test passed",
    ]
    assert [text.split() for text in page.locator("#final pre").all_inner_texts()] == [
        better.split(),
        PROMPT.split(),
    ]
    counts = [*map(int, page.locator("#attempts td.figure").all_inner_texts())]
    assert min(counts) > 0 and f" {counts[-1]} attempts" in page.locator(".lead").inner_text()

    frame, widths = page.locator(".pass .frame").first, []
    for _ in range(3):
        widths.append(frame.bounding_box()["width"])
        frame.click()
    assert widths[0] == widths[2] < widths[1] / 2

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert light > 200 > 50 > brightness()

    git(tmp_path, "clone", "-q", "s", "clone")
    assert "no pictures here" in opened(tmp_path / "clone").locator("#films").inner_text()


def test_a_metrics_night_has_its_outage_and_replaces_only_a_report(tmp_path, opened):
    study = number_study(tmp_path / "s")
    coder = scripted_coder(tmp_path / "c", "exit 75", "echo 2.5e9 >n.txt", "echo oops >n.txt")
    nightloop(study, "run", "--coder", coder, "--experiments", 2)
    page = opened(study)
    assert (page.locator("svg circle").count(), page.locator("svg .none").count()) == (2, 1)
    words = page.locator("#words dt").all_inner_texts()
    assert "Coder" in words and not {"Tie", "Explorer", "Judge"} & {*words}
    assert "status 75" in page.locator("#outages").inner_text()
    for _ in range(2):
        nightloop(study, "report", "--out", "out/night.html")
    assert "is not a report" in nightloop(study, "report", "-o", "n.txt", status=2).stderr


def test_the_interval_is_wilsons():
    assert wilson(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)
    assert wilson(3, 10) == pytest.approx((0.1078, 0.6032), abs=1e-4)
