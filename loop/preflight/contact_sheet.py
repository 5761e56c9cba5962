"""Several frames as one numbered picture."""

from collections.abc import Sequence
from itertools import zip_longest

from PIL import Image, ImageDraw, ImageFont

from loop.kit import pixels

_COLUMNS, _TILE, _CAPTION = 6, (300, 220), 24


def contact_sheet(frames: Sequence[bytes], captions: Sequence[str] = ()) -> bytes:
    tiles = [pixels.picture(frame) for frame in frames]
    for tile in tiles:
        tile.thumbnail(_TILE)
    width = max(170, *(tile.width for tile in tiles)) + 8
    height = max(tile.height for tile in tiles) + _CAPTION + 8
    rows, columns = -(-len(tiles) // _COLUMNS), min(len(tiles), _COLUMNS)
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for index, (tile, caption) in enumerate(zip_longest(tiles, captions)):
        left, top = index % _COLUMNS * width + 4, index // _COLUMNS * height + 4
        sheet.paste(tile, (left, top + _CAPTION))
        pen.text((left, top + 2), f"{index + 1}  {caption or ''}", "black", font)
    return pixels.jpeg(sheet)
