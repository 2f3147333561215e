"""A script whose own objective, augmentation, optimizer and backbones train in two processes.

All of them call `.view`, and a backbone has tied weights. It prints the largest differences.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from encoding import fit, image_rows, images_of
from image_sets import noise_images
from torch import nn

from pretextlab.encoders.networks.augmentations.base import Augmentation
from pretextlab.encoders.networks.objectives.base import Objective
from pretextlab.encoders.networks.optimizers.base import Optimizer
from pretextlab.parts.registry import resolve

print("The script runs.", file=sys.stderr)
SPREAD = 0.5


class Aligned(Objective):
    def build(self, backbone):
        return {"stem": nn.Conv2d(3, 3, 3, padding=1), "head": nn.Linear(backbone.width, 4)}

    def views(self, batch):
        return [view.view(len(view), -1).view(view.shape) for view in (batch.view(), batch.whole())]

    def embed(self, net, *views):
        stems = [net.stem(view).view(len(view), -1).view(view.shape) for view in views]
        return [net.head(net.backbone(stem)) for stem in stems]

    def loss(self, net, left, right):
        return (left - right).square().mean() - SPREAD * left.std(0).log().mean()


class Noise(Augmentation):
    def augment(self, rows, draws):
        flat = rows.view(len(rows), -1)
        return (flat + 0.1 * draws.normal(*flat.shape)).view(rows.shape)


class Plain(Optimizer):
    def build(self, groups):
        return torch.optim.SGD(groups)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.maps = nn.Conv2d(3, 2, 4, 4)
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)
        self.second.weight = self.first.weight

    def forward(self, images):
        return self.second(self.first(self.maps(images).view(len(images), -1)).tanh())


def features(processes):
    images = noise_images(16, (8, 8, 3))
    parts = {"objective": Aligned, "augmentation": ["standard", Noise], "optimizer": Plain}
    settings = {"backbone": lambda: Tied(), "epochs": 2, "batch_size": 8, "learning_rate": 0.1}
    hardware = {"device": "cpu", "precision": "float32", "processes": processes}
    part = resolve("encoder", {"kind": "joint_embedding", **parts, **settings, **hardware})
    return fit(part, images_of(Path(sys.argv[1]), images))[0](image_rows(images))


alone = features(1)
print(json.dumps({"spread": float(alone.std()), "gap": float(np.abs(features(2) - alone).max())}))
