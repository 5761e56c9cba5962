"""One night: wiring its parts, starting, stopping, and saying what it came to."""
