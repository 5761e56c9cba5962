"""Bugs that are planted in a game from outside, with none of its source."""
