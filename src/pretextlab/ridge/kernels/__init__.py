"""Numba loops over sparse rows and blocks of targets, and the data layouts that they take."""
