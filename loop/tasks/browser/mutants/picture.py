"""Plants the mutants of the picture on each screenshot, which works on any engine."""

from collections.abc import Callable

from PIL import Image, ImageStat

from loop.kit import pixels
from loop.kit.regions import Edges

_VISIBLE = 0.01  # of the region


class PictureMutant:
    def __init__(self, region: Edges) -> None:
        self._region = region
        self._cover: Image.Image | None = None
        self.applies: Callable[[], bool] = lambda: True
        self.has_effect = False

    def freeze_at(self, frame: bytes) -> None:
        self._cover = pixels.crop(pixels.picture(frame), self._region)

    def blank_out(self, frame: bytes) -> None:
        part = pixels.crop(pixels.picture(frame), self._region)
        self._cover = Image.new("RGB", part.size, tuple(map(int, ImageStat.Stat(part).median)))

    def retouch(self, frame: bytes) -> bytes:
        if self._cover is None or not self.applies():
            return frame
        image = pixels.picture(frame)
        corner = int(self._region[0] * image.width), int(self._region[1] * image.height)
        image.paste(self._cover, corner)
        shown = pixels.jpeg(image)
        self.has_effect = (
            self.has_effect or pixels.difference(frame, shown, self._region) > _VISIBLE
        )
        return shown
