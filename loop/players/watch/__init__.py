"""`play --watch`: a loopback page that shows a game, and lets a person interrupt its player."""
