"""Names the state on a frame: the `vision` fixture, the prompt, and the keyless reader."""
