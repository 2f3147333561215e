"""Probes and learning curves."""
