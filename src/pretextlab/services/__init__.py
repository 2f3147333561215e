"""The local Prefect, Dask and MLflow servers."""
