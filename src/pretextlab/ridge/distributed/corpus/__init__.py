"""The out-of-core path from Parquet parts to psi, on Dask."""
