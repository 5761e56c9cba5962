"""What a person does before a night: draft a study, check it, probe the game, label frames."""
