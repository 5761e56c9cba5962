"""What a failed test leaves for the person who reads CI."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error

from ..session import showing
from ..text_file import shown_path
from .film import Film, same_moments, side_by_side, steps
from .session import ExportSession

_MOST_STEPS = 30


def explain(play: ExportSession, test: Path, out: Path, private: Sequence[str]) -> str:
    """The words. The pictures go to `out`, and `test` is the test's folder."""
    out.mkdir(parents=True, exist_ok=True)
    screenshot, lines = b"", steps(play.film.moments)[-_MOST_STEPS:]
    with suppress(Error):  # the page is gone
        tab = play.game.tab()
        screenshot = tab.screenshot(mask=showing(tab, private), timeout=10_000)
    play.end_film(screenshot)
    pictures: dict[str, tuple[str, bytes | None]] = {"failure.png": ("Screenshot", screenshot)}
    if (healthy := Film.load(test)).moments:
        after = same_moments(play.film, healthy)[1]
        next_steps = [step.split("  ", 1)[1] for step in map(str.lstrip, steps(after))]
        lines.append(f"A healthy run went on from there: {', '.join(next_steps) or 'it ended'}")
        side_by_side(play.film, healthy).save(out / "beside-healthy.png")
        lines.append(f"Beside a healthy run: {shown_path(out / 'beside-healthy.png')}")
    for breach in play.meters.breaches:
        for when, frame in ("before", breach.before), ("after", breach.after):
            pictures[f"round-{breach.round}-{when}.jpg"] = "Frame", frame
    for name, (label, data) in pictures.items():
        if data:
            (out / name).write_bytes(data)
            lines.append(f"{label}: {shown_path(out / name)}")
    if play.settings.seeds_replay and "{seed}" in play.settings.url:
        lines.append(f"To replay it: NIGHTLOOP_SEED={play.film.seed} pytest {shown_path(test)}")
    return "\n".join(lines)
