"""Torch models and their training loop, which need only torch, NumPy, SciPy and Pillow.

A `trainable.Trainable` is a model with its loss. `training.train` runs a `Job`, which holds one,
its data and its settings, and `inference.apply` evaluates the trained model.
"""
