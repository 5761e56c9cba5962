"""Numbered frames from attempts, which wait in the state folder for a person's labels.

Labels are written into vision-prompt.md, and nothing else in it changes.
"""

import codecs
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from loop.errors import BadInput
from loop.kit import pixels
from loop.kit.vision.prompt import HEADING, MAX_BYTES, UNKNOWN, heading_name
from loop.preflight.contact_sheet import contact_sheet
from loop.study.program import PROMPT
from loop.system.files import write_whole

_MOST = 36


@dataclass(frozen=True)
class StoredFrame:
    frame: bytes
    earlier: bytes | None  # a moment before, for motion
    origin: str

    @property
    def id(self) -> str:
        return hashlib.sha256(self.frame).hexdigest()[:8]

    @property
    def motion(self) -> float | None:
        return None if self.earlier is None else pixels.difference(self.earlier, self.frame)


class _Stored(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    format: int = 1
    photos: list[StoredFrame] = []
    labelled: list[StoredFrame] = []  # of earlier albums too, since the prompt holds no motion


class FrameStore:
    def __init__(self, state: Path) -> None:
        self.folder = state / "frames"
        self.sheet = self.folder / "sheet.jpg"
        try:
            self._stored = _Stored.model_validate_json((self.folder / "album.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            self._stored = _Stored()

    @property
    def photos(self) -> list[StoredFrame]:
        return self._stored.photos

    def path(self, number: int) -> Path:
        return self.folder / f"{number}.jpg"

    def fill(self, photos: Sequence[StoredFrame]) -> None:
        self._stored.photos = _most_unlike(photos)
        for stale in self.folder.glob("*.jpg"):
            stale.unlink()
        for number, stored in enumerate(self.photos, 1):
            write_whole(self.path(number), stored.frame)
        self._save()

    def remember(self, photos: Sequence[StoredFrame]) -> None:
        self._stored.labelled = list(dict.fromkeys([*self._stored.labelled, *photos]))
        self._save()

    def earlier(self, frame: bytes) -> bytes | None:
        known = (*self.photos, *self._stored.labelled)
        return next((stored.earlier for stored in known if stored.frame == frame), None)

    def draw_sheet(self, captions: Sequence[str]) -> None:
        write_whole(self.sheet, contact_sheet([stored.frame for stored in self.photos], captions))

    def _save(self) -> None:
        write_whole(self.folder / "album.json", self._stored.model_dump_json().encode())


def _most_unlike(photos: Sequence[StoredFrame]) -> list[StoredFrame]:
    """In their order. Each pick is the frame furthest from all the picks before it."""
    if not photos:
        return []
    grids = np.stack([pixels.grid(stored.frame)[::2, ::2] for stored in photos])
    apart = np.ones(len(photos))
    chosen: list[int] = []
    while len(chosen) < _MOST and apart.max() > 0.002:
        chosen.append(pick := int(apart.argmax()))
        differs = pixels.unlike(grids, grids[pick])
        apart = np.minimum(apart, differs.mean(axis=(1, 2)))
    return [photos[index] for index in sorted(chosen)]


def parse_labels(labels: Sequence[str], store: FrameStore) -> dict[StoredFrame, str]:
    """From `STATE=3,5-7` or `STATE=picture.png`."""
    chosen: dict[StoredFrame, str] = {}
    for label in labels:
        state, _, which = label.partition("=")
        if not which.strip():
            raise BadInput(f"--label {label}: write STATE=NUMBERS, as in ready=1,4-6")
        name = state_name(state)
        for stored in _photos(which.strip(), store, label):
            if chosen.setdefault(stored, name) != name:
                raise BadInput(f"--label {label}: a frame is also labelled {chosen[stored]}")
    return chosen


def state_name(text: str) -> str:
    name = " ".join(text.lower().split())
    if name == UNKNOWN or not re.fullmatch(r"\w[\w '-]*", name):
        raise BadInput(f'"{text}" cannot name a state. Use words, and not "{UNKNOWN}"')
    return name


def _photos(which: str, store: FrameStore, label: str) -> list[StoredFrame]:
    if not re.fullmatch(r"\d{1,9}(-\d{1,9})?([ ,]+\d{1,9}(-\d{1,9})?)*", which):
        try:
            return [StoredFrame(pixels.jpeg(pixels.picture(Path(which).read_bytes())), None, which)]
        except OSError:
            raise BadInput(f"--label {label}: give frames' numbers, or a picture's path") from None
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:-(\d+))?", which):
        if not 1 <= int(first) <= int(last or first) <= len(store.photos):
            there = f"1 to {len(store.photos)}" if store.photos else "none; run `nightloop frames`"
            raise BadInput(f"--label {label}: there is no such frame. The frames are {there}")
        numbers += range(int(first), int(last or first) + 1)
    return [store.photos[number - 1] for number in numbers]


def write_labels(folder: Path, labels: Mapping[StoredFrame, str]) -> None:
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
    for stored, state in labels.items():
        link = f"frames/{stored.id}.jpg"
        write_whole(folder / link, stored.frame)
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
