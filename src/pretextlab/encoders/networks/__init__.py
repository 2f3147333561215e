"""What joins the torch code of `nn` to specs, datasets and Dask workers."""
