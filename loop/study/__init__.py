"""program.md, .env and secrets. It imports nothing here, since a nightly export copies it."""
