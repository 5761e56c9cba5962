"""Git as the lab notebook. Nothing else imports GitPython."""
