"""Attempts on a Dask cluster. Only `client` imports Dask, and only the driver writes git."""
