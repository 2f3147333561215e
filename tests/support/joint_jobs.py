"""Tiny joint-embedding trainings, where other processes can import them."""

from functools import partial

import numpy as np
import torch
from image_sets import noise_images
from torch import nn

from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.joint_embedding.networks import method_builder
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.encoders.networks.objectives import BUILT_IN
from pretextlab.nn.batches import InMemory
from pretextlab.nn.partners import Partners
from pretextlab.nn.row_batches import RowBatches
from pretextlab.nn.trainable import seeded
from pretextlab.nn.trainer import Trainer, TrainingSettings

OBJECTIVES = tuple(BUILT_IN)
TINY_VIT = {"kind": "vit", "patch": 2, "width": 8, "depth": 1, "heads": 2}


def tiny_method(objective="simclr", form="images", sample=None, **settings):
    """A method on images of 8 x 8 pixels, or on rows of 5 features."""
    given = {"objective": objective, "projector": [16, 8], **settings}
    given |= {"size": 8} if form == "images" else {"of": {"kind": "columns"}}
    spec = JointSettings.model_validate(given)
    if "widths" in type(spec.backbone).model_fields:
        spec = JointSettings.model_validate({"widths": [4, 8]} | given)
    elif spec.backbone.kind == "vit":
        spec = JointSettings.model_validate(given | {"backbone": TINY_VIT})
    inputs = NetworkInputs(form, [16, 16, 3] if form == "images" else [5])
    return method_builder(spec, inputs, sample)()


def first_gradients(objectives, device, rank):
    """Those that reach the optimiser in one step on 16 pairs, for each objective."""
    partners = Partners.of_pairs(np.arange(16), np.roll(np.arange(16), 1), rows=16)
    (batch,) = RowBatches(InMemory((noise_images(16),)), partners, 16, 0, device, rank).epoch(0)
    found = {}
    for name in objectives:
        settings = TrainingSettings(1, 16, 0.1, precision="float32")
        trainer = Trainer(seeded(partial(tiny_method, name), 0), settings, device, rank)
        trainer.optimizer.zero_grad = lambda: None
        trainer.step(batch, 0.1)
        found[name] = torch.cat(
            [p.grad.flatten() for p in trainer.trainable.parameters() if p.requires_grad]
        ).numpy()
    return found


class WithDropout(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.Flatten(), nn.Linear(int(np.prod(shape)), 12), nn.Dropout(0.3))
