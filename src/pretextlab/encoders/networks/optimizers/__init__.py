"""Optimizers, with the schedule of their learning rate."""

BUILT_IN = {"adamw": "adamw:AdamW", "sgd": "sgd:Sgd", "lars": "lars:Lars"}
