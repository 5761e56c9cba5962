"""Plants the mutants of the picture on each screenshot, which works on any engine."""

from collections.abc import Callable

from PIL import Image, ImageStat

from loop.kit import pixels
from loop.kit.regions import Edges

_VISIBLE = 0.01  # of the region
_AT_REST, _REST_SECONDS = 0.03, 0.25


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


class JumpingPicture(PictureMutant):
    """Shows the region only as it was when it last rested."""

    def __init__(self, region: Edges, now: Callable[[], float]) -> None:
        super().__init__(region)
        self._now, self._still, self._since = now, b"", 0.0

    def retouch(self, frame: bytes) -> bytes:
        if not self._still or pixels.difference(self._still, frame, self._region) > _AT_REST:
            self._still, self._since = frame, self._now()
        elif self._now() - self._since >= _REST_SECONDS:
            self.freeze_at(frame)
        return super().retouch(frame)
