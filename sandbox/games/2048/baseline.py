"""Keeps the large tiles in the top left corner, and the board as empty as it can."""

from loop.api import Observation, Option


def worth(option: Option) -> float:
    rows = enumerate(option.facts["board"])
    cornered = sum(tile * 0.5 ** (x + y) for y, row in rows for x, tile in enumerate(row))
    return float(cornered + option.facts["merge_score"] + 4 * option.facts["empty_cells"])


def choose(observation: Observation) -> Option:
    return max(observation.options, key=worth)
