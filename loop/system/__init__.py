"""Files, processes, signals and text."""
