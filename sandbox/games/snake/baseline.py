"""Chases the food, unless that traps the snake."""

from loop.api import Observation, Option


def choose(observation: Observation) -> Option:
    options = observation.options
    if roomy := [o for o in options if o.facts["space"] >= o.facts["space_needed"]]:
        return min(roomy, key=lambda o: (o.facts["food_distance"], -o.facts["escape_routes"]))
    return max(options, key=lambda o: (o.facts["space"], o.facts["escape_routes"]))
