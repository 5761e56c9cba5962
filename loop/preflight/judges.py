"""Suggests judges from what a probe saw, the strongest first."""

import re

from loop.kit.conditions import Condition
from loop.kit.vision.ocr import find_phrase
from loop.tasks.browser.probe.mapping import Map, Spot
from loop.tasks.browser.probe.screens import quiet_region, telling

Suggestion = tuple[Condition, str]  # with what was seen


def suggest(found: Map) -> list[Suggestion]:
    plays = [(index, spot) for index, sheet in enumerate(found.sheets) for spot in sheet.spots]
    # A round keeps moving, where a dialog opens and stops. A title screen comes before either.
    plays = [play for play in plays if not found.sheets[play[0]].passes]
    plays.sort(key=lambda play: -play[1].response.change)
    plays.sort(key=lambda play: (_goes_back(*play), not play[1].response.moving, -play[0]))
    suggestions = [
        (condition, f"It followed {spot.action.code}.")
        for _, spot in plays
        for condition in reversed(spot.heard)  # a round's last call is the one that ends it
    ]
    for index, spot in plays[:1]:
        suggestions += _by_words(found, index, spot)
        region = quiet_region(found.sheets[index].screen, [spot.end.frame])
        why = f"It was still with no input, and changed after {spot.action.code}."
        suggestions.append((Condition(changes=region), why))
    return list(dict(reversed(suggestions)).items())[::-1]


def _goes_back(index: int, spot: Spot) -> bool:
    return spot.leads_to is not None and spot.leads_to < index


def _by_words(found: Map, index: int, spot: Spot) -> list[Suggestion]:
    """Only a round's own: not those of a dialog, nor of a screen that leads to a later round."""
    seen = [line for sheet in found.sheets[: index + 1] for line in sheet.screen.lines]
    new = [n for n in spot.end.lines if len(n.text) > 6 and not find_phrase(n.text, seen)]
    if not (new and spot.ends_alike and spot.response.moving):
        return []
    words = max(new, key=telling).text.lower().split()
    pattern = r"\s*".join(map(re.escape, words))  # OCR drops the spaces of tight lettering
    return [(Condition(reads=pattern), f"These words came after {spot.action.code}, each time.")]
