"""Checks that each game of a library works at all: a keyless gate, and a model's review."""
