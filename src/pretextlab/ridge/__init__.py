"""Ridge solvers, local and on Dask."""
