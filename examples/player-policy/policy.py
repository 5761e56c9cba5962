"""Plays blocks: takes the placement that is worth the most."""

from itertools import pairwise

WEIGHTS = {"landing_row": -1.0, "cleared_lines": 1.0, "holes": 0.0, "bumps": 0.0, "tallest": 0.0}


def worth(option):
    heights = option.facts["heights"]
    bumps = sum(abs(left - right) for left, right in pairwise(heights))
    features = option.facts | {"bumps": bumps, "tallest": max(heights)}
    return sum(weight * features[name] for name, weight in WEIGHTS.items())


def choose(observation):
    return max(observation.options, key=worth)
