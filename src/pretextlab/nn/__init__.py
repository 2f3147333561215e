"""Torch models and their training loop."""
