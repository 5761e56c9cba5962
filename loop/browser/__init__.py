"""The browser layer that `run`, `playtest` and `play` share."""
