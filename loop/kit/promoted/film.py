"""What a run of the test showed and did, and how a failed run compares with a healthy one."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from PIL import Image, ImageDraw, ImageFont

from .. import pixels

HEALTHY = "frames/healthy"
_WIDTH, _CAPTION, _GAP = 640, 34, 8  # pixels
_PRESSES_SHOWN = 2


@dataclass(frozen=True)
class Moment:
    frame: bytes
    seconds: float
    seen: str = ""  # what vision called the frame, if it was asked
    action: str = ""  # the input that followed
    points: Sequence[Sequence[float]] = ()


@dataclass
class Film:
    seed: int
    moments: list[Moment] = field(default_factory=list)

    def add(self, moment: Moment) -> None:
        """A long wait keeps its first answer, and an input joins the frame that it was aimed at."""
        last = self.moments[-1] if self.moments and not self.moments[-1].action else None
        if last and moment.seen and moment.seen == last.seen:
            return
        if last and not moment.seen and last.frame == moment.frame:
            moment = replace(moment, seen=self.moments.pop().seen)
        self.moments.append(moment)

    @property
    def actions(self) -> list[str]:
        return [moment.action for moment in self.moments if moment.action]

    def files(self) -> dict[str, bytes]:
        """A JPEG file a moment, with the rest of it as the picture's comment."""
        files = {}
        for number, moment in enumerate((m for m in self.moments if m.frame), 1):
            about = {"format": 1, "seed": self.seed, **asdict(moment), "frame": None}
            image, data = pixels.picture(moment.frame), io.BytesIO()
            image.thumbnail((_WIDTH, 2 * _WIDTH))
            image.save(data, "JPEG", quality=80, comment=json.dumps(about))
            files[f"{HEALTHY}/{number:03}.jpg"] = data.getvalue()
        return files

    @classmethod
    def load(cls, folder: Path) -> Self:
        """From a test's folder. A damaged frame is left out, since no verdict rests on it."""
        film = cls(0)
        for file in sorted((folder / HEALTHY).glob("*.jpg")):
            with suppress(OSError, ValueError, LookupError, TypeError):
                about = json.loads(pixels.picture(frame := file.read_bytes()).info["comment"])
                names = "seconds", "seen", "action", "points"
                film.moments.append(Moment(frame, *(about[name] for name in names)))
                film.seed = about["seed"]
        return film


def steps(moments: Sequence[Moment]) -> list[str]:
    return [
        f"{moment.seconds:6.1f} s  {words}"
        for moment in moments
        for words in (moment.seen and f"vision: {moment.seen}", moment.action)
        if words
    ]


def same_moments(failed: Film, healthy: Film) -> tuple[list[tuple[Moment, Moment]], list[Moment]]:
    """Each of the failed run's inputs with the healthy run's, and what the healthy run saw next.

    Seeds differ, so either run may have inputs that the other lacks, such as a bonus's.
    """
    pairs, rest = [], healthy.moments
    for moment in (moment for moment in failed.moments if moment.action):
        is_known = moment.action in healthy.actions
        for index, other in enumerate(rest):
            if other.action == moment.action or (other.action and not is_known):
                pairs.append((moment, other))
                rest = rest[index + 1 :]
                break
    end = next((index for index, moment in enumerate(rest) if moment.action), len(rest))
    return pairs, rest[: end + 1]


def side_by_side(failed: Film, healthy: Film) -> Image.Image:
    """The last inputs, each marked where it was aimed, and then where the run stopped."""
    pairs, after = same_moments(failed, healthy)
    rows = [
        [_panel(ours, f"This run: {ours.action}"), _panel(theirs, f"Healthy: {theirs.action}")]
        for ours, theirs in pairs[-_PRESSES_SHOWN:]
    ]
    rows.append([_panel(failed.moments[-1], "This run stopped here")])
    rows[-1] += [_panel(replace(m, points=()), "Healthy, at that point") for m in after[-1:]]
    heights = [max(panel.height for panel in row) + _GAP for row in rows]
    sheet = Image.new("RGB", (2 * _WIDTH + _GAP, sum(heights) - _GAP), "white")
    for number, row in enumerate(rows):
        for column, panel in enumerate(row):
            sheet.paste(panel, (column * (_WIDTH + _GAP), sum(heights[:number])))
    return sheet


def _panel(moment: Moment, caption: str) -> Image.Image:
    image = pixels.picture(moment.frame) if moment.frame else Image.new("RGB", (_WIDTH, 1))
    image = image.resize((_WIDTH, max(1, round(image.height * _WIDTH / image.width))))
    panel = Image.new("RGB", (_WIDTH, _CAPTION + image.height), "white")
    panel.paste(image, (0, _CAPTION))
    pen = ImageDraw.Draw(panel)
    caption += f"  (vision: {moment.seen})" if moment.seen else ""
    pen.text((4, 8), caption, "black", ImageFont.load_default(17))
    for x, y in moment.points:
        centre = x * image.width, _CAPTION + y * image.height
        pen.circle(centre, 16, outline="white", width=8)
        pen.circle(centre, 14, outline="red", width=4)
    return panel
