"""Lets the local reader answer in a model's place, on screens where the two have always agreed."""

import random
import re
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from loop.kit import pixels
from loop.kit.vision.fixture import VisionBackend
from loop.kit.vision.ocr import Ocr, fold
from loop.kit.vision.prompt import UNKNOWN, Prompt
from loop.kit.vision.reader import LocalReader
from loop.models.doubts import collecting_doubts
from loop.records import digest
from loop.tasks.browser.answerers import count_answer

_AGREEMENTS = 3  # before the reader answers for a screen that it can name by itself
_LESSONS = 8  # and for one that only the model can
_SAMPLE = 0.03  # of the questions that the reader could answer
_STRAY = 0.02  # of a frame, where no example of its screen has varied
_NOISE = 12  # of 255. A veil over a dark game changes it by little more
_LEAST_LETTERS = 4  # fewer are a symbol on a reel, or a misread picture
_MOST_SCREENS = 500


@dataclass
class _Screen:
    """Frames that have the same words, and on which the reader gives the same answer."""

    first: pixels.Grid
    answer: str  # the model's
    varies: pixels.Mask = field(default_factory=lambda: np.zeros(pixels.SIZE[::-1], bool))
    agreed: int = 0  # times in a row
    disputes: int = 0

    def learn(self, grid: pixels.Grid, answer: str) -> None:
        if answer != self.answer:
            self.answer, self.agreed, self.disputes = answer, 0, self.disputes + 1
        self.agreed += 1
        self.varies |= self._unlike(grid)

    def is_known(self, grid: pixels.Grid, guess: str) -> bool:
        # After one slip of the model it takes longer. Two states that share words never get there.
        needed = (_AGREEMENTS if guess == self.answer != UNKNOWN else _LESSONS) * 3**self.disputes
        stray = self._unlike(grid) & ~self.varies
        is_contested = guess not in (self.answer, UNKNOWN)
        return self.agreed >= needed and stray.mean() < _STRAY and not is_contested

    def _unlike(self, grid: pixels.Grid) -> pixels.Mask:
        return pixels.peak(np.abs(grid - self.first)) > _NOISE


class TaughtReader:
    """A `VisionBackend` around a model. Thread-safe, and no call waits for another's answer."""

    def __init__(self, model: VisionBackend, ocr: Ocr) -> None:
        self.name, self._model, self._ocr, self._reader = model.name, model, ocr, LocalReader(ocr)
        self._lock, self._chance = threading.Lock(), random.Random(0)
        self._screens: OrderedDict[object, _Screen] = OrderedDict()

    def state(self, frame: bytes, prompt: Prompt, earlier: bytes | None = None) -> str:
        guess, grid = self._reader.state(frame, prompt, earlier), pixels.grid(frame)
        key = prompt.text, digest(prompt.frames), guess, self._words(frame)
        with self._lock:
            screen = self._screens.get(key)
            if screen and screen.is_known(grid, guess) and self._chance.random() >= _SAMPLE:
                self._screens.move_to_end(key)
                count_answer("reader")
                return screen.answer
        with collecting_doubts() as doubts:
            answer = self._model.state(frame, prompt, earlier)
        count_answer("model")
        if not doubts:
            with self._lock:
                self._screens.setdefault(key, _Screen(grid, answer)).learn(grid, answer)
                if len(self._screens) > _MOST_SCREENS:
                    self._screens.popitem(last=False)
        return answer

    def sees(self, frame: bytes, text: str) -> bool:
        """The judge always gets the model's own answer."""
        return self._model.sees(frame, text)

    def _words(self, frame: bytes) -> frozenset[str]:
        lines = self._ocr.read(frame, _LEAST_LETTERS)
        letters = (fold(re.sub(r"\d", "", line.text)) for line in lines)
        return frozenset(text for text in letters if len(text) >= _LEAST_LETTERS)
