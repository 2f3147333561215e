"""Holds the module that MLflow models of release 0.2 name as their loader."""
