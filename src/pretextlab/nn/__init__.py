"""Torch models and their training loop, which need only torch, NumPy, SciPy and Pillow.

An `objective.Objective` is a model with its loss. `training.train` runs a `Job`, which holds an
objective, its data and its settings, and `inference.apply` evaluates the trained model.
"""
