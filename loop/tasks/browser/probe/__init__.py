"""Finds the way to a canvas and what responds on it, for the explorer and for people."""
