"""Keeps the stack low and flat, with no holes."""

from itertools import pairwise

from loop.api import Observation, Option


def cost(option: Option) -> float:
    heights, holes = option.facts["heights"], option.facts["holes"]
    bumps = sum(abs(left - right) for left, right in pairwise(heights))
    return float(2 * sum(heights) + 4 * holes + bumps + option.facts["landing_row"])


def choose(observation: Observation) -> Option:
    return min(observation.options, key=cost)
