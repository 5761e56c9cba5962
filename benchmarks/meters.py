"""How exactly `vision.number` reads the practice slot's meters, at many sizes and densities.

python benchmarks/meters.py [FIRST_LAYOUT] [LAYOUTS]
"""

import random
import sys
import threading
import time
from collections import Counter
from dataclasses import asdict
from decimal import Decimal
from functools import partial

from playwright.sync_api import Browser, ViewportSize, sync_playwright

from loop.kit import pixels
from loop.kit.browser import launch
from loop.kit.canvas import find_canvas
from loop.kit.regions import Edges
from loop.kit.vision.meter_ocr import MeterReader, read_meter
from loop.kit.vision.ocr import Ocr
from sandbox.layout import make_layout
from sandbox.server import make_server

SCREENS = (640, 1), (800, 2), (960, 1), (1100, 1.5), (1280, 1), (720, 3)  # width, pixel density
DRAW = """async ([config, meters]) => {
    const art = (await import("/static/art.js")).makeArt(config);
    const { stage } = config, scale = stage.pixels[1] / stage.height;
    document.body.innerHTML = '<canvas style="position: fixed; inset: 0; width: 100%">';
    const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d");
    [canvas.width, canvas.height] = stage.pixels;
    pen.drawImage(art.cabinet().image, 0, 0);
    for (const [box, label, text] of meters) {
        const { image } = art.meter(box, label, text);
        const corner = [box.x * scale - image.width / 2, box.y * scale - image.height / 2];
        pen.drawImage(image, ...corner.map(Math.round));
    }
}"""
Sample = tuple[bytes, Edges, str, Decimal | None]


def texts(luck: random.Random) -> list[tuple[str, Decimal | None]]:
    whole = [0, 1, luck.randrange(2, 10), luck.randrange(10, 1000), luck.randrange(1000, 20_000)]
    cents = Decimal(luck.choice([luck.randrange(100), luck.randrange(300_000)])).scaleb(-2)
    german = f"{cents:,}".translate(str.maketrans(",.", ".,"))
    money = luck.choice([f"${cents:,}", f"{german} €", f"€{cents:,}"])
    return [
        *((f"{n:,}", Decimal(n)) for n in whole),
        (money, cents),
        (luck.choice(["NaN", ""]), None),
    ]


def samples(browser: Browser, url: str, number: int) -> list[Sample]:
    layout, luck = make_layout(number), random.Random(number)
    stage, words = layout.stage, layout.game_words
    parts = {"stage": asdict(stage), "theme": asdict(layout.theme), "words": asdict(words)}
    config = {**parts, "grid": [[0] * 3] * 5, "pays": []}
    labels = {"balance": words.balance, "bet": words.bet, "win": words.last_win}
    width, density = SCREENS[number % len(SCREENS)]
    size: ViewportSize = {"width": width, "height": width}
    found = []
    with browser.new_context(viewport=size, device_scale_factor=density) as context:
        page = context.new_page()
        page.goto(f"{url}/static/site.css")
        for text, value in texts(luck):
            name = luck.choice(list(labels))
            box = stage.boxes[name]
            page.evaluate(DRAW, [config, [[asdict(box), labels[name], text]]])
            # As a person would draw it: a little inside the meter, or around it.
            x, y = (side / 2 + luck.uniform(-2, 7) for side in (box.w, box.h))
            region = (
                max(0, (box.x - x) / stage.width),
                (box.y - y) / stage.height,
                min(1, (box.x + x) / stage.width),
                min(1, (box.y + y) / stage.height),
            )
            canvas = find_canvas(page)
            assert canvas is not None
            found.append((canvas.photograph(), region, text, value))
    return found


def collect(layouts: range) -> list[Sample]:
    with make_server() as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser, url = launch(playwright), f"http://127.0.0.1:{server.server_address[1]}"
        found = [sample for number in layouts for sample in samples(browser, url, number)]
        server.shutdown()
    return found


def main(first: int = 0, count: int = 60) -> None:
    ocr, tally = Ocr(), Counter[str]()
    found = collect(range(first, first + count))
    ocr.load()
    began = time.process_time()
    for frame, region, text, value in found:
        try:
            got = MeterReader(partial(read_meter, ocr)).number(pixels.picture(frame), region, None)
            result, said = "right" if got == value else "wrong", str(got)
        except ValueError as error:
            result, said = "right" if value is None else "refused", str(error)
        tally[result] += 1
        if result != "right":
            print(f"{result}: {text!r}: {said}")
    print(dict(tally), f"{1000 * (time.process_time() - began) / len(found):.0f} ms of CPU each")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
