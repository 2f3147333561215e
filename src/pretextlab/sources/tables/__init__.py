"""Readers of delimited text, JSON Lines, Parquet and NumPy archives."""
