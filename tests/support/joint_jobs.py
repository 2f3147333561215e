"""Tiny joint-embedding trainings, where other processes can import them."""

from functools import partial

import numpy as np
import torch
from image_sets import noise_images
from torch import nn

from pretextlab.nn.batches import InMemory
from pretextlab.nn.joint.augmentations.images import ImageAugmentation
from pretextlab.nn.joint.backbones.convnet import ConvNet
from pretextlab.nn.joint.objective import JointObjective, Loss
from pretextlab.nn.objective import seeded
from pretextlab.nn.partners import PairedBatches, Partners
from pretextlab.nn.trainer import Trainer, TrainingSettings

OBJECTIVES = ("simclr", "vicreg", "spectral", "simsiam")


def agreement(objective):
    augmentation = partial(ImageAugmentation, (8, 8), 0.3, True, 0.5)
    return JointObjective(partial(ConvNet, 3, (4, 8)), augmentation, Loss(objective, (16, 8)))


def first_gradients(objectives, device, rank):
    """Those that reach the optimiser in one step on 16 pairs, for each objective."""
    partners = Partners.of_pairs(np.arange(16), np.roll(np.arange(16), 1), rows=16)
    (batch,) = PairedBatches(InMemory((noise_images(16),)), partners, 16, 0, device, rank).epoch(0)
    found = {}
    for name in objectives:
        settings = TrainingSettings(1, 16, 0.1, precision="float32")
        trainer = Trainer(seeded(partial(agreement, name), 0), settings, device, rank)
        trainer.optimizer.zero_grad = lambda: None
        trainer.step(batch, 0.1)
        found[name] = torch.cat([p.grad.flatten() for p in trainer.objective.parameters()]).numpy()
    return found


class WithDropout(nn.Sequential):
    def __init__(self, shape):
        super().__init__(nn.Flatten(), nn.Linear(int(np.prod(shape)), 12), nn.Dropout(0.3))
