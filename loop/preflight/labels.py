"""Writes a person's labels into vision-prompt.md, and changes nothing else in it."""

import codecs
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from loop.errors import BadInput
from loop.kit import pixels
from loop.kit.vision.prompt import HEADING, MAX_BYTES, UNKNOWN, heading_name
from loop.preflight.album import Album, Photo
from loop.study.program import PROMPT
from loop.system.files import write_whole


def parse_labels(labels: Sequence[str], album: Album) -> dict[Photo, str]:
    """From `STATE=3,5-7` or `STATE=picture.png`."""
    chosen: dict[Photo, str] = {}
    for label in labels:
        state, _, which = label.partition("=")
        if not which.strip():
            raise BadInput(f"--label {label}: write STATE=NUMBERS, as in ready=1,4-6")
        name = state_name(state)
        for photo in _photos(which.strip(), album, label):
            if chosen.setdefault(photo, name) != name:
                raise BadInput(f"--label {label}: a frame is also labelled {chosen[photo]}")
    return chosen


def state_name(text: str) -> str:
    name = " ".join(text.lower().split())
    if name == UNKNOWN or not re.fullmatch(r"\w[\w '-]*", name):
        raise BadInput(f'"{text}" cannot name a state. Use words, and not "{UNKNOWN}"')
    return name


def _photos(which: str, album: Album, label: str) -> list[Photo]:
    if not re.fullmatch(r"\d{1,9}(-\d{1,9})?([ ,]+\d{1,9}(-\d{1,9})?)*", which):
        try:
            return [Photo(pixels.jpeg(pixels.picture(Path(which).read_bytes())), None, which)]
        except OSError:
            raise BadInput(f"--label {label}: give frames' numbers, or a picture's path") from None
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", which):
        if not 1 <= int(first) <= int(last or first) <= len(album.photos):
            there = f"1 to {len(album.photos)}" if album.photos else "none; run `nightloop frames`"
            raise BadInput(f"--label {label}: there is no such frame. The frames are {there}")
        numbers += range(int(first), int(last or first) + 1)
    return [album.photos[number - 1] for number in numbers]


def write_labels(folder: Path, labels: Mapping[Photo, str]) -> None:
    path = folder / PROMPT
    if path.exists() and path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{PROMPT} is over the limit of {MAX_BYTES // 1000} kB. Shorten it")
    data = path.read_bytes() if path.exists() else b"Classify this screenshot of a game.\n"
    encoding = json.detect_encoding(data)
    try:
        text = codecs.decode(data, encoding)
    except UnicodeDecodeError:
        raise BadInput(f"{PROMPT} is not UTF-8. Save it as UTF-8") from None
    newline = next((end for end in ("\r\n", "\r") if end in text), "\n")
    text = text.replace(newline, "\n")
    for photo, state in labels.items():
        link = f"frames/{photo.id}.jpg"
        write_whole(folder / link, photo.frame)
        text = _linked(text, state, link)
    write_whole(path.resolve(), text.replace("\n", newline).encode(encoding))


def _linked(text: str, state: str, link: str) -> str:
    """A frame that was labelled before moves to its new state."""
    mention = rf"!\[[^\[\]]*+\]\({re.escape(link)}\)"
    alone, in_a_line = rf"^{mention}[ \t]*+(\n|\Z)", rf"(?:(?<![ \t])[ \t]++)?{mention}"
    text = re.sub(f"{alone}|{in_a_line}", "", text, flags=re.MULTILINE)
    headings = list(HEADING.finditer(text))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=False):
        if heading_name(heading[1]) == state:
            before, after = text[:end].rstrip(), text[end:]
            return f"{before}\n![]({link})\n" + (f"\n{after}" if after else "")
    return f"{text.rstrip()}\n\n## {state}\n![]({link})\n"
