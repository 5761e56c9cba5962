"""Reads lines of other scripts with Tesseract, a program that the user installs."""

import io
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image, ImageOps

_HEIGHT, _MARGIN = 48, 12  # pixels, of a line as Tesseract is shown it
_SECONDS = 60


class NotInstalled(LookupError):
    pass


def debian_packages(languages: Sequence[str]) -> list[str]:
    models = [f"tesseract-ocr-{name.replace('_', '-')}" for name in languages]
    return ["tesseract-ocr", *models] if models else []


class Tesseract:
    def __init__(self, languages: Sequence[str]) -> None:
        self._languages = languages
        try:
            heading, *installed = _run("--list-langs").splitlines()
        except OSError:
            heading, installed = "", []
        if missing := [name for name in languages if name not in installed]:
            has = f"has only {', '.join(installed)}" if installed else "is not installed"
            raise NotInstalled(
                f"browser.ocr_language needs {missing[0]}, and Tesseract {has}. Run `apt-get "
                f"install {' '.join(debian_packages(missing))}`, or `brew install tesseract-lang`"
            )
        self._folder = Path(*re.findall(r'"(.*)"', heading))

    def knows(self, letter: str) -> bool:
        """A model lists its letters as text, one a line."""
        models = (self._folder / f"{name}.traineddata" for name in self._languages)
        return any(f"\n{letter} ".encode() in model.read_bytes() for model in models)

    def read(self, lines: Sequence[Image.Image]) -> list[tuple[str, float]]:
        """The text of each, and how sure it is, from 0 to 1. One process reads them all."""
        prints = [(n, page) for n, line in enumerate(lines) for page in _as_print(line)]
        best = [("", 0.0)] * len(lines)
        for page, words in self._words([page for _, page in prints]).items():
            n, sureness = prints[page][0], fmean(sure for _, sure in words)
            if sureness > best[n][1]:
                best[n] = " ".join(text for text, _ in words), sureness
        return best

    def _words(self, pages: Sequence[Image.Image]) -> dict[int, list[tuple[str, float]]]:
        words: dict[int, list[tuple[str, float]]] = {}
        if pages:
            pages[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
            options = "-l", "+".join(self._languages), "--psm", "7", "-c", "tessedit_create_tsv=1"
            for row in _run("-", "-", *options, given=file.getvalue()).splitlines()[1:]:
                _, page, *_, sureness, text = row.split("\t")
                if text.strip():
                    words.setdefault(int(page) - 1, []).append((text, float(sureness) / 100))
        return words


def _as_print(line: Image.Image) -> Iterator[Image.Image]:
    """Dark on white. Outlined letters have a lighter ink and a darker one, and either may read."""
    width = max(1, round(line.width * _HEIGHT / line.height))
    colours = np.asarray(line.resize((width, _HEIGHT), Image.Resampling.BICUBIC), float)
    apart = colours - np.median(colours[[0, 1, -2, -1]], axis=(0, 1))
    contrast, is_lighter = np.linalg.norm(apart, axis=2), apart @ (0.3, 0.6, 0.1) > 0
    for ink in (contrast * is_lighter, contrast * ~is_lighter):
        if ink.max() > contrast.max() / 3:
            grey = (255 - 255 * ink / ink.max()).astype(np.uint8)
            yield ImageOps.expand(Image.fromarray(grey), _MARGIN, 255)


def _run(*arguments: str, given: bytes = b"") -> str:
    env = {**os.environ, "OMP_THREAD_LIMIT": "1"}  # its threads cost more than they save
    command = ["tesseract", *arguments]
    ran = subprocess.run(command, input=given, capture_output=True, env=env, timeout=_SECONDS)
    if ran.returncode:
        raise OSError(f"tesseract failed: {ran.stderr.decode(errors='replace')[-300:].strip()}")
    return ran.stdout.decode(errors="replace")
