"""Ridge on a Dask cluster."""
