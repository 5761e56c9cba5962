"""What a failed attempt leaves for the coder."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import Error, Frame

from loop.kit import pixels
from loop.kit.canvas import live_frames
from loop.kit.session import showing
from loop.kit.vision.prompt import UNKNOWN
from loop.records import Evidence, Shot
from loop.system.text import clip, one_line
from loop.tasks.browser.visit import SeenFrame, Visit

_WIDEST = 960
_MARK = (255, 0, 200)
_RULER = 22
_UNMOVED = 0.05
_SELECTOR = """e => 'iframe' + (e.id ? '#' + CSS.escape(e.id)
    : e.title ? `[title=${JSON.stringify(e.title)}]`
    : e.name ? `[name=${JSON.stringify(e.name)}]` : '')"""
# The accessibility snapshot cannot tell a label from a placeholder, nor address a nameless field.
_FIELDS = """all => all.filter(e => e.checkVisibility()).slice(0, 12).map(e => {
    const shown = ['type', 'id', 'name', 'placeholder', 'aria-label']
        .filter(a => e.getAttribute(a));
    const label = e.labels?.[0]?.innerText.trim();
    return `<${e.localName}${shown.map(a => ` ${a}="${e.getAttribute(a)}"`).join('')}>`
        + (label ? ` with the label "${label}"` : '');
})"""


def gather(visit: Visit, about_html: bool, variation: str = "") -> Evidence:
    """`about_html` says that the failing line used the page."""
    notes = {
        "A harmless change that this seed meets": variation,
        "Timeline (seconds)": _timeline(visit),
        "Errors in the page and its frames": "\n".join(
            one_line(error) for error in list(dict.fromkeys(visit.page_errors.errors))[:8]
        ),
    }
    shots = []
    with suppress(Error, AssertionError):  # a closed or crashed page has nothing more to show
        canvas = visit.canvas()
        if canvas and not (visit.looks and visit.looks[-1].answer and not visit.looks[-1].inputs):
            visit.game.look()
        # Once the game has moved from state to state, the HTML around it is only noise.
        playing = len({look.answer for look in visit.looks} - {"", UNKNOWN}) > 1
        if about_html or not (canvas and playing):
            notes |= _html(visit)
            secrets = showing(tab := visit.game.tab(), visit.private)
            photo = tab.screenshot(type="jpeg", scale="css", mask=secrets)
            whole = pixels.picture(photo)
            whole.thumbnail((_WIDEST, _WIDEST))
            shots.append(Shot("the whole page at the end", pixels.jpeg(whole)))
    shots[:0] = shots_of(visit.looks[-3:])
    return Evidence(
        tuple((k, text) for k, text in notes.items() if text.strip()),
        (*breach_shots(visit), *shots),
    )


def shots_of(looks: Sequence[SeenFrame]) -> list[Shot]:
    return [_shot(look, after) for look, after in zip_longest(looks, looks[1:])]


def breach_shots(visit: Visit) -> tuple[Shot, ...]:
    """Of the first round with a breach."""
    return tuple(
        Shot(clip(caption, 500), pixels.jpeg(_marked(SeenFrame(0, frame))), frame)
        for breach in visit.meters.breaches[:1]
        for caption, frame in (
            (f"the canvas before round {breach.round}", breach.before),
            (f"the canvas {breach.words}", breach.after),
        )
        if frame
    )


def _html(visit: Visit) -> dict[str, str]:
    frames = live_frames(visit.game.tab())[:6]
    notes = {"Frames": "\n".join(_describe_frame(visit, frame) for frame in frames)}
    for frame in frames[:3]:
        where = "the page" if frame.parent_frame is None else _selector(frame)
        snapshot = frame.locator(":root").aria_snapshot(timeout=2000)
        if snapshot.strip() != "- document":
            notes[f"Accessibility snapshot of {where}"] = clip(snapshot, 3500)
        fields = frame.locator("input, select, textarea").evaluate_all(_FIELDS)
        notes[f"Form fields in {where}"] = "\n".join(map(one_line, fields))
    return notes


def _timeline(visit: Visit) -> str:
    lines = [f"{seconds:5.1f} {one_line(event, 140)}" for seconds, event in visit.timeline]
    return "\n".join(lines if len(lines) <= 40 else [*lines[:12], "  ...", *lines[-27:]])


def _selector(frame: Frame) -> str:
    return str(frame.frame_element().evaluate(_SELECTOR))


def _describe_frame(visit: Visit, frame: Frame) -> str:
    where = "page" if frame.parent_frame is None else _selector(frame)
    text = f"{where}: {frame.url.partition('?')[0]}"
    if (canvas := visit.canvas()) and canvas.frame is frame:
        text += " (holds the game's canvas, {:.0f}x{:.0f})".format(*canvas.geometry.size)
    return one_line(text)


def _shot(look: SeenFrame, after: SeenFrame | None) -> Shot:
    when = f"at {look.seconds:.1f} s" if after or look.inputs else "at the end"
    caption = f"the canvas {when}"
    if look.answer:
        caption += f", which vision called `{look.answer}`"
    if look.inputs:
        caption += ", before " + ", ".join(f"input {n}: {sent.label}" for n, sent in look.inputs)
    if after:
        change = pixels.difference(look.frame, after.frame)
        caption += f". By the next frame {change:.0%} of it had changed"
        if look.inputs and look.answer == after.answer != "" and change < _UNMOVED:
            caption += ", and its state had not: that input seems to have done nothing"
    return Shot(clip(caption, 500), pixels.jpeg(_marked(look)), look.frame)


def _marked(look: SeenFrame) -> Image.Image:
    """With numbered presses, and rulers in fractions so that a position can be read off."""
    frame = pixels.picture(look.frame)
    frame.thumbnail((_WIDEST, _WIDEST))
    image = Image.new("RGB", (frame.width + _RULER + 8, frame.height + _RULER), "white")
    image.paste(frame, (_RULER + 8, _RULER))
    draw, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(13)

    def at(x: float, y: float) -> tuple[float, float]:
        return _RULER + 8 + x * frame.width, _RULER + y * frame.height

    for tenth in range(1, 10):
        x, y = at(tenth / 10, tenth / 10)
        draw.line([(x, _RULER), (x, image.height)], (255, 255, 255, 60))
        draw.line([(_RULER + 8, y), (image.width, y)], (255, 255, 255, 60))
        draw.text((x, _RULER / 2), f"0.{tenth}", "black", font, anchor="mm")
        draw.text((_RULER / 2 + 4, y), f"0.{tenth}", "black", font, anchor="mm")
    for number, sent in look.inputs:
        for x, y in (at(*point) for point in sent.points):
            draw.circle((x, y), 13, outline=_MARK, width=3)
            draw.circle((x, y), 2, fill=_MARK)
            draw.text(
                (x + 15, y - 22), str(number), "white", font, stroke_width=3, stroke_fill=_MARK
            )
    return image
