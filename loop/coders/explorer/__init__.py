"""The coder that needs no key: a search that has the page, the judge and the secrets."""
