"""Prefect tasks: thin wrappers of the library's steps."""
