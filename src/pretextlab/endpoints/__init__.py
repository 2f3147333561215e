"""Where the running Prefect, MLflow and Dask services are, and how a client signs in to them."""
