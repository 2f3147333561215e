"""Validated settings of an experiment, and the built-in specs."""
