"""Chooses attempts and verdicts. Pure: attempts are run by the `Measure` that it is handed."""
