"""Attempts on a Dask cluster. Only the driver writes git."""
