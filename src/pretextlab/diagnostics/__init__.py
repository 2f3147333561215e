"""Estimates of the quantities in the paper's bound."""
