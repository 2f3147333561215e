"""Simulations with a known truth."""
