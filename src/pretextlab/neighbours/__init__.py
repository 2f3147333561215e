"""Nearest neighbours, their graph, and random walks on it, for dense or sparse rows."""
