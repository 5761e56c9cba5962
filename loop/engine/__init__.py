"""Propose, measure, decide, record. It knows only a `Coder`, a `Task` and a `Referee`."""
