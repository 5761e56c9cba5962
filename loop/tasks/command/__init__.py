"""Any metric that a shell command can print, or its exit status alone."""
