"""Bots that play a game: observe, choose, validate, act."""
