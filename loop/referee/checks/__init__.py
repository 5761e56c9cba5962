"""Lists the checks that a version reaches, each with all that it depends on. It runs no code."""
