"""Frames from attempts, numbered, that wait in the state folder for a person to label them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel, ConfigDict, ValidationError

from loop.kit import pixels
from loop.system.files import write_whole

_MOST = 36
_COLUMNS, _TILE, _CAPTION = 6, (300, 220), 24


@dataclass(frozen=True)
class Photo:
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
    photos: list[Photo] = []
    labelled: list[Photo] = []  # of earlier albums too, since the prompt holds no motion


class Album:
    def __init__(self, state: Path) -> None:
        self.folder = state / "frames"
        self.sheet = self.folder / "sheet.jpg"
        try:
            self._stored = _Stored.model_validate_json((self.folder / "album.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            self._stored = _Stored()

    @property
    def photos(self) -> list[Photo]:
        return self._stored.photos

    def path(self, number: int) -> Path:
        return self.folder / f"{number}.jpg"

    def fill(self, photos: Sequence[Photo]) -> None:
        self._stored.photos = _most_unlike(photos)
        for stale in self.folder.glob("*.jpg"):
            stale.unlink()
        for number, photo in enumerate(self.photos, 1):
            write_whole(self.path(number), photo.frame)
        self._save()

    def remember(self, photos: Sequence[Photo]) -> None:
        self._stored.labelled = list(dict.fromkeys([*self._stored.labelled, *photos]))
        self._save()

    def earlier(self, frame: bytes) -> bytes | None:
        known = (*self.photos, *self._stored.labelled)
        return next((photo.earlier for photo in known if photo.frame == frame), None)

    def draw_sheet(self, captions: Sequence[str]) -> None:
        tiles = [pixels.picture(photo.frame) for photo in self.photos]
        for tile in tiles:
            tile.thumbnail(_TILE)
        width = max(170, *(tile.width for tile in tiles)) + 8
        height = max(tile.height for tile in tiles) + _CAPTION + 8
        rows, columns = -(-len(tiles) // _COLUMNS), min(len(tiles), _COLUMNS)
        sheet = Image.new("RGB", (columns * width, rows * height), "white")
        pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
        for index, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
            left, top = index % _COLUMNS * width + 4, index // _COLUMNS * height + 4
            sheet.paste(tile, (left, top + _CAPTION))
            pen.text((left, top + 2), f"{index + 1}  {caption}", "black", font)
        write_whole(self.sheet, pixels.jpeg(sheet))

    def _save(self) -> None:
        write_whole(self.folder / "album.json", self._stored.model_dump_json().encode())


def _most_unlike(photos: Sequence[Photo]) -> list[Photo]:
    """In their order. Each pick is the frame furthest from all the picks before it."""
    if not photos:
        return []
    grids = np.stack([pixels.grid(photo.frame)[::2, ::2] for photo in photos])
    apart = np.ones(len(photos))
    chosen: list[int] = []
    while len(chosen) < _MOST and apart.max() > 0.002:
        chosen.append(pick := int(apart.argmax()))
        differs = pixels.unlike(grids, grids[pick])
        apart = np.minimum(apart, differs.mean(axis=(1, 2)))
    return [photos[index] for index in sorted(chosen)]
