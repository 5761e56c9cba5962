"""What a test needs. Imports nothing else of `loop`, so that it can be copied out whole."""
