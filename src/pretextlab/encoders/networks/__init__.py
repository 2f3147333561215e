"""The parts of a network, and what joins the torch code of `nn` to datasets and Dask workers."""
