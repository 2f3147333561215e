"""Ridge regression on matrices: linear and with a Gaussian kernel, in one process or on Dask.

Nothing here knows of texts, images or data sets. A caller gives matrices (`fitting`), or functions
that each open one block of rows as matrices (`distributed.blocks`).
"""
