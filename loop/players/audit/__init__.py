"""Whether a player acts only on what a person could see."""
