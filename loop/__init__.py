"""Nightloop. The interface is the `nightloop` command; these modules are internal."""
